---
- name: Say what would be installed
  ansible.builtin.debug:
    msg: >-
      {{ (zheap_survey.package_names + zheap_survey.package_files)
         + ([] if zheap_survey.exists else ['a new cluster in ' ~ zheap_plan.data_directory]) }}
  changed_when: true
