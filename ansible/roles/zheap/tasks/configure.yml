---
# No diffs of the server's files: their lines may hold passwords.
- name: Write zheap.conf
  ansible.builtin.copy:
    content: "{{ zheap_survey.settings.text }}"
    dest: "{{ zheap_survey.settings.path }}"
    owner: "{{ zheap_plan.owner }}"
    mode: "0600"
  register: zheap_written
  diff: false
  no_log: true

- name: Include it in postgresql.conf
  ansible.builtin.lineinfile:
    path: "{{ zheap_survey.config_file }}"
    regexp: (?i)^\s*include_if_exists\s*=?\s*'zheap\.conf'
    line: include_if_exists = 'zheap.conf'
  register: zheap_included
  diff: false
  when: zheap_survey.exists

- name: Add zheap to a list of libraries that wins over zheap.conf
  ansible.builtin.lineinfile:
    path: "{{ item.path }}"
    regexp: (?i)^\s*shared_preload_libraries\b
    line: "{{ item.line }}"
  loop: "{{ zheap_survey.preload_edits }}"
  diff: false

- name: Place the server, through its unit
  ansible.builtin.template:
    src: drop-in.conf.j2
    dest: "{{ zheap_survey.drop_in.path }}"
    mode: "0644"

- name: Say why the server is restarted
  ansible.builtin.debug:
    msg: "{{ zheap_survey.restart_reasons }}"
  when: zheap_survey.restart_reasons | length > 0

# systemd cannot stop a server that it has not started.
- name: Stop a server that runs outside its unit
  ansible.builtin.command:
    argv: [pg_ctlcluster, --skip-systemctl-redirect, --mode=fast, "{{ zheap_plan.version }}", "{{ zheap_plan.cluster }}", stop]
  environment:
    PGCTLTIMEOUT: "3600"
  changed_when: true
  throttle: 1
  when: zheap_survey.restart_reasons | select('search', 'started outside') | list | length > 0

- name: Start, reload or restart the server
  ansible.builtin.systemd:
    name: "{{ zheap_plan.unit }}"
    daemon_reload: true
    state: >-
      {{ 'restarted' if zheap_survey.restart_reasons
         else 'reloaded' if zheap_written is changed or zheap_included is changed
         else 'started' }}
  register: zheap_service
  throttle: 1
  when: zheap_survey.exists

- name: See that it worked
  ansible.builtin.include_tasks: confirm.yml
  when: not ansible_check_mode and zheap_service.changed
