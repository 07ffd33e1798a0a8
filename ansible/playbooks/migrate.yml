---
- name: Ask which tables would gain from zheap, and move them while they are in use
  hosts: zheap_servers
  become: true
  gather_facts: false
  roles:
    - zheap.deploy.zheap_migrate
