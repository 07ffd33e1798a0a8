---
- name: Check
  ansible.builtin.import_tasks: check.yml

- name: Look for Prometheus
  ansible.builtin.stat:
    path: /usr/bin/prometheus
    get_checksum: false
  register: zheap_prometheus_binary

- name: Install Prometheus
  when: not zheap_prometheus_binary.stat.exists
  block:
    # The package's own service would listen on every interface, at once and after each boot.
    - name: Mask the service of the package
      ansible.builtin.command:
        cmd: ln -s /dev/null /etc/systemd/system/prometheus.service
        creates: /etc/systemd/system/prometheus.service

    # It recommends the node exporter, which would listen on every interface too.
    - name: Install the package
      ansible.builtin.apt:
        name: prometheus
        update_cache: true
        install_recommends: false
        lock_timeout: 300
        policy_rc_d: 101
      environment:
        NEEDRESTART_SUSPEND: "1"
      when: not ansible_check_mode

- name: Make the folder of the configuration
  ansible.builtin.file:
    path: /etc/zheap-prometheus
    state: directory
    mode: "0755"

- name: Write the alert rules
  ansible.builtin.copy:
    content: >-
      {{ lookup('ansible.builtin.file', 'alerts.yml', rstrip=false)
         | zheap.deploy.with_links('runbook_url', zheap_prometheus_runbook_prefix)
         | zheap.deploy.with_links('dashboard_url', zheap_prometheus_dashboard_prefix) }}
    dest: /etc/zheap-prometheus/alerts.yml
    mode: "0644"
    validate: promtool check rules %s
  register: zheap_prometheus_rules

- name: Write the configuration
  ansible.builtin.copy:
    content: "{{ zheap_prometheus_config }}"
    dest: /etc/zheap-prometheus/prometheus.yml
    mode: "0644"
    validate: promtool check config %s
  register: zheap_prometheus_written

- name: Write the unit
  ansible.builtin.template:
    src: zheap-prometheus.service.j2
    dest: /etc/systemd/system/zheap-prometheus.service
    mode: "0644"
  register: zheap_prometheus_unit

- name: Start Prometheus
  ansible.builtin.systemd:
    name: zheap-prometheus.service
    enabled: true
    daemon_reload: "{{ zheap_prometheus_unit is changed }}"
    state: >-
      {{ 'restarted' if zheap_prometheus_unit is changed
         else 'reloaded' if zheap_prometheus_rules is changed or zheap_prometheus_written is changed
         else 'started' }}
  when: not (ansible_check_mode and zheap_prometheus_unit is changed)

- name: Wait until Prometheus is ready
  ansible.builtin.uri:
    url: http://{{ zheap_prometheus_address.local }}/-/ready
    use_proxy: false
  register: zheap_prometheus_ready
  until: zheap_prometheus_ready is succeeded
  retries: 60
  delay: 2
  when: not ansible_check_mode
