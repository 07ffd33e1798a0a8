---
- name: Check
  ansible.builtin.import_tasks: check.yml

- name: Copy the dashboards
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /usr/local/share/zheap/dashboards/
    mode: "0644"
    directory_mode: "0755"
  loop: "{{ query('ansible.builtin.fileglob', 'zheap-*.json') | map('basename') | sort }}"

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: u+rwx,g+rx,o+rx
  loop:
    - /etc/grafana/provisioning/dashboards
    - /etc/grafana/provisioning/datasources
    - /etc/systemd/system/grafana-server.service.d

- name: Copy the provisioning files
  ansible.builtin.copy:
    src: "{{ item }}.yml"
    dest: /etc/grafana/provisioning/{{ item }}/zheap.yml
    mode: "0644"
  loop: [dashboards, datasources]
  register: zheap_grafana_files

- name: Give Grafana the variables that they use
  ansible.builtin.template:
    src: drop-in.conf.j2
    dest: /etc/systemd/system/grafana-server.service.d/zheap.conf
    mode: "0644"
  register: zheap_grafana_unit

- name: Tell systemd, and look for a running Grafana
  ansible.builtin.systemd:
    name: grafana-server.service
    daemon_reload: "{{ zheap_grafana_unit is changed }}"
  register: zheap_grafana_service

# It notices new dashboards by itself.
- name: Restart a running Grafana
  ansible.builtin.systemd:
    name: grafana-server.service
    state: "{{ 'restarted' if zheap_grafana_files is changed or zheap_grafana_unit is changed else 'started' }}"
  when: zheap_grafana_service.status.ActiveState | default('') == 'active'
