---
# The host of the benchmarks that were published for the first zheap: 8 NUMA nodes, 128 threads
# and 503 GB of memory. Copy this file, and change the lines marked so.
zheap_servers:
  hosts:
    published:
      ansible_host: published.example # change
  vars:
    zheap_package_dir: "{{ inventory_dir }}/../../build/dist" # change, in a copy
    zheap_pg_version: 15
    zheap_numa_policy: interleave
    zheap_numa_nodes: [0-7]
    # One core of each node.
    zheap_load_cpus: 16
    zheap_settings:
      shared_buffers: 32GB
      max_connections: 200
      max_wal_size: 20GB
      checkpoint_timeout: 20min
      maintenance_work_mem: 1GB
      zheap.max_undo_size: -1
    # The profile has the 16 slots and the 64 clients.
    zheap_bench_arguments: [simple-update, long-transaction, --profile=paper]

zheap_monitors:
  hosts:
    published:
