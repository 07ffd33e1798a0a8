---
- name: Refuse a collection whose links to dashboards/ lead nowhere
  ansible.builtin.assert:
    that: (role_path ~ '/files/alerts.yml') is exists
    fail_msg: Install the collection from the archive that ansible-galaxy collection build makes, not from its folder
    quiet: true

- name: Refuse bad values
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.message }}"
    quiet: true
  loop:
    - holds: "{{ zheap_prometheus_retention | string is match('([1-9][0-9]*[ywdh])$') }}"
      message: zheap_prometheus_retention must be a number with y, w, d or h, such as 15d
    - holds: "{{ zheap_prometheus_servers | length > 0 and zheap_prometheus_servers is subset(groups['all']) }}"
      message: zheap_prometheus_servers must name hosts of the inventory
  loop_control:
    label: "{{ item.message.split()[0] }}"

- name: Work out the addresses
  ansible.builtin.set_fact:
    zheap_prometheus_config: "{{ lookup('ansible.builtin.template', 'prometheus.yml.j2') }}"

- name: Refuse an address that cannot be listened on
  zheap.deploy.can_listen:
    host: "{{ zheap_prometheus_address.host }}"
    port: "{{ zheap_prometheus_address.port }}"
    unit: zheap-prometheus.service
