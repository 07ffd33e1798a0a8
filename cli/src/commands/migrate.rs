//! `zheapctl migrate` and `zheapctl shrink`.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use zheap_db::table::{self, Relation};
use zheap_db::tune::Change;
use zheap_db::{Database, Session, neighbours};
use zheap_operate::advice::migrate::Method;
use zheap_operate::report::migrate::MigrateReport;
use zheap_page::BLOCK_SIZE;

use super::console::{approve, conclude, show};
use super::rewrite::{self, Wishes};
use crate::args::{Consent, Format, Migrate, Shrink};

pub async fn migrate(
    mut database: Database,
    args: &Migrate,
    max_wait: Option<Duration>,
    format: Format,
) -> Result<()> {
    let session = database.open_zheap().await?;
    let mut report = MigrateReport {
        to: args.to.name(),
        ..MigrateReport::default()
    };
    let mut found = Vec::new();
    for name in &args.tables {
        let named = table::resolve(&session, name).await?;
        report.is_partitioned |= named.is_partitioned();
        found.extend(table::storage(&session, named).await?);
    }
    let named = found.len();
    for schema in &args.schema {
        for member in table::of_schema(&session, schema).await? {
            report.is_partitioned |= member.is_partitioned();
            found.extend(table::leaves(&session, member).await?);
        }
    }

    let mut relations = Vec::new();
    for (place, relation) in found.into_iter().enumerate() {
        if relation.amname.as_deref() == Some(report.to) {
            continue;
        }
        match must_stay(&session, &relation, args.to).await? {
            Some(reason) if place < named => bail!(reason),
            Some(reason) => report.skipped.push(reason),
            None => relations.push(relation),
        }
    }
    let wishes = Wishes {
        to: Some(args.to),
        order_by: None,
        pace: &args.pace,
        max_wait,
    };
    plan(&session, &mut report, relations, wishes, &args.consent).await?;
    carry_out(database, &session, report, &args.consent, format).await
}

pub async fn shrink(
    mut database: Database,
    args: &Shrink,
    max_wait: Option<Duration>,
    format: Format,
) -> Result<()> {
    let session = database.open_zheap().await?;
    let mut report = MigrateReport {
        to: Method::Zheap.name(),
        shrinks: true,
        ..MigrateReport::default()
    };
    let mut relations = Vec::new();
    for name in &args.tables {
        let tables = table::find_with_partitions(&session, name).await?;
        relations.extend(tables.into_iter().map(Relation::of_zheap));
    }
    let wishes = Wishes {
        to: None,
        order_by: args.order_by.as_deref(),
        pace: &args.pace,
        max_wait,
    };
    plan(&session, &mut report, relations, wishes, &args.consent).await?;
    carry_out(database, &session, report, &args.consent, format).await
}

async fn must_stay(session: &Session, relation: &Relation, to: Method) -> Result<Option<String>> {
    let extension = neighbours::extension_of(session, &relation.table).await?;
    Ok(extension.filter(|_| to == Method::Zheap).map(|extension| {
        format!(
            "{} belongs to extension {extension}, whose code may take it for a heap table: \
             it must stay on heap",
            relation.table.name
        )
    }))
}

async fn plan(
    session: &Session,
    report: &mut MigrateReport,
    mut relations: Vec<Relation>,
    wishes: Wishes<'_>,
    consent: &Consent,
) -> Result<()> {
    let mut seen = HashSet::new();
    relations.retain(|relation| seen.insert(relation.table.relid));
    for relation in relations {
        if !consent.dry_run {
            table::check_alterable(session, &relation.table).await?;
        }
        let plan = rewrite::plan(session, relation, wishes, Change::default()).await?;
        report.tables.push(plan);
    }
    Ok(())
}

async fn carry_out(
    mut database: Database,
    session: &Session,
    mut report: MigrateReport,
    consent: &Consent,
    format: Format,
) -> Result<()> {
    if consent.dry_run || report.tables.is_empty() {
        return show(&report, format);
    }
    approve(&report, "Run it?", consent.yes, format)?;

    // One table at a time, so that only one has a copy.
    let rest = match report.shrinks {
        true => "shrunk",
        false => "moved; run this again to go on",
    };
    for (done, plan) in report.tables.iter_mut().enumerate() {
        let name = &plan.table.name;
        let result = rewrite::run(&mut database, session, &plan.request).await;
        result.with_context(|| match (session.is_closed(), done) {
            // The server may have committed first.
            (true, _) => format!("{name} is whole, but may not have been rewritten"),
            (_, 0) => format!("{name} was left as it was"),
            _ => format!("{name} was left as it was, after {done} {rest}"),
        })?;
        let blocks = table::blocks(session, &plan.table).await?;
        plan.new_table_bytes = Some(u64::from(blocks) * BLOCK_SIZE as u64);
    }
    conclude(&report, &report.outcome(), format)
}
