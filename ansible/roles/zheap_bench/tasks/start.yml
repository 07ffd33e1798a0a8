---
- name: Refuse to disturb another run
  ansible.builtin.assert:
    that: not zheap_bench_status.is_busy
    fail_msg: "another benchmark is running: wait for it, or stop {{ zheap_bench_unit }}"
    quiet: true

- name: Read how the role zheap placed the cluster
  ansible.builtin.slurp:
    src: /etc/ansible/facts.d/zheap.fact
  register: zheap_bench_fact

- name: Check the version of zheapctl
  ansible.builtin.command: zheapctl --version
  register: zheap_bench_installed
  changed_when: false
  check_mode: false

- name: Refuse a zheapctl whose scenarios may differ
  ansible.builtin.assert:
    that: zheap_bench_version in ['', zheap_bench_installed.stdout.split() | last]
    fail_msg: the host has {{ zheap_bench_installed.stdout }}, not {{ zheap_bench_version }}
    quiet: true

- name: Make the run's folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    mode: "0755"
  loop:
    - { path: "{{ zheap_bench_folder }}", owner: root }
    - { path: "{{ zheap_bench_folder }}/work", owner: "{{ zheap_bench_plan.owner }}" }

# In a script, because systemd would expand a $ in an argument, and Ansible in a file's name.
- name: Write the command
  ansible.builtin.template:
    src: run.j2
    dest: "{{ zheap_bench_folder }}/run"
    owner: "{{ zheap_bench_plan.owner }}"
    mode: "0400"

# A throwaway server inherits the unit's placement. zheapctl then moves itself to --load-cpus.
- name: Start the unit
  ansible.builtin.command:
    argv: "{{ unit + (cpus + policy if zheap_bench_is_temporary else []) + ['/bin/sh', zheap_bench_folder ~ '/run'] }}"
  changed_when: true
  vars:
    unit:
      - systemd-run
      - --collect
      - --unit={{ zheap_bench_unit }}
      - --description={{ zheap_bench_description }}
      - --uid={{ zheap_bench_plan.owner }}
      - --working-directory={{ zheap_bench_folder }}/work
      - --property=ExecStopPost=/bin/sh -c 'echo $$EXIT_STATUS > status'
      # On a stop, zheapctl ends its children itself, and needs the server to drop its database.
      - --property=KillMode=mixed
      - --property=After={{ zheap_bench_plan.unit }}
    cpus: "{{ ['--property=CPUAffinity=' ~ zheap_bench_plan.server_cpus] if zheap_bench_plan.server_cpus else [] }}"
    policy: >-
      {{ [] if zheap_bench_plan.numa_policy == 'none' else
         ['--property=NUMAPolicy=' ~ zheap_bench_plan.numa_policy,
          '--property=NUMAMask=' ~ zheap_bench_plan.numa_nodes | join(',')] }}
