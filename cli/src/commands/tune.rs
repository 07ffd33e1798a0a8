//! `zheapctl tune`.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use zheap_db::rewrite::Request;
use zheap_db::stats::{self, TableCounters};
use zheap_db::table::{self, Relation, Table};
use zheap_db::tune::{self, Cause, Change, Growth};
use zheap_db::{Database, Session, heat, history};
use zheap_operate::advice::cap;
use zheap_operate::advice::size::Rows;
use zheap_operate::advice::tune::{self as advisor, Advice};
use zheap_operate::report::tune::{TablePlan, TuneReport};

use super::console::{approve, conclude, show};
use super::rewrite::{self, Wishes};
use crate::args::{Format, Tune};

pub async fn run(
    mut database: Database,
    args: &Tune,
    max_wait: Option<Duration>,
    format: Format,
) -> Result<()> {
    let session = database.open_zheap().await?;
    let named = match &args.table {
        Some(name) => Some(table::find_with_partitions(&session, name).await?),
        None => None,
    };
    let applies = args.apply && !args.dry_run;
    if applies {
        for table in named.iter().flatten() {
            table::check_alterable(&session, table).await?;
        }
    }
    let given = Change {
        trans_slots: args.slots,
        fillfactor: args.fillfactor,
    };
    let mut report = match named {
        Some(tables) if !given.is_empty() => plan_given(&session, tables, given).await?,
        named => advise(&session, named, args.rewrite).await?,
    };
    (report.applying, report.rewrite) = (applies, args.rewrite);
    let wishes = Wishes {
        to: None,
        order_by: None,
        pace: &args.pace,
        max_wait,
    };
    let mut rewrites = Vec::new();
    for plan in report.tables.iter_mut().filter(|_| args.rewrite) {
        rewrites.push(plan_rewrite(&session, plan, wishes).await?);
    }

    let has_work = args.rewrite || report.tables.iter().any(|plan| plan.statement.is_some());
    if !applies || !has_work {
        return show(&report, format);
    }
    approve(&report, "Run it?", args.yes, format)?;
    apply(&mut database, &session, &report, &rewrites).await?;
    report.applied = true;
    let outcome = "Done. The counters still include the time before: zheap.stat_reset(TABLE) \
                   starts them afresh.";
    conclude(&report, outcome, format)
}

async fn plan_given(session: &Session, tables: Vec<Table>, change: Change) -> Result<TuneReport> {
    let mut report = TuneReport::default();
    for table in tables {
        let rows = sample(session, &table).await?;
        let mut plan = TablePlan {
            options: tune::options(session, &table).await?,
            table,
            ..TablePlan::default()
        };
        add_change(&mut plan, change, &rows);
        report.tables.push(plan);
    }
    Ok(report)
}

/// Without `named` tables, advises on the whole database.
async fn advise(session: &Session, named: Option<Vec<Table>>, rewrite: bool) -> Result<TuneReport> {
    let mut stats = stats::read(session).await?;
    ensure!(
        !stats.in_recovery,
        "this is a standby, which does not count writes: ask the primary"
    );
    let causes = tune::causes(session).await?;
    let growth = tune::growth(session).await?;
    let tunings = tune::tuning(session).await?;
    let mut report = TuneReport::default();
    let history = history::read(session, history::DAY).await?;
    // The cap is the whole database's, but one that was reached matters to every table.
    let cap = cap::advise(&history, &stats.undo).filter(|cap| named.is_none() || cap.was_reached);
    report.cap.extend(cap);
    if let Some(named) = &named {
        (stats.tables).retain(|t| named.iter().any(|named| named.relid == t.relid));
    }
    stats.tables.sort_by(|a, b| a.name.cmp(&b.name));

    for counters in &stats.tables {
        // Of a whole database, only the tables that need it are read.
        let rows = match named.is_some() || advisor::needs_rows(counters) {
            true => sample(session, &counters.table()).await?,
            false => Rows::default(),
        };
        let mut plan = advised_plan(counters, &rows, &growth, &causes, stats.undo.max_bytes);
        let tuning = tunings.iter().find(|t| t.relid == counters.relid);
        plan.tuning = tuning.copied().unwrap_or_default();
        advisor::leave_to_table(&mut plan.advice, plan.tuning);
        let change = advisor::change(&plan.advice);
        if rewrite || !change.is_empty() {
            add_change(&mut plan, change, &rows);
        }
        match (
            named.is_some() || !plan.advice.is_empty(),
            advisor::has_evidence(counters),
        ) {
            (true, _) => report.tables.push(plan),
            (false, true) => report.fine_tables += 1,
            (false, false) => report.quiet_tables += 1,
        }
    }
    Ok(report)
}

fn advised_plan(
    counters: &TableCounters,
    rows: &Rows,
    growth: &[Growth],
    causes: &[Cause],
    cap: Option<u64>,
) -> TablePlan {
    let causes: Vec<&Cause> = causes
        .iter()
        .filter(|c| c.relid == counters.relid)
        .collect();
    let growth = growth.iter().find(|g| g.relid == counters.relid).copied();
    let mut advice: Vec<Advice> =
        advisor::advise(counters, rows, &growth.unwrap_or_default(), &causes);
    advice.extend(advisor::full_update(rows, cap));
    TablePlan {
        table: counters.table(),
        options: advisor::options(counters),
        n_tup_upd: Some(counters.updates()),
        claims: Some(counters.claims),
        has_evidence: Some(advisor::has_evidence(counters)),
        stats_reset: counters.stats_reset.clone(),
        table_bytes: counters.table_bytes,
        advice,
        ..TablePlan::default()
    }
}

fn add_change(plan: &mut TablePlan, change: Change, rows: &Rows) {
    plan.new_trans_slots = change.trans_slots;
    plan.new_fillfactor = change.fillfactor;
    plan.statement = change.statement(&plan.table);
    plan.rewrite_statement = Some(
        Request {
            table: plan.table.clone(),
            ..Request::default()
        }
        .statement(),
    );
    plan.table_bytes = Some(rows.table_bytes);
    plan.rewritten_bytes = Some(rows.rewritten_bytes(change.applied_to(plan.options)));
}

/// Reads about 2,000 pages at most.
async fn sample(session: &Session, table: &Table) -> Result<Rows> {
    Ok(Rows::of(&heat::read(session, table, heat::WHOLE, 2).await?))
}

async fn plan_rewrite(
    session: &Session,
    plan: &mut TablePlan,
    wishes: Wishes<'_>,
) -> Result<Request> {
    let change = Change {
        trans_slots: plan.new_trans_slots,
        fillfactor: plan.new_fillfactor,
    };
    let relation = Relation::of_zheap(plan.table.clone());
    let rewrite = rewrite::plan(session, relation, wishes, change).await?;
    plan.set_cost(rewrite.cost);
    plan.rewrite_statement = Some(rewrite.statement);
    Ok(rewrite.request)
}

/// The options of all partitions change together or not at all.
async fn apply(
    database: &mut Database,
    session: &Session,
    report: &TuneReport,
    rewrites: &[Request],
) -> Result<()> {
    let statements: String = (report.tables.iter())
        .filter_map(|plan| plan.statement.as_deref())
        .collect();
    (session.execute(&statements).await).context("nothing was changed")?;
    for request in rewrites {
        let name = &request.table.name;
        (rewrite::run(database, session, request).await)
            .with_context(|| format!("the options are set, but {name} was not rewritten"))?;
    }
    Ok(())
}
