---
zheap_host_wanted:
  /sys/kernel/mm/transparent_hugepage/enabled: "{{ zheap_host_transparent_hugepages }}"
  /proc/sys/kernel/numa_balancing: 0
  /proc/sys/vm/zone_reclaim_mode: 0
