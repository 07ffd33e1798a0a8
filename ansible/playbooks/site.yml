---
# The first failure of any host ends the run for all.
- name: Check the inventory
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Refuse an inventory without servers
      ansible.builtin.assert:
        that: groups['zheap_servers'] | default([]) | length > 0
        fail_msg: The inventory has no host in the group zheap_servers
        quiet: true

    - name: Refuse a misspelt variable
      ansible.builtin.assert:
        that: zheap_slips | length == 0
        fail_msg: "{{ zheap_slips | join('. ') }}"
        quiet: true
      vars:
        zheap_slips: "{{ hostvars[item] | zheap.deploy.misspelt }}"
      loop: "{{ groups['zheap_servers'] | union(groups['zheap_monitors'] | default([])) }}"

- name: Check every host before any is changed
  hosts: zheap_servers:zheap_monitors
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check a role
      ansible.builtin.include_role:
        name: zheap.deploy.{{ zheap_part.role }}
        tasks_from: check
      loop:
        - { group: zheap_servers, role: zheap_host }
        - { group: zheap_servers, role: zheap }
        - { group: zheap_servers, role: zheap_exporter }
        - { group: zheap_monitors, role: zheap_prometheus }
        - { group: zheap_monitors, role: zheap_grafana }
      loop_control:
        loop_var: zheap_part
        label: "{{ zheap_part.role }}"
      when: inventory_hostname in groups[zheap_part.group] | default([])

    - name: Refuse to leave a standby with an older zheap than its primary
      ansible.builtin.assert:
        that: zheap_objections | length == 0
        fail_msg: "{{ zheap_objections | join('. ') }}"
        quiet: true
      vars:
        zheap_surveyed: "{{ groups['zheap_servers'] | intersect(ansible_play_hosts_all) }}"
        zheap_copies: "{{ zheap_surveyed | map('extract', hostvars, ['zheap_survey', 'replica']) }}"
        zheap_objections: "{{ dict(zheap_surveyed | zip(zheap_copies)) | zheap.deploy.objections(groups['zheap_servers']) }}"
      run_once: true  # noqa: run-once[task]

    - name: Find the standbys
      ansible.builtin.group_by:
        key: zheap_in_recovery
      changed_when: false
      when: inventory_hostname in groups['zheap_servers'] and zheap_survey.replica.is_standby

# A pattern's hosts come in the order of its groups. A group that is absent would draw a warning.
- name: Deploy the servers, one at a time and standbys first
  hosts: "{{ groups | default([]) | select('eq', 'zheap_in_recovery') | list + ['zheap_servers'] }}"
  gather_facts: false
  become: true
  serial: 1
  tasks:
    - name: Tune the host
      ansible.builtin.import_role:
        name: zheap.deploy.zheap_host

    - name: Deploy the server
      ansible.builtin.import_role:
        name: zheap.deploy.zheap
        tasks_from: server

# Only now: a standby that has not loaded zheap stops at the first of its WAL records.
- name: Create the extension, and export its statistics
  hosts: zheap_servers
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Create the databases
      ansible.builtin.import_role:
        name: zheap.deploy.zheap
        tasks_from: databases

    - name: Deploy the exporter
      ansible.builtin.import_role:
        name: zheap.deploy.zheap_exporter

- name: Deploy the monitors
  hosts: zheap_monitors
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - zheap.deploy.zheap_prometheus
    - zheap.deploy.zheap_grafana

- name: Verify the servers
  hosts: zheap_servers
  gather_facts: false
  become: true
  tasks:
    - name: Run the doctor
      ansible.builtin.import_role:
        name: zheap.deploy.zheap
        tasks_from: doctor
