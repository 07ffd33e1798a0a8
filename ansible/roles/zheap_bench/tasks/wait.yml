---
- name: Wait until the unit has ended
  ansible.builtin.raw: systemctl show --property=Description {{ zheap_bench_unit }}
  register: zheap_bench_waited
  until: ('Description=' ~ zheap_bench_description) not in zheap_bench_waited.stdout_lines | default([])
  delay: 15
  retries: 1000000
  changed_when: false

- name: See how it ended
  ansible.builtin.import_tasks: look.yml
