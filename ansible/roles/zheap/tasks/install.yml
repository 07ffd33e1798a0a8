---
- name: Install the packages
  environment:
    # On Ubuntu, needrestart would restart running servers.
    NEEDRESTART_SUSPEND: "1"
  module_defaults:
    ansible.builtin.apt:
      install_recommends: false
      lock_timeout: 300
      policy_rc_d: 101
  block:
    - name: Keep the package from creating a cluster of its own
      ansible.builtin.lineinfile:
        path: /etc/postgresql-common/createcluster.d/zheap-deploy.conf
        line: create_main_cluster = false
        create: true
        mode: "0644"
      when: zheap_survey.package_names | length > 0

    - name: Install from the repositories
      ansible.builtin.apt:
        name: "{{ zheap_survey.package_names }}"
      when: zheap_survey.package_names | length > 0

    - name: Copy the packages of the controller
      ansible.builtin.copy:
        src: "{{ item }}"
        dest: /var/cache/apt/archives/
        mode: "0644"
      loop: "{{ zheap_survey.package_files }}"

    - name: Install the packages of the controller
      ansible.builtin.apt:
        deb: /var/cache/apt/archives/{{ item | basename }}
      loop: "{{ zheap_survey.package_files }}"
  always:
    - name: Let later packages create their cluster
      ansible.builtin.file:
        path: /etc/postgresql-common/createcluster.d/zheap-deploy.conf
        state: absent

- name: Create the cluster
  ansible.builtin.command:
    argv: "{{ zheap_create + zheap_port_option + ['--'] + zheap_initdb_options }}"
    creates: "{{ zheap_survey.config_file }}"
  environment:
    LC_ALL: C.UTF-8
  vars:
    zheap_create:
      - pg_createcluster
      - --datadir={{ zheap_plan.data_directory }}
      - --pgoption=shared_buffers={{ zheap_survey.first_shared_buffers }}
      - "{{ zheap_plan.version }}"
      - "{{ zheap_plan.cluster }}"
    # Else it takes the next free one.
    zheap_port_option: "{{ ['--port=' ~ zheap_plan.port] if 'port' in zheap_settings else [] }}"

- name: Survey again, now that the server can judge its settings
  ansible.builtin.import_tasks: survey.yml
