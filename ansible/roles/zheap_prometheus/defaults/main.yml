---
zheap_prometheus_listen: 127.0.0.1:9090
zheap_prometheus_servers: "{{ groups['zheap_servers'] | default([]) }}"
zheap_prometheus_retention: 15d
zheap_prometheus_alertmanagers: []
zheap_prometheus_runbook_prefix: ""
zheap_prometheus_dashboard_prefix: ""
