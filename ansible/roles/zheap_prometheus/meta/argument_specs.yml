---
argument_specs:
  main:
    short_description: A Prometheus of its own that scrapes the exporters and has zheap's alerts
    options: &options
      zheap_prometheus_listen:
        description: HOST:PORT, or a port on loopback. There is no TLS and no password.
        type: raw
        default: 127.0.0.1:9090
      zheap_prometheus_servers:
        description: The inventory's names of the hosts to scrape. By default, the group zheap_servers.
        type: list
        elements: str
      zheap_prometheus_retention:
        description: How long samples are kept.
        type: str
        default: 15d
      zheap_prometheus_alertmanagers:
        description: HOST:PORT of each Alertmanager.
        type: list
        elements: str
        default: []
      zheap_prometheus_runbook_prefix:
        description: The address of a copy of zheap's source, to which the alerts add docs/alerts.md.
        type: str
        default: ""
      zheap_prometheus_dashboard_prefix:
        description: Grafana's address, to which the alerts add the path of a dashboard.
        type: str
        default: ""
  check:
    short_description: Refuse what is impossible
    options: *options
