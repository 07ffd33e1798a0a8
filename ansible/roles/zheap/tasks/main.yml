---
- name: Deploy the server
  ansible.builtin.import_tasks: server.yml

- name: Create the databases
  ansible.builtin.import_tasks: databases.yml
