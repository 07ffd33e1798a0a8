---
# Status 1 is a server that is still recovering.
- name: Wait until the server takes connections
  ansible.builtin.command:
    argv:
      - "{{ zheap_plan.bindir }}/pg_isready"
      - --host={{ zheap_plan.socket_directory }}
      - --port={{ zheap_plan.port }}
      - --username={{ zheap_plan.owner }}
      - --dbname=postgres
      - --timeout=60
  register: zheap_ready
  until: zheap_ready.rc != 1
  retries: 720
  delay: 5
  changed_when: false

- name: Survey the result
  ansible.builtin.import_tasks: survey.yml

- name: Refuse a server that differs from the plan
  ansible.builtin.fail:
    msg: >-
      Something overrides the role, perhaps another drop-in of {{ zheap_plan.unit }}:
      {{ zheap_survey.restart_reasons | join('; ') }}
  when: zheap_survey.restart_reasons | length > 0
