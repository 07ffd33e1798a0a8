---
- name: Refuse a name that is not a plain folder's
  ansible.builtin.assert:
    that: zheap_bench_name is regex('^[\w-]+\Z')
    fail_msg: zheap_bench_name may have only letters, digits, - and _
    quiet: true

- name: Look for the run
  ansible.builtin.import_tasks: look.yml

- name: Start the run
  ansible.builtin.include_tasks: start.yml
  when:
    - zheap_bench_status.state != 'running'
    - zheap_bench_state == 'started' or (zheap_bench_state == 'finished' and not zheap_bench_status.is_over)

- name: Wait for the run
  ansible.builtin.include_tasks: wait.yml
  when: zheap_bench_state == 'finished' and not ansible_check_mode

- name: Fetch the results
  ansible.builtin.fetch:
    src: "{{ zheap_bench_folder }}/work/result.json"
    dest: "{{ zheap_bench_output }}"
    flat: true
  when:
    - zheap_bench_state in ['checked', 'finished']
    - zheap_bench_status.state == 'ended' and zheap_bench_status.has_results

- name: Stop the run
  ansible.builtin.systemd:
    name: "{{ zheap_bench_unit }}"
    state: stopped
  when: zheap_bench_state == 'absent' and zheap_bench_status.state == 'running'

- name: Remove the run's files
  ansible.builtin.file:
    path: "{{ zheap_bench_folder }}"
    state: absent
  when:
    - zheap_bench_status.state != 'absent'
    - zheap_bench_state == 'absent' or (zheap_bench_state == 'finished' and zheap_bench_status.is_over)

- name: Fail as the run did
  ansible.builtin.fail:
    msg: "the run failed or ended early; its last words: {{ zheap_bench_status.message }}"
  when:
    - zheap_bench_state == 'finished' and not ansible_check_mode
    - not zheap_bench_status.has_succeeded
