---
# An argument spec lets a text pass for a list, which would fail only after the host has changed.
- name: Refuse a text where a list belongs
  ansible.builtin.assert:
    that: lookup('ansible.builtin.vars', zheap_list_name) is not string
    fail_msg: "{{ zheap_list_name }} must be a list: put its values in [ ]"
    quiet: true
  loop: [zheap_databases, zheap_initdb_options]
  loop_control:
    loop_var: zheap_list_name

- name: Survey
  ansible.builtin.import_tasks: survey.yml

# Not under --check: a bare host has neither lists of packages nor python3-apt.
- name: Look for the packages
  when: zheap_survey.package_names | length > 0 and not ansible_check_mode
  block:
    - name: Refresh the lists of packages
      ansible.builtin.apt:
        update_cache: true
      changed_when: false

    - name: Refuse packages that no repository has
      ansible.builtin.apt:
        name: "{{ zheap_survey.package_names }}"
        install_recommends: false
      check_mode: true
      diff: false
      changed_when: false
