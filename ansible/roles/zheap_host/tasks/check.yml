---
# Prints PATH:VALUE, where a file that lists choices has the present one in brackets.
# A kernel that lacks a feature lacks its file, and needs no setting.
- name: Read the kernel's settings
  ansible.builtin.command:
    argv: "{{ ['grep', '--no-messages', '--with-filename', '.'] + zheap_host_wanted | list }}"
  register: zheap_host_found
  check_mode: false
  changed_when: false
  failed_when: zheap_host_found.stdout | default('') == ''
