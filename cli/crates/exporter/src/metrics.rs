//! Every metric that comes from a view: its name, its help, and the SQL of its value.
//!
//! Released names and labels never change. A NULL gives no sample.

use prometheus::proto::MetricType;

pub struct Metric {
    pub name: &'static str,
    pub kind: MetricType,
    pub help: &'static str,
    pub sql: &'static str,
    /// Neighbours of the same name differ in this label.
    pub reason: Option<&'static str>,
}

/// Metrics that one query gives, and so have the same labels.
pub struct Group {
    /// Columns of `from`. `datname` comes before them.
    pub labels: &'static [&'static str],
    pub metrics: &'static [Metric],
    /// The query, from FROM on.
    pub from: &'static str,
}

impl Group {
    /// A query for the group's rows as JSON, each with its labels, its values and `key`.
    pub fn query(&self, key: &str) -> String {
        let labels = self.labels.join(", ");
        let values: Vec<&str> = self.metrics.iter().map(|metric| metric.sql).collect();
        format!(
            "SELECT coalesce(json_agg(json_build_array(labels, metrics, key)), '[]')
             FROM (SELECT ARRAY[{labels}]::text[] AS labels, ARRAY[{}]::float8[] AS metrics,
                          {key} AS key
                   FROM {}) measured",
            values.join(", "),
            self.from
        )
    }
}

pub const fn gauge(name: &'static str, sql: &'static str, help: &'static str) -> Metric {
    Metric {
        name,
        kind: MetricType::GAUGE,
        help,
        sql,
        reason: None,
    }
}

pub const fn counter(name: &'static str, sql: &'static str, help: &'static str) -> Metric {
    Metric {
        kind: MetricType::COUNTER,
        ..gauge(name, sql, help)
    }
}

const fn moved(reason: &'static str, sql: &'static str) -> Metric {
    let help = "Updates that moved the row, by reason.";
    Metric {
        reason: Some(reason),
        ..counter("zheap_fragmentation_moved_updates_total", sql, help)
    }
}

/// The groups that describe a whole database.
pub const DATABASE: [&Group; 7] = [
    &UNDO,
    &WRITERS,
    &ROLLBACK,
    &BLOCKED_COUNT,
    &BLOCKED,
    &HOLDER_COUNTS,
    &HOLDERS,
];

#[rustfmt::skip]
const UNDO: Group = Group {
    labels: &[],
    from: "zheap.stat_undo",
    metrics: &[
        gauge("zheap_undo_retained_bytes", "retained_bytes",
            "Undo in use: active, rollback, held and discardable together."),
        gauge("zheap_undo_active_bytes", "active_bytes",
            "Undo whose writer is still open."),
        gauge("zheap_undo_rollback_bytes", "rollback_bytes",
            "Undo of aborted transactions, waiting to be rolled back."),
        gauge("zheap_undo_held_bytes", "held_bytes",
            "Undo that a snapshot may need."),
        gauge("zheap_undo_discardable_bytes", "discardable_bytes",
            "Undo that nobody needs, and that the worker has not freed yet."),
        gauge("zheap_undo_allocated_bytes", "allocated_bytes",
            "Size of the undo files."),
        gauge("zheap_undo_max_bytes", "max_bytes",
            "The cap on undo; absent if there is none."),
        gauge("zheap_undo_disk_free_bytes", "disk_free_bytes",
            "Free space on the file system that holds the undo."),
        counter("zheap_undo_written_bytes_total", "written_bytes",
            "Undo written."),
        counter("zheap_undo_discarded_bytes_total", "discarded_bytes",
            "Undo discarded."),
        gauge("zheap_undo_time_until_full_seconds", "extract(epoch FROM time_until_full)",
            "Time until the cap, at the last minute's growth; absent unless undo grows."),
        counter("zheap_undo_forced_discards_total", "forced_discards",
            "Discards of undo that a snapshot may have needed."),
        counter("zheap_undo_snapshot_errors_total", "snapshot_errors",
            "Readers that failed with snapshot too old (72000)."),
        counter("zheap_undo_limit_errors_total", "limit_errors",
            "Writers that were refused at the cap (53400)."),
        counter("zheap_undo_corruption_errors_total", "corruption_errors",
            "Times that damage was met in a table or in undo."),
        gauge("zheap_undo_quarantined_pages", "quarantined_pages",
            "Table pages that are unreadable because damage kept their rollback from finishing."),
        gauge("zheap_undo_frozen_xid_age", "frozen_xid_age",
            "Age of the discard mark, in transactions."),
        gauge("zheap_undo_worker_running",
            "CASE WHEN NOT pg_is_in_recovery() THEN (worker_pid IS NOT NULL)::int END",
            "Whether a worker serves the database; an idle database has none."),
        gauge("zheap_undo_last_discard_timestamp_seconds", "extract(epoch FROM last_discard_time)",
            "When undo was last discarded."),
    ],
};

#[rustfmt::skip]
const WRITERS: Group = Group {
    labels: &[],
    from: "zheap.stat_undo_sessions HAVING NOT pg_is_in_recovery()",
    metrics: &[
        gauge("zheap_undo_largest_transaction_bytes", "coalesce(max(transaction_bytes), 0)",
            "The most undo that one open transaction has written."),
    ],
};

/// A busy database always has some rollback pending. Only the xid tells that it is the same one.
#[rustfmt::skip]
const ROLLBACK: Group = Group {
    labels: &[],
    from: "(SELECT) one LEFT JOIN (
             SELECT *, count(*) OVER () AS pending FROM zheap.stat_progress_rollback
             ORDER BY xid LIMIT 1) oldest ON true
           WHERE NOT pg_is_in_recovery()",
    metrics: &[
        gauge("zheap_rollback_transactions", "coalesce(pending, 0)",
            "Aborted transactions whose changes are still on table pages."),
        gauge("zheap_rollback_oldest_xid", "xid::text",
            "The oldest of them; absent if there is none."),
        gauge("zheap_rollback_oldest_size_bytes", "total_bytes",
            "All undo of the oldest pending rollback."),
        gauge("zheap_rollback_oldest_done_bytes", "done_bytes",
            "The part of it that has been rolled back."),
    ],
};

#[rustfmt::skip]
const BLOCKED_COUNT: Group = Group {
    labels: &[],
    from: "zheap.stat_rollback_blockers HAVING NOT pg_is_in_recovery()",
    metrics: &[
        gauge("zheap_rollback_blocked_tables", "count(DISTINCT relid)",
            "Tables whose rollback waits for an exclusive lock to end."),
    ],
};

/// For each table the lock's holder, or else the first who waits for it.
#[rustfmt::skip]
const BLOCKED: Group = Group {
    labels: &["schemaname", "relname", "usename"],
    from: "(SELECT DISTINCT ON (relid) * FROM zheap.stat_rollback_blockers
            ORDER BY relid, granted DESC, xact_start) blocker
           ORDER BY rollback_bytes DESC LIMIT 10",
    metrics: &[
        gauge("zheap_rollback_blocked_bytes", "rollback_bytes",
            "The table's undo whose rollback waits for a lock of this role."),
        gauge("zheap_rollback_blocker_age_seconds", "extract(epoch FROM clock_timestamp() - xact_start)",
            "Age of the transaction that holds that lock, or waits for it."),
    ],
};

#[rustfmt::skip]
const HOLDER_COUNTS: Group = Group {
    labels: &["holder_type"],
    from: "unnest('{backend,prepared,slot,standby}'::text[]) holder_type
           LEFT JOIN (SELECT holder_type, count(*) AS holders FROM zheap.stat_undo_holders
                      GROUP BY 1) counted USING (holder_type)",
    metrics: &[
        gauge("zheap_undo_holders", "coalesce(holders, 0)",
            "Sessions, prepared transactions, replication slots and standbys that hold undo back."),
    ],
};

/// Not by pid, gid or application name: they have no bound, and the last two can carry row values.
#[rustfmt::skip]
const HOLDERS: Group = Group {
    labels: &["holder_type", "usename", "slot_name"],
    from: "zheap.stat_undo_holders GROUP BY holder_type, usename, slot_name
           ORDER BY max(held_bytes) DESC, max(transaction_bytes) DESC NULLS LAST, min(held_since)
           LIMIT 10",
    metrics: &[
        gauge("zheap_undo_holder_held_bytes", "max(held_bytes)",
            "The most undo that one holder of this role or replication slot keeps."),
        gauge("zheap_undo_holder_freeable_bytes", "max(freeable_bytes)",
            "Undo that would go if that holder alone ended."),
        gauge("zheap_undo_holder_transaction_bytes", "max(transaction_bytes)",
            "The most undo that one open transaction of this role has written."),
        gauge("zheap_undo_holder_age_seconds", "extract(epoch FROM clock_timestamp() - min(held_since))",
            "Age of the role's oldest transaction that holds undo, or of the replication slot's xmin."),
        gauge("zheap_undo_holder_slot_active",
            "max((state = 'active')::int) FILTER (WHERE holder_type = 'slot')",
            "Whether something is connected to the replication slot."),
    ],
};

/// Temporary tables are left out, since each session's would be new series.
pub const REPORTABLE_TABLES: &str = "zheap.stat_slots WHERE schemaname !~ '^pg_temp_'";

/// `chosen` has rows of `REPORTABLE_TABLES`, and `purge` those of `zheap_db::purge::TABLES`.
#[rustfmt::skip]
pub const TABLES: Group = Group {
    labels: &["schemaname", "relname"],
    from: "chosen
           JOIN zheap.stat_fragmentation USING (relid, schemaname, relname)
           JOIN zheap.stat_undo_tables USING (relid, schemaname, relname)
           JOIN zheap.stat_index_writes USING (relid, schemaname, relname)
           LEFT JOIN purge USING (relid, schemaname, relname),
           -- A standby purges nothing.
           (SELECT CASE WHEN NOT pg_is_in_recovery() THEN 0 END AS zero OFFSET 0) known",
    metrics: &[
        gauge("zheap_undo_table_retained_bytes", "retained_bytes",
            "The table's undo records that are retained."),
        gauge("zheap_undo_table_rollback_bytes", "rollback_bytes",
            "The table's undo records that wait to be rolled back."),
        counter("zheap_undo_table_written_bytes_total", "written_bytes",
            "Undo records written for the table."),
        counter("zheap_undo_table_discarded_bytes_total", "discarded_bytes",
            "The table's undo records that were discarded."),
        gauge("zheap_slots_trans_slots", "trans_slots",
            "Transaction slots on each new page."),
        counter("zheap_slots_claims_total", "claims",
            "Times that a transaction took a slot on a page."),
        counter("zheap_slots_reuses_total", "reuses",
            "Claims of a slot whose last occupant's undo was still retained."),
        counter("zheap_slots_overflows_total", "overflows",
            "Claims of a slot on an overflow page."),
        gauge("zheap_fragmentation_table_bytes", "table_bytes",
            "Size of the main fork; absent while the table is locked exclusively."),
        gauge("zheap_fragmentation_fillfactor_ratio", "fillfactor / 100.0",
            "The table's fillfactor."),
        counter("zheap_fragmentation_compactions_total", "compactions",
            "Times that a page's space was won back."),
        counter("zheap_fragmentation_inplace_updates_total", "n_tup_inplace_upd",
            "Updates in place."),
        moved("no_space", "moved_no_space"),
        moved("index", "moved_index"),
        moved("foreign_key", "moved_foreign_key"),
        moved("trigger", "moved_trigger"),
        counter("zheap_index_entries_written_total", "entries_written",
            "Index entries that updates have written."),
        counter("zheap_index_entries_spared_total", "entries_spared",
            "Index entries that updates in place did not have to write."),
        counter("zheap_fragmentation_growth_bytes_total", "growth_bytes",
            "Bytes by which updates lengthened rows."),
        gauge("zheap_fragmentation_live_bytes", "live_bytes",
            "Live rows, by the last sample."),
        gauge("zheap_fragmentation_dead_bytes", "dead_bytes",
            "Deleted rows and slack, by the last sample."),
        gauge("zheap_fragmentation_free_bytes", "free_bytes",
            "Free space, by the last sample."),
        gauge("zheap_fragmentation_error_ratio", "error_percent / 100",
            "The 95% interval of the live bytes, as a share of the table's size."),
        gauge("zheap_fragmentation_last_sample_timestamp_seconds",
            "extract(epoch FROM last_sample_time)",
            "When the table was last sampled."),
        counter("zheap_purge_rows_total", "coalesce(rows_purged, zero)",
            "Dead rows that purge has freed, those of TOAST included."),
        counter("zheap_purge_entries_total", "coalesce(entries_removed, zero)",
            "Index entries that purge has removed."),
        counter("zheap_purge_work_seconds_total", "coalesce(work_seconds, zero)",
            "The purger's time on the table, its throttle's sleep included."),
    ],
};

/// By column too: an update that changes two counts for each, so their sum could mislead.
#[rustfmt::skip]
pub const INDEX_MOVES: Group = Group {
    labels: &["schemaname", "relname", "attname", "indexrelname", "cause"],
    from: "chosen JOIN zheap.stat_index_moves USING (relid, schemaname, relname)",
    metrics: &[
        counter("zheap_index_moves_total", "moves",
            "Updates that moved the row because this column changed, with the index last to blame."),
    ],
};
