---
zheap_cluster: main
zheap_package_dir: ""
zheap_data_directory: ""
zheap_initdb_options: [--data-checksums, --locale=C.UTF-8]
zheap_settings: {}
zheap_databases: [postgres]
zheap_allow_restart: false
zheap_numa_policy: interleave
zheap_numa_nodes: []
zheap_huge_pages: true
zheap_load_cpus: 0
