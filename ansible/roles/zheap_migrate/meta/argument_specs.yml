---
argument_specs:
  main:
    short_description: Run zheapctl advise, and zheapctl migrate on the chosen tables
    description:
      - Without tables or C(zheap_migrate_advised), it only shows the advice.
      - With C(--check), it shows the plan, and moves nothing.
      - It moves nothing on a standby, which follows its primary.
    options:
      zheap_migrate_database:
        description: The database's name, or a connection string such as C(dbname=shop port=5433).
        type: str
        default: postgres
      zheap_migrate_tables:
        description: The tables to move, named as in SQL.
        type: list
        elements: str
        default: []
      zheap_migrate_advised:
        description: Also move every table whose verdict is C(move).
        type: bool
        default: false
      zheap_migrate_to:
        description: The new access method.
        type: str
        choices: [zheap, heap]
        default: zheap
      zheap_migrate_max_rate:
        description: If not empty, the limit on the copy's speed, such as C(50MB/s).
        type: str
        default: ""
      zheap_migrate_command:
        description: How to run zheapctl as a user that owns the tables.
        type: list
        elements: str
        default: [runuser, --user=postgres, --, zheapctl]
