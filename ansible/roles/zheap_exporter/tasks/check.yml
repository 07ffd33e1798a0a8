---
- name: Refuse an address that cannot be listened on
  zheap.deploy.can_listen:
    host: "{{ zheap_exporter_address.host }}"
    port: "{{ zheap_exporter_address.port }}"
    unit: zheap-exporter.service
