---
argument_specs:
  main:
    short_description: The dashboards and their data source, for the Grafana of this host
    description: Grafana itself is not installed. If it comes later, it finds the files.
    options: &options
      zheap_grafana_prometheus_url:
        description: Where Grafana finds Prometheus. By default, that of the role zheap_prometheus on this host.
        type: str
  check:
    short_description: Refuse a bad address
    options: *options
