---
- name: Check
  ansible.builtin.import_tasks: check.yml

- name: Find the cluster
  ansible.builtin.include_role:
    name: zheap.deploy.zheap
    tasks_from: check
  when: zheap_plan is undefined

# The system's user and the database's role share a name, so peer authentication needs no password.
- name: Create the exporter's user
  ansible.builtin.user:
    name: zheap_exporter
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin

- name: Create the exporter's role
  zheap.deploy.sql:
    version: "{{ zheap_plan.version }}"
    cluster: "{{ zheap_plan.cluster }}"
    query: >-
      SELECT 'CREATE ROLE zheap_exporter LOGIN IN ROLE pg_monitor' AS statement
      WHERE to_regrole('zheap_exporter') IS NULL

- name: Write the exporter's unit
  ansible.builtin.template:
    src: zheap-exporter.service.j2
    dest: /etc/systemd/system/zheap-exporter.service
    mode: "0644"
  register: zheap_exporter_unit

- name: See whether it runs the installed zheapctl
  ansible.builtin.shell: test /usr/bin/zheapctl -ef "/proc/$(systemctl show --value -p MainPID zheap-exporter)/exe"
  register: zheap_exporter_binary
  check_mode: false
  changed_when: false
  failed_when: false

- name: Start the exporter
  ansible.builtin.systemd:
    name: zheap-exporter.service
    enabled: true
    daemon_reload: "{{ zheap_exporter_unit is changed }}"
    state: "{{ 'restarted' if zheap_exporter_unit is changed or zheap_exporter_binary.rc else 'started' }}"
  when: not (ansible_check_mode and zheap_exporter_unit is changed)

- name: See that the exporter reads the server
  when: not ansible_check_mode
  block:
    - name: Read its metrics
      ansible.builtin.uri:
        url: http://{{ zheap_exporter_address.local }}/metrics
        use_proxy: false
        return_content: true
      register: zheap_exporter_metrics
      until: "'zheap_up 1' in (zheap_exporter_metrics.content | default('')).splitlines()"
      retries: 10
      delay: 2
  rescue:
    - name: Read its log
      ansible.builtin.command: journalctl --unit=zheap-exporter --output=cat --lines=10
      register: zheap_exporter_log
      changed_when: false

    - name: Report the failure
      ansible.builtin.fail:
        msg: >-
          The exporter does not serve zheap_up 1. If the server refuses it, pg_hba.conf needs the line
          "local all zheap_exporter peer". Its log: {{ zheap_exporter_log.stdout }}
