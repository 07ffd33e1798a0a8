---
zheap_bench_state: finished
zheap_bench_arguments: [simple-update]
zheap_bench_files: []
zheap_bench_name: "{{ (zheap_bench_arguments | to_json | hash('sha256'))[:16] }}"
zheap_bench_output: "{{ inventory_dir }}/results/{{ inventory_hostname }}-{{ now(utc=true, fmt='%Y%m%dT%H%M%S') }}.json"
zheap_bench_version: ""
