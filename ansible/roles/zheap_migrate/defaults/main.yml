---
zheap_migrate_database: postgres
zheap_migrate_tables: []
zheap_migrate_advised: false
zheap_migrate_to: zheap
zheap_migrate_max_rate: ""
zheap_migrate_command: [runuser, --user=postgres, --, zheapctl]
