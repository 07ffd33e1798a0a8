# A whole configuration for one exporter on this host. To extend your own, copy the two lists.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: zheap
    static_configs:
      - targets: ["127.0.0.1:19187"]
