---
- name: Check
  ansible.builtin.import_tasks: check.yml

- name: Install what is missing
  ansible.builtin.include_tasks: "{{ 'preview.yml' if ansible_check_mode else 'install.yml' }}"
  when: zheap_survey.package_names + zheap_survey.package_files != [] or not zheap_survey.exists

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop:
    - /usr/local/libexec/zheap
    - /etc/ansible/facts.d
    - "{{ zheap_survey.drop_in.path | dirname }}"

- name: Install the script that reserves huge pages
  ansible.builtin.copy:
    src: reserve-huge-pages
    dest: /usr/local/libexec/zheap/reserve-huge-pages
    mode: "0755"

- name: Remember the earlier configuration
  ansible.builtin.set_fact:
    zheap_before: "{{ zheap_survey }}"
  no_log: true

- name: Put the configuration in force
  block:
    - name: Configure and start the server
      ansible.builtin.import_tasks: configure.yml
  rescue:
    - name: Go back to the earlier configuration
      ansible.builtin.include_tasks: roll_back.yml

# Outside the block: its primary may be away, which is no fault of this configuration.
- name: Wait until a restarted standby streams again
  zheap.deploy.await_streaming:
    version: "{{ zheap_pg_version }}"
    cluster: "{{ zheap_cluster }}"
  when: zheap_before.replica.is_streaming and zheap_before.restart_reasons | length > 0

- name: Keep the plan on the host, for other playbooks
  ansible.builtin.copy:
    content: "{{ zheap_plan | to_nice_json }}\n"
    dest: /etc/ansible/facts.d/zheap.fact
    mode: "0644"
