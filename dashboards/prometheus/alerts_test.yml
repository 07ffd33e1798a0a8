# promtool test rules alerts_test.yml
# In each test, the databases or tables that the expectations do not name must stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: undo fills
    interval: 1m
    input_series:
      - series: zheap_undo_retained_bytes{datname="below"}
        values: 49x20
      - series: zheap_undo_max_bytes{datname="below"}
        values: 100x20
      - series: zheap_undo_retained_bytes{datname="half"}
        values: 50x20
      - series: zheap_undo_max_bytes{datname="half"}
        values: 100x20
      - series: zheap_undo_retained_bytes{datname="nearly"}
        values: 80x20
      - series: zheap_undo_max_bytes{datname="nearly"}
        values: 100x20
      - series: zheap_undo_retained_bytes{datname="burst"}
        values: 10 90 90 10x17
      - series: zheap_undo_max_bytes{datname="burst"}
        values: 100x20
      - series: zheap_undo_retained_bytes{datname="soon"}
        values: 10x20
      - series: zheap_undo_max_bytes{datname="soon"}
        values: 100x20
      - series: zheap_undo_retained_bytes{datname="later"}
        values: 10x20
      - series: zheap_undo_max_bytes{datname="later"}
        values: 100x20
      - series: zheap_undo_time_until_full_seconds{datname="soon"}
        values: 1800x20
      - series: zheap_undo_time_until_full_seconds{datname="later"}
        values: 1801x20
      - series: zheap_undo_retained_bytes{datname="uncapped"}
        values: 1000x20
      - series: zheap_undo_max_bytes{datname="standby"}
        values: 100x20
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapUndoFilling", severity="warning", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapUndoFilling", severity="warning", alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - {labels: '{datname="half"}', value: 1}
          - {labels: '{datname="nearly"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapUndoFilling", severity="critical", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapUndoFilling", severity="critical", alertstate="firing"})
        eval_time: 2m
        exp_samples:
          - {labels: '{datname="nearly"}', value: 1}
          - {labels: '{datname="soon"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapUndoFilling", severity="critical", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{datname="nearly"}', value: 1}
          - {labels: '{datname="soon"}', value: 1}

  - name: undo is lost or full
    interval: 1m
    input_series:
      - series: zheap_undo_forced_discards_total{datname="forced"}
        values: 0x4 1x30
      - series: zheap_undo_forced_discards_total{datname="long_ago"}
        values: 7x35
      - series: zheap_undo_forced_discards_total{datname="reset"}
        values: 7x4 0x30
      - series: zheap_undo_snapshot_errors_total{datname="reader"}
        values: 3x4 4x30
      - series: zheap_undo_limit_errors_total{datname="writer"}
        values: 0x4 1x30
      - series: zheap_undo_snapshot_errors_total{datname="both"}
        values: 0x4 1x30
      - series: zheap_undo_limit_errors_total{datname="both"}
        values: 0x4 1x30
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="warning", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="warning", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{datname="forced"}', value: 1}]
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="warning", alertstate="firing"})
        eval_time: 21m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="critical", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="critical", alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{datname="reader"}', value: 1}
          - {labels: '{datname="writer"}', value: 1}
          - {labels: '{datname="both"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapForcedDiscard", severity="critical", alertstate="firing"})
        eval_time: 21m
        exp_samples: []

  - name: discard stalls
    interval: 1m
    input_series:
      - series: zheap_undo_discardable_bytes{datname="stalled"}
        values: 67108865x40
      - series: zheap_undo_discarded_bytes_total{datname="stalled"}
        values: 5x40
      - series: zheap_undo_discardable_bytes{datname="small"}
        values: 67108864x40
      - series: zheap_undo_discarded_bytes_total{datname="small"}
        values: 5x40
      - series: zheap_undo_discardable_bytes{datname="working"}
        values: 99000000x40
      - series: zheap_undo_discarded_bytes_total{datname="working"}
        values: 0+1x40
      - series: zheap_undo_discardable_bytes{datname="just_released"}
        values: 0x27 99000000x12
      - series: zheap_undo_discarded_bytes_total{datname="just_released"}
        values: 5x40
      - series: zheap_rollback_blocked_tables{datname="stalled"}
        values: 0x40
      - series: zheap_undo_discardable_bytes{datname="behind_a_lock"}
        values: 99000000x40
      - series: zheap_undo_discarded_bytes_total{datname="behind_a_lock"}
        values: 5x40
      - series: zheap_rollback_blocked_tables{datname="behind_a_lock"}
        values: 1x40
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapDiscardStalled", severity="warning", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapDiscardStalled", severity="warning", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{datname="stalled"}', value: 1}]
      - expr: count by (datname) (ALERTS{alertname="ZheapDiscardStalled", severity="warning", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{datname="stalled"}', value: 1}]
      - expr: count by (datname) (ALERTS{alertname="ZheapDiscardStalled", severity="critical", alertstate="firing"})
        eval_time: 29m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapDiscardStalled", severity="critical", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{datname="stalled"}', value: 1}]

  - name: rollback falls behind
    interval: 1m
    input_series:
      - series: zheap_rollback_oldest_xid{datname="stuck"}
        values: 900x20
      - series: zheap_rollback_oldest_done_bytes{datname="stuck"}
        values: 8192x20
      - series: zheap_rollback_oldest_xid{datname="slow"}
        values: 900x20
      - series: zheap_rollback_oldest_done_bytes{datname="slow"}
        values: 0+8192x20
      - series: zheap_rollback_oldest_xid{datname="many_short"}
        values: 900+50x20
      - series: zheap_rollback_oldest_done_bytes{datname="many_short"}
        values: 0x20
      - series: zheap_rollback_oldest_xid{datname="done"}
        values: 900x12 stale
      - series: zheap_rollback_oldest_done_bytes{datname="done"}
        values: 0x12 stale
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapRollbackBehind", severity="warning", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapRollbackBehind", severity="warning", alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{datname="stuck"}', value: 1}
          - {labels: '{datname="slow"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapRollbackBehind", severity="critical", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapRollbackBehind", severity="critical", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{datname="stuck"}', value: 1}]

  - name: the discard mark ages
    interval: 1m
    input_series:
      - series: zheap_undo_frozen_xid_age{datname="old"}
        values: 499999999 500000000 999999999 1000000000
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapXidAge", severity="warning", alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapXidAge", severity="warning", alertstate="firing"})
        eval_time: 1m
        exp_samples: [{labels: '{datname="old"}', value: 1}]
      - expr: count by (datname) (ALERTS{alertname="ZheapXidAge", severity="critical", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapXidAge", severity="critical", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{datname="old"}', value: 1}]

  - name: slots overflow
    interval: 1m
    input_series:
      - series: zheap_slots_claims_total{relname="crowded"}
        values: 0+6000x40
      - series: zheap_slots_overflows_total{relname="crowded"}
        values: 0+306x40
      - series: zheap_slots_claims_total{relname="roomy"}
        values: 0+6000x40
      - series: zheap_slots_overflows_total{relname="roomy"}
        values: 0+294x40
      - series: zheap_slots_claims_total{relname="quiet"}
        values: 0+590x40
      - series: zheap_slots_overflows_total{relname="quiet"}
        values: 0+590x40
      - series: zheap_slots_claims_total{relname="idle"}
        values: 0x40
      - series: zheap_slots_overflows_total{relname="idle"}
        values: 0x40
    promql_expr_test:
      - expr: count by (relname) (ALERTS{alertname="ZheapSlotOverflow", severity="warning", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (relname) (ALERTS{alertname="ZheapSlotOverflow", severity="warning", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{relname="crowded"}', value: 1}]

  - name: rows move
    interval: 1m
    input_series:
      - series: zheap_fragmentation_inplace_updates_total{relname="tight"}
        values: 0+5390x40
      - series: zheap_fragmentation_moved_updates_total{relname="tight", reason="no_space"}
        values: 0+610x40
      - series: zheap_fragmentation_moved_updates_total{relname="tight", reason="index"}
        values: 0x40
      - series: zheap_fragmentation_inplace_updates_total{relname="roomy"}
        values: 0+5410x40
      - series: zheap_fragmentation_moved_updates_total{relname="roomy", reason="no_space"}
        values: 0+590x40
      - series: zheap_fragmentation_moved_updates_total{relname="roomy", reason="index"}
        values: 0x40
      - series: zheap_fragmentation_inplace_updates_total{relname="indexed"}
        values: 0+600x40
      - series: zheap_fragmentation_moved_updates_total{relname="indexed", reason="no_space"}
        values: 0+300x40
      - series: zheap_fragmentation_moved_updates_total{relname="indexed", reason="index"}
        values: 0+5100x40
      - series: zheap_fragmentation_inplace_updates_total{relname="triggered"}
        values: 0x40
      - series: zheap_fragmentation_moved_updates_total{relname="triggered", reason="trigger"}
        values: 0+6000x40
      - series: zheap_fragmentation_inplace_updates_total{relname="quiet"}
        values: 0x40
      - series: zheap_fragmentation_moved_updates_total{relname="quiet", reason="no_space"}
        values: 0+590x40
      - series: zheap_fragmentation_moved_updates_total{relname="quiet", reason="index"}
        values: 0x40
    promql_expr_test:
      - expr: count by (relname) (ALERTS{alertname="ZheapRowsMoving", severity="warning", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (relname) (ALERTS{alertname="ZheapRowsMoving", severity="warning", alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{relname="tight"}', value: 1}
          - {labels: '{relname="indexed"}', value: 1}
          - {labels: '{relname="triggered"}', value: 1}

  - name: a lock blocks a rollback
    interval: 1m
    input_series:
      - series: zheap_rollback_blocked_bytes{instance="db1", datname="shop", schemaname="public", relname="ledger", usename="migration"}
        values: 8192x5
      - series: zheap_rollback_blocked_bytes{instance="db1", datname="shop", schemaname="public", relname="brief", usename="migration"}
        values: 8192 stale
    promql_expr_test:
      - expr: count by (relname) (ALERTS{alertname="ZheapRollbackBlocked", severity="warning", alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (relname) (ALERTS{alertname="ZheapRollbackBlocked", severity="warning", alertstate="firing"})
        eval_time: 1m
        exp_samples: [{labels: '{relname="ledger"}', value: 1}]
    alert_rule_test:
      - alertname: ZheapRollbackBlocked
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, datname: shop, schemaname: public, relname: ledger, usename: migration}
            exp_annotations:
              summary: A lock of the role migration on public.ledger in shop on db1 blocks a rollback, so no undo is freed.
              command: PGDATABASE='shop' zheapctl undo holders
              runbook_url: docs/alerts.md#zheaprollbackblocked
              dashboard_url: /d/zheap-undo?var-instance=db1&var-datname=shop

  - name: purge falls behind, whatever the cause is at the moment
    interval: 1m
    input_series:
      - series: zheap_purge_table_late_seconds{instance="db1", datname="shop", schemaname="public", relname="jobs", cause="throttle"}
        values: 0+60x5 stale
      - series: zheap_purge_table_late_seconds{instance="db1", datname="shop", schemaname="public", relname="jobs", cause="snapshots"}
        values: _x6 360
      - series: zheap_purge_table_late_seconds{relname="brief", cause="lock"}
        values: 0+60x4 stale
      - series: zheap_purge_table_backlog_age_seconds{relname="planned"}
        values: 3600x6
    promql_expr_test:
      - expr: count by (relname) (ALERTS{alertname="ZheapPurgeBehind", severity="warning", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (relname) (ALERTS{alertname="ZheapPurgeBehind", severity="warning", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{relname="jobs"}', value: 1}]
    alert_rule_test:
      - alertname: ZheapPurgeBehind
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, datname: shop, schemaname: public, relname: jobs}
            exp_annotations:
              summary: Purge of public.jobs in shop on db1 is 6m 0s late.
              command: PGDATABASE='shop' zheapctl status
              runbook_url: docs/alerts.md#zheappurgebehind
              dashboard_url: /d/zheap-purge?var-instance=db1&var-datname=shop

  - name: purge fails
    interval: 1m
    input_series:
      - series: zheap_purge_table_failed{relname="damaged"}
        values: 1x5
      - series: zheap_purge_table_failed{relname="once"}
        values: 1 stale
    promql_expr_test:
      - expr: count by (relname) (ALERTS{alertname="ZheapPurgeFailed", severity="warning", alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (relname) (ALERTS{alertname="ZheapPurgeFailed", severity="warning", alertstate="firing"})
        eval_time: 1m
        exp_samples: [{labels: '{relname="damaged"}', value: 1}]

  - name: a replication slot goes stale
    interval: 1m
    input_series:
      - series: zheap_undo_holder_held_bytes{slot_name="gone"}
        values: 8192x20
      - series: zheap_undo_holder_slot_active{slot_name="gone"}
        values: 0x20
      - series: zheap_undo_holder_held_bytes{slot_name="in_use"}
        values: 8192x20
      - series: zheap_undo_holder_slot_active{slot_name="in_use"}
        values: 1x20
      - series: zheap_undo_holder_held_bytes{slot_name="restarted"}
        values: 8192x20
      - series: zheap_undo_holder_slot_active{slot_name="restarted"}
        values: 0x10 1x9
      - series: zheap_undo_holder_held_bytes{slot_name="harmless"}
        values: 0x20
      - series: zheap_undo_holder_slot_active{slot_name="harmless"}
        values: 0x20
    promql_expr_test:
      - expr: count by (slot_name) (ALERTS{alertname="ZheapReplicationSlotStale", severity="warning", alertstate="firing"})
        eval_time: 14m
        exp_samples: []
      - expr: count by (slot_name) (ALERTS{alertname="ZheapReplicationSlotStale", severity="warning", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{slot_name="gone"}', value: 1}]

  - name: damage stays until it is cleared
    interval: 1m
    input_series:
      - series: zheap_undo_corruption_errors_total{datname="read"}
        values: 0 1x59 0
      - series: zheap_undo_quarantined_pages{datname="read"}
        values: 0x61
      - series: zheap_undo_corruption_errors_total{datname="set_aside"}
        values: 0x61
      - series: zheap_undo_quarantined_pages{datname="set_aside"}
        values: 0 2x59 0
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapCorruption", severity="critical", alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapCorruption", severity="critical", alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{datname="read"}', value: 1}
          - {labels: '{datname="set_aside"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapCorruption", severity="critical", alertstate="firing"})
        eval_time: 60m
        exp_samples:
          - {labels: '{datname="read"}', value: 1}
          - {labels: '{datname="set_aside"}', value: 1}
      - expr: count by (datname) (ALERTS{alertname="ZheapCorruption", severity="critical", alertstate="firing"})
        eval_time: 61m
        exp_samples: []

  - name: one of several servers or exporters goes down
    interval: 1m
    input_series:
      - series: zheap_up{instance="well"}
        values: 1x70
      - series: zheap_up{instance="restarted"}
        values: 1 0 0 1x67
      - series: zheap_up{instance="server_down"}
        values: 1 0x69
      - series: zheap_up{instance="exporter_down"}
        values: 1 stale
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="ZheapDown", severity="critical", alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="ZheapDown", severity="critical", alertstate="firing"})
        eval_time: 3m
        exp_samples:
          - {labels: '{instance="server_down"}', value: 1}
          - {labels: '{instance="exporter_down"}', value: 1}
      - expr: count by (instance) (ALERTS{alertname="ZheapDown", severity="critical", alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{instance="server_down"}', value: 1}
          - {labels: '{instance="exporter_down"}', value: 1}

  - name: no exporter was ever reached
    interval: 1m
    input_series:
      - series: other
        values: 1x5
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertname="ZheapDown", severity="critical", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (instance) (ALERTS{alertname="ZheapDown", severity="critical", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{}', value: 1}]

  - name: a database cannot be read
    interval: 1m
    input_series:
      - series: zheap_database_up{datname="well"}
        values: 1x10
      - series: zheap_database_up{datname="blink"}
        values: 1 0 0 1x7
      - series: zheap_database_up{datname="closed"}
        values: 0x10
    promql_expr_test:
      - expr: count by (datname) (ALERTS{alertname="ZheapDatabaseDown", severity="warning", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (datname) (ALERTS{alertname="ZheapDatabaseDown", severity="warning", alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{datname="closed"}', value: 1}]

  - name: names stay names in a command
    interval: 1m
    input_series:
      - series: zheap_slots_claims_total{instance="db1", datname="it's", schemaname="My", relname="a\"b'c"}
        values: 0+6000x40
      - series: zheap_slots_overflows_total{instance="db1", datname="it's", schemaname="My", relname="a\"b'c"}
        values: 0+3000x40
    alert_rule_test:
      - alertname: ZheapSlotOverflow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, instance: db1, datname: it's, schemaname: My, relname: a"b'c}
            exp_annotations:
              summary: 50% of the slot claims on My.a"b'c in it's on db1 overflow.
              command: PGDATABASE='it'\''s' zheapctl tune '"My"."a""b'\''c"'
              runbook_url: docs/alerts.md#zheapslotoverflow
              dashboard_url: /d/zheap-tables?var-instance=db1&var-datname=it%27s&var-relname=a%22b%27c
