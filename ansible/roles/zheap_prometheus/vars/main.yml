---
zheap_prometheus_address: "{{ zheap_prometheus_listen | zheap.deploy.address('zheap_prometheus_listen') }}"
