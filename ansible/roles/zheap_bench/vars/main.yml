---
# One name for every run, so that systemd itself refuses a second one on the host.
zheap_bench_unit: zheap-bench.service
zheap_bench_description: zheap benchmark {{ zheap_bench_name }}
zheap_bench_folder: /var/lib/zheap-bench/{{ zheap_bench_name }}
zheap_bench_is_temporary: "{{ '--temp-server' in zheap_bench_arguments }}"
zheap_bench_plan: "{{ zheap_bench_fact.content | b64decode | from_json }}"
