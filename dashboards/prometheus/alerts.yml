# Generated from dashboards/generator/alerts.py by `make dashboards`.
groups:
- name: zheap
  rules:
  - alert: ZheapUndoFilling
    expr: zheap_undo_retained_bytes / zheap_undo_max_bytes >= 0.5
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: |-
        Undo of {{ $labels.datname }} on {{ $labels.instance }} is at {{ $value | humanizePercentage }} of its cap.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheapundofilling
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapUndoFilling
    expr: |-
      zheap_undo_retained_bytes / zheap_undo_max_bytes >= 0.8
      or (zheap_undo_retained_bytes / zheap_undo_max_bytes
          and zheap_undo_time_until_full_seconds <= 1800)
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: |-
        Undo of {{ $labels.datname }} on {{ $labels.instance }} is about to reach its cap: it is at {{ $value | humanizePercentage }}.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheapundofilling
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapForcedDiscard
    expr: increase(zheap_undo_forced_discards_total[15m]) > 0
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: |-
        Undo of {{ $labels.datname }} on {{ $labels.instance }} was discarded by force, so old snapshots may fail.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo history
      runbook_url: docs/alerts.md#zheapforceddiscard
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapForcedDiscard
    expr: |-
      increase(zheap_undo_snapshot_errors_total[15m]) > 0
      or increase(zheap_undo_limit_errors_total[15m]) > 0
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: |-
        Queries in {{ $labels.datname }} on {{ $labels.instance }} failed because undo was lost or full.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo history
      runbook_url: docs/alerts.md#zheapforceddiscard
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapDiscardStalled
    expr: |-
      min_over_time(zheap_undo_discardable_bytes[5m]) > 67108864
      and zheap_undo_discarded_bytes_total
          == zheap_undo_discarded_bytes_total offset 5m
      unless zheap_rollback_blocked_tables > 0
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: |-
        {{ $labels.datname }} on {{ $labels.instance }} has had {{ $value | humanize1024 }}B of undo to discard for 5m, and freed none.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo discard
      runbook_url: docs/alerts.md#zheapdiscardstalled
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapDiscardStalled
    expr: |-
      min_over_time(zheap_undo_discardable_bytes[30m]) > 67108864
      and zheap_undo_discarded_bytes_total
          == zheap_undo_discarded_bytes_total offset 30m
      unless zheap_rollback_blocked_tables > 0
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: |-
        {{ $labels.datname }} on {{ $labels.instance }} has had {{ $value | humanize1024 }}B of undo to discard for 30m, and freed none.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo discard
      runbook_url: docs/alerts.md#zheapdiscardstalled
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapRollbackBehind
    expr: zheap_rollback_oldest_xid == zheap_rollback_oldest_xid offset 15m
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: |-
        A rollback in {{ $labels.datname }} on {{ $labels.instance }} has been pending for 15m.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl inspect undo
      runbook_url: docs/alerts.md#zheaprollbackbehind
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapRollbackBehind
    expr: |-
      zheap_rollback_oldest_xid == zheap_rollback_oldest_xid offset 15m
      and changes(zheap_rollback_oldest_done_bytes[15m]) == 0
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: |-
        A rollback in {{ $labels.datname }} on {{ $labels.instance }} has made no progress for 15m.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl inspect undo
      runbook_url: docs/alerts.md#zheaprollbackbehind
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapRollbackBlocked
    expr: zheap_rollback_blocked_bytes > 0
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: |-
        A lock of the role {{ $labels.usename }} on {{ $labels.schemaname }}.{{ $labels.relname }} in {{ $labels.datname }} on {{ $labels.instance }} blocks a rollback, so no undo is freed.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheaprollbackblocked
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapReplicationSlotStale
    expr: zheap_undo_holder_held_bytes > 0 and zheap_undo_holder_slot_active == 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: |-
        Nothing is connected to the replication slot {{ $labels.slot_name }}, which holds {{ $value | humanize1024 }}B of undo of {{ $labels.datname }} on {{ $labels.instance }}.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheapreplicationslotstale
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapXidAge
    expr: zheap_undo_frozen_xid_age >= 500000000
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: |-
        The oldest undo of {{ $labels.datname }} on {{ $labels.instance }} is {{ $value | humanize }} transactions old.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheapxidage
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapXidAge
    expr: zheap_undo_frozen_xid_age >= 1000000000
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: |-
        The oldest undo of {{ $labels.datname }} on {{ $labels.instance }} is {{ $value | humanize }} transactions old.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl undo holders
      runbook_url: docs/alerts.md#zheapxidage
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapSlotOverflow
    expr: |-
      rate(zheap_slots_overflows_total[5m])
      / (rate(zheap_slots_claims_total[5m]) >= 10)
      >= 0.05
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: |-
        {{ $value | humanizePercentage }} of the slot claims on {{ $labels.schemaname }}.{{ $labels.relname }} in {{ $labels.datname }} on {{ $labels.instance }} overflow.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl tune '"{{ $labels.schemaname | reReplaceAll `"` `""` | reReplaceAll `'` `'\''` }}"."{{ $labels.relname | reReplaceAll `"` `""` | reReplaceAll `'` `'\''` }}"'
      runbook_url: docs/alerts.md#zheapslotoverflow
      dashboard_url: |-
        /d/zheap-tables?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}&var-relname={{ $labels.relname | urlquery }}
  - alert: ZheapRowsMoving
    expr: |-
      sum without (reason) (rate(zheap_fragmentation_moved_updates_total[5m]))
      / (sum without (reason) (rate(zheap_fragmentation_moved_updates_total[5m]))
         + rate(zheap_fragmentation_inplace_updates_total[5m]) >= 10)
      >= 0.1
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: |-
        {{ $value | humanizePercentage }} of the updates of {{ $labels.schemaname }}.{{ $labels.relname }} in {{ $labels.datname }} on {{ $labels.instance }} move the row.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl tune '"{{ $labels.schemaname | reReplaceAll `"` `""` | reReplaceAll `'` `'\''` }}"."{{ $labels.relname | reReplaceAll `"` `""` | reReplaceAll `'` `'\''` }}"'
      runbook_url: docs/alerts.md#zheaprowsmoving
      dashboard_url: |-
        /d/zheap-tables?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}&var-relname={{ $labels.relname | urlquery }}
  - alert: ZheapPurgeBehind
    expr: max without (cause) (zheap_purge_table_late_seconds) >= 300
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: |-
        Purge of {{ $labels.schemaname }}.{{ $labels.relname }} in {{ $labels.datname }} on {{ $labels.instance }} is {{ $value | humanizeDuration }} late.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl status
      runbook_url: docs/alerts.md#zheappurgebehind
      dashboard_url: |-
        /d/zheap-purge?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapPurgeFailed
    expr: zheap_purge_table_failed > 0
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: |-
        Purge of {{ $labels.schemaname }}.{{ $labels.relname }} in {{ $labels.datname }} on {{ $labels.instance }} has failed.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl status
      runbook_url: docs/alerts.md#zheappurgefailed
      dashboard_url: |-
        /d/zheap-purge?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapCorruption
    expr: zheap_undo_corruption_errors_total > 0 or zheap_undo_quarantined_pages > 0
    for: 0s
    labels:
      severity: critical
    annotations:
      summary: |-
        A damaged page was met in {{ $labels.datname }} on {{ $labels.instance }}.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl verify
      runbook_url: docs/alerts.md#zheapcorruption
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
  - alert: ZheapDown
    expr: |-
      zheap_up == 0
      or (max_over_time(zheap_up[1d]) unless zheap_up)
      or absent_over_time(zheap_up[1d])
    for: 2m
    labels:
      severity: critical
    annotations:
      summary: |-
        zheap's metrics are missing from {{ or $labels.instance "every instance" }}: the server or the exporter is down.
      command: zheapctl status --all-databases
      runbook_url: docs/alerts.md#zheapdown
      dashboard_url: |-
        /d/zheap-overview?var-instance={{ $labels.instance | urlquery }}
  - alert: ZheapDatabaseDown
    expr: zheap_database_up == 0
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: |-
        The exporter cannot read {{ $labels.datname }} on {{ $labels.instance }}, so its other alerts may be blind.
      command: |-
        PGDATABASE='{{ $labels.datname | reReplaceAll `'` `'\''` }}' zheapctl status
      runbook_url: docs/alerts.md#zheapdatabasedown
      dashboard_url: |-
        /d/zheap-undo?var-instance={{ $labels.instance | urlquery }}&var-datname={{ $labels.datname | urlquery }}
- name: zheap-dashboards
  rules:
  - record: zheap:alerts:loaded
    expr: vector(1)
