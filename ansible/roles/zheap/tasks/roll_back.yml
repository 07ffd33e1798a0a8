---
- name: Note the failure
  ansible.builtin.set_fact:
    zheap_failure: "{{ ansible_failed_result.msg | default('') }}"

# Only our script's and pg_ctlcluster's errors are shown, and none that quotes a line: like the
# server's log, it may hold a password.
- name: Read what the unit said
  ansible.builtin.command:
    argv: [systemctl, status, --no-pager, --full, --lines=20, "{{ zheap_plan.unit }}"]
  register: zheap_status
  changed_when: false
  failed_when: false
  no_log: true

- name: Restore the files that existed
  ansible.builtin.copy:
    content: "{{ item.previous }}"
    dest: "{{ item.path }}"
    mode: "{{ '0600' if item.path == zheap_before.settings.path else '0644' }}"
  loop: "{{ [zheap_before.settings, zheap_before.drop_in] | selectattr('previous') | list }}"
  diff: false
  no_log: true

- name: Remove the files that did not
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ [zheap_before.settings, zheap_before.drop_in] | rejectattr('previous') | map(attribute='path') | list }}"

- name: Restore the list of libraries
  ansible.builtin.lineinfile:
    path: "{{ item.path }}"
    regexp: (?i)^\s*shared_preload_libraries\b
    line: "{{ item.previous }}"
  loop: "{{ zheap_before.preload_edits }}"
  diff: false

- name: Give back the huge pages of a first run
  ansible.builtin.command:
    argv: [/usr/local/libexec/zheap/reserve-huge-pages, "{{ zheap_plan.version }}", "{{ zheap_plan.cluster }}"]
  changed_when: true
  when: not zheap_before.drop_in.previous

- name: Return the server to its earlier state
  ansible.builtin.systemd:
    name: "{{ zheap_plan.unit }}"
    daemon_reload: true
    state: >-
      {{ 'stopped' if not zheap_before.is_running
         else 'restarted' if zheap_before.restart_reasons and zheap_service is defined
         else 'reloaded' }}

- name: Report the failure
  ansible.builtin.fail:
    msg: >-
      The new configuration failed, and the earlier one is back. {{ zheap_failure }}
      {{ zheap_status.stdout | default('') | regex_findall('(?:reserve-huge-pages|Error): (?!invalid line).*') | join(' ') }}
      The server's log is /var/log/postgresql/postgresql-{{ zheap_plan.version }}-{{ zheap_plan.cluster }}.log.
