---
zheap_grafana_prometheus_url: >-
  http://{{ (zheap_prometheus_listen | default(9090) | zheap.deploy.address('zheap_prometheus_listen')).local }}
