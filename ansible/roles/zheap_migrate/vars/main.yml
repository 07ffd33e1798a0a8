---
zheap_migrate_zheapctl: "{{ zheap_migrate_command + ['--dbname=' ~ zheap_migrate_database, '--format=json'] }}"
zheap_migrate_advice: "{{ zheap_migrate_advise.stdout | from_json }}"
zheap_migrate_chosen: >-
  {{ zheap_migrate_tables + (zheap_migrate_advice | selectattr('verdict', 'eq', 'move')
     | map('zheap.deploy.table_name') | list if zheap_migrate_advised | bool else []) }}
zheap_migrate_arguments: >-
  {{ ['migrate', '--to=' ~ zheap_migrate_to, '--dry-run' if ansible_check_mode else '--yes']
     + (['--max-rate=' ~ zheap_migrate_max_rate] if zheap_migrate_max_rate else [])
     + ['--'] + zheap_migrate_chosen }}
