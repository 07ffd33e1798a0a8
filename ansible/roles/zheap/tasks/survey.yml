---
# Settings may hold passwords. no_log hides a failure's message too, so the next task shows it.
- name: Survey the host and the cluster
  zheap.deploy.survey:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
    data_directory: "{{ zheap_data_directory }}"
    package_files: >-
      {{ query('ansible.builtin.fileglob', (zheap_package_dir | expanduser | realpath) ~ '/*.deb')
         if zheap_package_dir else omit }}
    settings: "{{ zheap_settings }}"
    databases: "{{ zheap_databases }}"
    numa_policy: "{{ zheap_numa_policy }}"
    numa_nodes: "{{ zheap_numa_nodes }}"
    huge_pages: "{{ zheap_huge_pages }}"
    load_cpus: "{{ zheap_load_cpus }}"
    allow_restart: "{{ zheap_allow_restart }}"
  register: zheap_survey
  failed_when: false
  no_log: true

- name: Refuse what cannot be done
  ansible.builtin.fail:
    msg: "{{ zheap_survey.msg }}{{ zheap_survey.module_stderr | default('') }}"
  when: zheap_survey.plan is undefined

- name: Keep the plan
  ansible.builtin.set_fact:
    zheap_plan: "{{ zheap_survey.plan }}"
