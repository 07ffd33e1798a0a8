//! `zheapctl migrate`.

use anyhow::{Context, Result};

use super::console::{approve, conclude, show};
use crate::advice::migrate::{Method, estimate};
use crate::args::{Format, Migrate};
use crate::db::table::{self, Relation};
use crate::db::{Database, Session, migrate};
use crate::page::BLOCK_SIZE;
use crate::report::migrate::{MigrateReport, Migration};

pub async fn run(mut database: Database, args: &Migrate, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    let named = table::resolve(&session, &args.table).await?;
    let mut report = MigrateReport {
        to: args.to.name(),
        is_partitioned: named.is_partitioned(),
        tables: Vec::new(),
    };
    for relation in table::storage(&session, named).await? {
        if relation.amname.as_deref() == Some(report.to) {
            continue;
        }
        if !args.dry_run {
            table::check_alterable(&session, &relation.table).await?;
        }
        report.tables.push(plan(&session, relation, args.to).await?);
    }
    if args.dry_run || report.tables.is_empty() {
        return show(&report, format);
    }
    approve(&report, "Run it?", args.yes, format)?;

    // A transaction for each partition, so that only one is locked and copied at a time.
    for (done, plan) in report.tables.iter_mut().enumerate() {
        session.execute(&plan.statement).await.with_context(|| {
            let name = &plan.table.name;
            match done {
                0 => format!("{name} was left as it was"),
                _ => format!(
                    "{name} was left as it was, after {done} moved; run this again to go on"
                ),
            }
        })?;
        let blocks = table::blocks(&session, &plan.table).await?;
        plan.new_table_bytes = Some(u64::from(blocks) * BLOCK_SIZE as u64);
    }
    conclude(&report, &report.outcome(), format)
}

async fn plan(session: &Session, relation: Relation, to: Method) -> Result<Migration> {
    let profile = migrate::profile(session, &relation.table).await?;
    let estimate = estimate(&profile, to);
    Ok(Migration {
        statement: migrate::statement(&relation.table, to.name()),
        table: relation.table,
        from: relation.amname.unwrap_or_default(),
        table_bytes: profile.table_bytes,
        other_bytes: profile.other_bytes,
        estimated_rows: estimate.rows,
        estimated_bytes: estimate.table_bytes,
        new_table_bytes: None,
        warnings: estimate.warnings,
    })
}
