---
- name: Check
  ansible.builtin.import_tasks: check.yml

# The name sorts after 99-sysctl.conf, which is /etc/sysctl.conf.
- name: Keep the settings over a reboot
  ansible.builtin.template:
    src: "{{ item }}.conf.j2"
    dest: /etc/{{ item }}.d/99-zheap.conf
    mode: "0644"
  loop: [sysctl, tmpfiles]

- name: Change the running kernel's settings
  ansible.builtin.command:
    argv: [tee, "{{ zheap_host_path }}"]
    stdin: "{{ zheap_host_wanted[zheap_host_path] }}"
    # With this the module reports a change under --check, where it would else be skipped.
    removes: "{{ zheap_host_path }}"
  vars:
    zheap_host_path: "{{ item.split(':')[0] }}"
    zheap_host_value: "{{ item.split(':')[1].split('[')[-1].split(']')[0] }}"
  loop: "{{ zheap_host_found.stdout_lines }}"
  when: zheap_host_value | string != zheap_host_wanted[zheap_host_path] | string
