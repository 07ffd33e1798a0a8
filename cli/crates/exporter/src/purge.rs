//! The metrics of purge. `purge` has the rows of `zheap_db::purge::TABLES`.
//!
//! Backlogs and faults are of all tables, whatever `--max-tables` says, so that alerts miss none.
//! The work done is by table, in `metrics::TABLES`: a sum would fall when a table is dropped.

use super::metrics::{Group, gauge};

pub const GROUPS: [&Group; 4] = [&TOTALS, &BACKLOGS, &LATE, &FAILED];

#[rustfmt::skip]
const TOTALS: Group = Group {
    labels: &[],
    from: "purge HAVING NOT pg_is_in_recovery()",
    metrics: &[
        gauge("zheap_purge_enabled", "(SELECT is_on::int FROM purge_setting)",
            "Whether purge is on."),
        gauge("zheap_purge_backlog_pages", "coalesce(sum(backlog_pages), 0)",
            "Pages that purge has yet to clean, in all tables that are not locked exclusively."),
        gauge("zheap_purge_backlog_age_seconds", "greatest(max(age_seconds), 0)",
            "How long the oldest work has been waiting, unless it is put off by plan."),
        gauge("zheap_purge_late_seconds", "coalesce(max(late_seconds), 0)",
            "How far the latest table is past its turn."),
        gauge("zheap_purge_failed_tables", "count(*) FILTER (WHERE state = 'failed')",
            "Tables whose purge has failed."),
    ],
};

#[rustfmt::skip]
const BACKLOGS: Group = Group {
    labels: &["schemaname", "relname"],
    from: "purge WHERE backlog_pages IS DISTINCT FROM 0 OR state = 'failed' OR late_seconds > 0
           ORDER BY state = 'failed' DESC, late_seconds DESC, backlog_pages DESC, relid LIMIT 20",
    metrics: &[
        gauge("zheap_purge_table_backlog_pages", "backlog_pages",
            "The table's pages that purge has yet to clean; absent while it is locked exclusively."),
        gauge("zheap_purge_table_backlog_age_seconds", "age_seconds",
            "How long the table's work has been waiting; absent if it is put off by plan."),
    ],
};

#[rustfmt::skip]
const LATE: Group = Group {
    labels: &["schemaname", "relname", "cause"],
    from: "purge WHERE late_seconds > 0 ORDER BY late_seconds DESC, relid LIMIT 10",
    metrics: &[
        gauge("zheap_purge_table_late_seconds", "late_seconds",
            "How far the table is past its turn, by cause: lock, snapshots, process or throttle."),
    ],
};

/// Not by the error, which has no bound and can carry row values.
#[rustfmt::skip]
const FAILED: Group = Group {
    labels: &["schemaname", "relname"],
    from: "purge WHERE state = 'failed' ORDER BY relid LIMIT 10",
    metrics: &[
        gauge("zheap_purge_table_failed", "1",
            "1 for a table whose purge has failed."),
    ],
};
