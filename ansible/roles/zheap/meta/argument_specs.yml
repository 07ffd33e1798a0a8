---
argument_specs:
  main:
    short_description: PostgreSQL with zheap, placed on NUMA nodes
    description: The entry points server and databases, in this order.
    options: &options
      zheap_pg_version:
        description: PostgreSQL's major version.
        type: int
        required: true
        choices: [15, 16, 17, 18]
      zheap_cluster:
        description: The cluster's name, as pg_lsclusters shows it. It is created if it is missing.
        type: str
        default: main
      zheap_package_dir:
        description: A folder on the controller with zheap's packages. Empty for the host's apt repositories.
        type: str
        default: ""
      zheap_data_directory:
        description: Where a new cluster goes. Empty for Debian's place.
        type: str
        default: ""
      zheap_initdb_options:
        description: For a new cluster.
        type: list
        elements: str
        default: [--data-checksums, --locale=C.UTF-8]
      zheap_settings:
        description: Settings of postgresql.conf. Libraries in shared_preload_libraries are added to the cluster's own.
        type: dict
        default: {}
      zheap_databases:
        description: Each is created if it is missing, and gets the extension. It is updated in all that have it.
        type: list
        elements: str
        default: [postgres]
      zheap_allow_restart:
        description: Whether a running server may be restarted.
        type: bool
        default: false
      zheap_numa_policy:
        description: How the server's memory is placed on the nodes.
        type: str
        choices: [interleave, bind, none]
        default: interleave
      zheap_numa_nodes:
        description: Numbers, or ranges such as 0-3. Empty for all nodes that have memory.
        type: list
        elements: raw
        default: []
      zheap_huge_pages:
        description: Whether to reserve huge pages on each node, and require the server to use them.
        type: bool
        default: true
      zheap_load_cpus:
        description: How many CPUs to keep from the server, for a load generator.
        type: int
        default: 0
  check:
    short_description: Refuse what is impossible, and set the fact zheap_plan
    options: *options
  server:
    short_description: Install, configure and start the server
    options: *options
  databases:
    short_description: Create the databases and the extension
    options: *options
  doctor:
    short_description: Fail unless zheapctl doctor passes
    options: *options
