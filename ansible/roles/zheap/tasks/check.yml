---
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
