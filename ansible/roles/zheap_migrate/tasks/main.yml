---
- name: Refuse what makes no sense
  ansible.builtin.assert:
    that:
      - zheap_migrate_tables is not string
      - zheap_migrate_to == 'zheap' or not zheap_migrate_advised | bool
    fail_msg: zheap_migrate_tables must be a list, and zheap_migrate_advised moves tables only to zheap
    quiet: true

- name: Run zheapctl advise
  ansible.builtin.command:
    argv: "{{ zheap_migrate_zheapctl + ['advise'] }}"
    chdir: /
  register: zheap_migrate_advise
  changed_when: false
  check_mode: false

- name: Show the advice
  ansible.builtin.debug:
    msg: >-
      {{ dict(zheap_migrate_advice | map('zheap.deploy.table_name')
              | zip(zheap_migrate_advice | map(attribute='verdict'))) }}

# As a job of the host's own, because a copy may take hours, and outlast the connection.
# The module command would expand a $ in a table's name.
- name: Run zheapctl migrate  # noqa: command-instead-of-shell
  ansible.builtin.shell:
    cmd: "{{ (zheap_migrate_zheapctl + zheap_migrate_arguments) | map('quote') | join(' ') }}"
    chdir: /
  async: 604800
  poll: 1
  register: zheap_migrate_run
  when: zheap_migrate_chosen | length > 0
  check_mode: false
  changed_when: zheap_migrate_run.rc == 0 and (zheap_migrate_run.stdout | from_json).tables | length > 0
  failed_when: zheap_migrate_run.rc != 0 and 'this is a standby' not in zheap_migrate_run.stderr

- name: Show the tables' sizes and warnings
  ansible.builtin.debug:
    msg: "{{ (zheap_migrate_run.stdout | from_json).tables }}"
  when: zheap_migrate_run is changed  # noqa: no-handler
