---
- name: Run a benchmark on hosts that site.yml has prepared
  hosts: zheap_servers
  become: true
  gather_facts: false
  roles:
    - zheap.deploy.zheap_bench
