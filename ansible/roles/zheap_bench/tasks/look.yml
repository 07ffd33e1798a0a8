---
# Without Python, which would take a core from the benchmark for a moment.
- name: Read the state of the run
  ansible.builtin.raw: |
    systemctl show --property=ActiveState,Description {{ zheap_bench_unit }} || exit 1
    cd {{ zheap_bench_folder | quote }}/work 2> /dev/null || exit 0
    echo Found=work
    test ! -f result.json || echo Found=result.json
    sed 's/^/Status=/' status 2> /dev/null
    tail -n 1 log 2> /dev/null | sed 's/^/Log=/'
  register: zheap_bench_seen
  changed_when: false
  check_mode: false

- name: Sum up the state of the run
  ansible.builtin.set_fact:
    zheap_bench_status:
      state: "{{ 'running' if is_active and is_ours else 'ended' if 'Found=work' in lines else 'absent' }}"
      is_busy: "{{ is_active and not is_ours }}"
      has_results: "{{ 'Found=result.json' in lines }}"
      has_succeeded: "{{ 'Status=0' in lines }}"
      # With a variant that failed or a target that was missed, the exit code is 1.
      is_over: "{{ 'Status=0' in lines or 'Status=1' in lines }}"
      message: "{{ (lines | select('match', 'Log=') | first | default(''))[4:] }}"
  vars:
    lines: "{{ zheap_bench_seen.stdout_lines }}"
    is_active: "{{ 'ActiveState=inactive' not in lines and 'ActiveState=failed' not in lines }}"
    is_ours: "{{ 'Description=' ~ zheap_bench_description in lines }}"
