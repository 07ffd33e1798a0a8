---
- name: Survey
  ansible.builtin.include_tasks: survey.yml
  when: zheap_plan is undefined

- name: Run zheapctl doctor
  ansible.builtin.command:
    argv:
      - runuser
      - --user={{ zheap_plan.owner }}
      - --
      - zheapctl
      - doctor
      - --host={{ zheap_plan.socket_directory }}
      - --port={{ zheap_plan.port }}
      - --dbname=postgres
    chdir: /
  register: zheap_doctor
  changed_when: false

- name: Show what it found
  ansible.builtin.debug:
    var: zheap_doctor.stdout_lines
  when: not ansible_check_mode
