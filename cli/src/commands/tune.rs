//! `zheapctl tune`.

use anyhow::{Context, Result, ensure};

use super::console::{approve, conclude, show};
use crate::advice::cap;
use crate::advice::size::Rows;
use crate::advice::tune::{self as advisor, Advice};
use crate::args::{Format, Tune};
use crate::db::stats::{self, TableCounters};
use crate::db::table::{self, Table};
use crate::db::tune::{self, Cause, Change};
use crate::db::{Database, Session, heat, history};
use crate::report::tune::{TablePlan, TuneReport};

pub async fn run(mut database: Database, args: &Tune, format: Format) -> Result<()> {
    let session = database.open_zheap().await?;
    let named = match &args.table {
        Some(name) => Some(table::find_with_partitions(&session, name).await?),
        None => None,
    };
    if args.apply {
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
    (report.applying, report.rewrite) = (args.apply, args.rewrite);

    let has_work = args.rewrite || report.tables.iter().any(|plan| plan.statement.is_some());
    if !args.apply || !has_work {
        return show(&report, format);
    }
    approve(&report, "Run it?", args.yes, format)?;
    apply(&session, &report).await?;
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
    let mut report = TuneReport::default();
    match &named {
        Some(named) => (stats.tables).retain(|t| named.iter().any(|named| named.relid == t.relid)),
        None => {
            let history = history::read(session, history::DAY).await?;
            report
                .cap
                .extend(cap::advise(&history, stats.undo.max_bytes));
        }
    }
    stats.tables.sort_by(|a, b| a.name.cmp(&b.name));

    for counters in &stats.tables {
        // Of a whole database, only the tables that need it are read.
        let rows = match named.is_some() || advisor::needs_rows(counters) {
            true => sample(session, &counters.table()).await?,
            false => Rows::default(),
        };
        let mut plan = advised_plan(counters, &rows, &causes, stats.undo.max_bytes);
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
    causes: &[Cause],
    cap: Option<u64>,
) -> TablePlan {
    let causes: Vec<&Cause> = causes
        .iter()
        .filter(|c| c.relid == counters.relid)
        .collect();
    let mut advice: Vec<Advice> = advisor::advise(counters, rows, &causes);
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
    plan.rewrite_statement = Some(tune::rewrite_statement(&plan.table));
    plan.table_bytes = Some(rows.table_bytes);
    plan.rewritten_bytes = Some(rows.rewritten_bytes(change.applied_to(plan.options)));
}

/// Reads about 2,000 pages at most.
async fn sample(session: &Session, table: &Table) -> Result<Rows> {
    Ok(Rows::of(&heat::read(session, table, heat::WHOLE, 2).await?))
}

/// The options of all partitions change together or not at all.
async fn apply(session: &Session, report: &TuneReport) -> Result<()> {
    let plans = || report.tables.iter();
    let statements: String = plans()
        .filter_map(|plan| plan.statement.as_deref())
        .collect();
    (session.execute(&statements).await).context("nothing was changed")?;
    for plan in plans().filter(|_| report.rewrite) {
        let name = &plan.table.name;
        (session
            .execute_alone(&tune::rewrite_statement(&plan.table))
            .await)
            .with_context(|| format!("the options are set, but {name} was not rewritten"))?;
    }
    Ok(())
}
