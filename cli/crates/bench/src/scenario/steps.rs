//! Checks the steps of a case, and fills in their parameters.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use toml::Spanned;

use super::file::{self, Action, Case, Source};
use super::params::Params;
use super::plan::{CLEANUP, Script, Step, Work};
use super::resolve::sql;
use crate::metric::Metric;
use crate::result::{Subject, Target, text};

pub fn validate(source: Source, case: &Spanned<Case>) -> Result<()> {
    let mut names = BTreeSet::new();
    let mut has_full_backup = false;
    for written in &case.get_ref().step {
        let error = |cause: &str| Err(source.error(written.span(), cause));
        let step = written.get_ref();
        match step.name.as_deref() {
            Some(CLEANUP) => return error("the name \"cleanup\" is taken by zheapctl's own step"),
            Some(name) if !names.insert(name) => return error("an earlier step has this name"),
            None if step.show.is_some() || step.published.len() + step.targets.len() > 0 => {
                return error("a step needs a name to be measured");
            }
            _ => {}
        }
        has_full_backup |= step.action == Some(Action::FullBackup);
        if step.action == Some(Action::IncrementalBackup) && !has_full_backup {
            return error("an incremental-backup needs a full-backup before it");
        }
        if step.hold_snapshot.is_some() && !step.is_load() {
            return error("hold_snapshot needs pgbench or builtin");
        }
    }
    if names.is_empty() {
        return Err(source.error(case.span(), "no step has a name, so none would be measured"));
    }
    Ok(())
}

/// A load `is_paced` if it has a rate.
pub fn resolve(
    source: Source,
    written: &Spanned<file::Step>,
    params: &Params,
    is_paced: bool,
) -> Result<Step> {
    let step = written.get_ref();
    let mut works = works(source, step, params)?;
    let (Some(work), None) = (works.pop(), works.pop()) else {
        let cause = "a step needs exactly one of sql, pgbench, builtin, copy and action";
        return Err(source.error(written.span(), cause));
    };

    let mut published = BTreeMap::new();
    for entry in &step.published {
        let mut applies = true;
        for (name, wanted) in &entry.get_ref().when {
            let missing = || source.error(entry.span(), params.missing(name));
            applies &= params.text(name).ok_or_else(missing)? == text(wanted);
        }
        if applies {
            published.insert(entry.get_ref().metric, entry.get_ref().figure.clone());
        }
    }

    let mut targets = BTreeMap::new();
    for entry in &step.targets {
        let &file::Target {
            metric,
            of,
            at_least,
            at_most,
            cpu_breaks_tie,
        } = entry.get_ref();
        let bounds: Vec<f64> = at_least.into_iter().chain(at_most).collect();
        if bounds.is_empty() || !bounds.iter().all(|bound| bound.is_finite()) {
            let cause = "a target needs a number in at_least or at_most";
            return Err(source.error(entry.span(), cause));
        }
        if cpu_breaks_tie && (metric, of) != (Metric::Tps, Subject::Ratio) {
            let cause = "cpu_breaks_tie is only for a target on the ratio of tps";
            return Err(source.error(entry.span(), cause));
        }
        let target = Target {
            of,
            at_least,
            at_most,
            cpu_breaks_tie,
        };
        if targets.insert(metric, target).is_some() {
            return Err(source.error(entry.span(), "this metric already has a target"));
        }
    }

    let mut chosen = step
        .show
        .as_deref()
        .unwrap_or(usual_metrics(&work))
        .to_vec();
    if is_paced && step.is_load() {
        // Both sides then have the TPS that was asked for, and differ in how long clients wait.
        let is_fixed =
            |metric: &Metric| matches!(metric, Metric::Tps | Metric::TpsKept | Metric::Seconds);
        if chosen.first().is_some_and(is_fixed) {
            chosen.splice(..0, [Metric::LatencyP50Ms, Metric::LatencyP99Ms]);
        }
        published.retain(|metric, _| !is_fixed(metric));
    }
    let mut show = Vec::new();
    for metric in chosen.iter().chain(published.keys()).chain(targets.keys()) {
        if !show.contains(metric) {
            show.push(*metric);
        }
    }
    // It may decide the verdict on TPS.
    if let Some(tps) = show.iter().position(|&metric| metric == Metric::Tps)
        && !show.contains(&Metric::CpuSecondsPerTransaction)
    {
        show.insert(tps + 1, Metric::CpuSecondsPerTransaction);
    }
    Ok(Step {
        name: step.name.clone(),
        work,
        place: source.place(written.span()),
        show,
        published,
        targets,
    })
}

/// Every kind of work that the step names.
fn works(source: Source, step: &file::Step, params: &Params) -> Result<Vec<Work>> {
    let hold_snapshot = match &step.hold_snapshot {
        Some(share) if !(0.0..=1.0).contains(share.get_ref()) => {
            let cause = "hold_snapshot is a share of the run, from 0 to 1";
            return Err(source.error(share.span(), cause));
        }
        share => share.as_ref().map_or(0.0, |share| *share.get_ref()),
    };
    let load = |script| Work::Load {
        script,
        hold_snapshot,
    };

    let mut works: Vec<Work> = step.action.map(Work::Action).into_iter().collect();
    works.extend(step.builtin.map(Script::Builtin).map(load));
    if let Some(script) = &step.pgbench {
        let script = sql(source, script, script.get_ref(), params)?;
        works.push(load(Script::Text(script.text)));
    }
    if let Some(list) = &step.sql {
        let texts = (list.get_ref().0.iter()).map(|text| Ok(sql(source, list, text, params)?.text));
        works.push(Work::Sql(texts.collect::<Result<_>>()?));
    }
    if let Some(copy) = &step.copy {
        works.push(Work::Copy {
            into: sql(source, copy, &copy.get_ref().into, params)?.text,
            rows: sql(source, copy, &copy.get_ref().rows, params)?.text,
        });
    }
    Ok(works)
}

fn usual_metrics(work: &Work) -> &'static [Metric] {
    use Metric::*;
    match work {
        Work::Load { .. } => &[Tps, LatencyP99Ms, WalBytesPerTransaction, UndoPeakBytes],
        Work::Sql(_) | Work::Copy { .. } => &[Seconds, WalBytes, TableBytes, UndoPeakBytes],
        Work::Action(Action::FullBackup | Action::IncrementalBackup) => &[Seconds, BackupBytes],
        Work::Action(_) => &[Seconds],
    }
}
