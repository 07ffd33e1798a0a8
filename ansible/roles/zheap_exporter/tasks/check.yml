---
# An argument spec lets a text pass for a list, which would fail only after the host has changed.
- name: Refuse a text where a list belongs
  ansible.builtin.assert:
    that: lookup('ansible.builtin.vars', zheap_list_name) is not string
    fail_msg: "{{ zheap_list_name }} must be a list: put its values in [ ]"
    quiet: true
  loop: [zheap_exporter_options]
  loop_control:
    loop_var: zheap_list_name

- name: Refuse TLS and passwords
  ansible.builtin.assert:
    that: zheap_exporter_options | select('match', '--web[.]config[.]file') | list | length == 0
    fail_msg: zheap_exporter_options cannot have --web.config.file, since the roles read the exporter by plain HTTP
    quiet: true

- name: Refuse an address that cannot be listened on
  zheap.deploy.can_listen:
    host: "{{ zheap_exporter_address.host }}"
    port: "{{ zheap_exporter_address.port }}"
    unit: zheap-exporter.service
