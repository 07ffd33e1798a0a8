---
zheap_exporter_address: "{{ zheap_exporter_listen | zheap.deploy.address('zheap_exporter_listen') }}"
