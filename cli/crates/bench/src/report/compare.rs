//! `zheapctl bench compare`. It compares ratios, which mean the same on another day or host.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;
use zheap_output::Format;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::{self as output, json, text::Text, units};

use super::content::{median, spread};
use crate::metric::{self, Metric};
use crate::result::{Document, Outcome, text};
use crate::stats::{Ratio, Verdict};

const COLUMNS: &[Column] = &[
    Column::left("SCENARIO"),
    Column::left("METRIC"),
    Column::right("OLD"),
    Column::right("SPREAD"),
    Column::right("NEW"),
    Column::right("SPREAD"),
    Column::right("NEW/OLD"),
    Column::left("VERDICT"),
];

#[derive(Default, Serialize)]
struct Change {
    name: String,
    step: String,
    metric: Option<Metric>,
    old_ratio: f64,
    new_ratio: f64,
    change: Option<f64>,
    verdict: Option<Verdict>,
    #[serde(skip)]
    ratios: [Option<Ratio>; 2],
}

#[derive(Default, Serialize)]
struct Note {
    note: String,
}

#[derive(Default, Serialize)]
struct Changes {
    changes: Vec<Change>,
    notes: Vec<Note>,
}

pub fn render(old: &Document, new: &Document, format: Format, all_metrics: bool) -> Result<String> {
    let found = changes(old, new, all_metrics || format != Format::Text);
    ensure!(
        !found.changes.is_empty(),
        "the two files have no measured scenario in common"
    );
    match format {
        Format::Json => json::document(&found),
        Format::Csv => (Sections::default().many("change", &found.changes)?)
            .many("note", &found.notes)?
            .finish(),
        Format::Text => Ok(table(found)),
    }
}

fn changes(old: &Document, new: &Document, all_metrics: bool) -> Changes {
    let mut changes = Vec::new();
    let mut notes = Vec::new();
    for after in measured(new) {
        let name = after.identity.title();
        let Some(before) = counterpart(after, old) else {
            notes.push(format!("Only the new file has {name}."));
            continue;
        };
        if before.fingerprint != after.fingerprint {
            notes.push(format!("{name} differs in {}.", difference(before, after)));
        }
        for later in after
            .comparisons
            .iter()
            .filter(|c| all_metrics || c.is_shown)
        {
            let mut all = before.comparisons.iter();
            let earlier = all.find(|c| c.step == later.step && c.metric == later.metric);
            if let (Some(old), Some(new)) = (earlier.and_then(|c| c.ratio), later.ratio) {
                changes.push(Change {
                    name: name.clone(),
                    step: later.step.clone(),
                    metric: Some(later.metric),
                    old_ratio: old.median,
                    new_ratio: new.median,
                    change: (old.median > 0.0).then(|| new.median / old.median),
                    verdict: Some(new.verdict_since(&old, later.metric.higher_is_better())),
                    ratios: [Some(old), Some(new)],
                });
            }
        }
    }
    let gone = measured(old).filter(|outcome| counterpart(outcome, new).is_none());
    notes.extend(gone.map(|o| format!("Only the old file has {}.", o.identity.title())));

    let hardware = |d: &Document| {
        (
            d.host.cpu_model.clone(),
            d.host.threads,
            d.host.memory_bytes,
        )
    };
    if hardware(old) != hardware(new) {
        notes.push("The hosts differ.".to_owned());
    }
    let (before, after) = (&old.server, &new.server);
    if before.version != after.version {
        notes.push(format!(
            "PostgreSQL was {}, and is {}.",
            before.version, after.version
        ));
    } else if before.settings != after.settings {
        notes.push("The servers' settings differ.".to_owned());
    }
    Changes {
        changes,
        notes: notes.into_iter().map(|note| Note { note }).collect(),
    }
}

fn measured(document: &Document) -> impl Iterator<Item = &Outcome> {
    (document.results.iter()).filter(|outcome| !outcome.comparisons.is_empty())
}

fn counterpart<'a>(outcome: &Outcome, other: &'a Document) -> Option<&'a Outcome> {
    measured(other)
        .find(|o| o.identity == outcome.identity && o.side_names() == outcome.side_names())
}

fn difference(old: &Outcome, new: &Outcome) -> String {
    let names: BTreeSet<&String> = old.params.keys().chain(new.params.keys()).collect();
    let changed = names.into_iter().filter_map(|name| {
        let [old, new] = [old, new].map(|o| units::or_unknown(o.params.get(name), text));
        (old != new).then(|| format!("{name} ({old}, then {new})"))
    });
    match changed.collect::<Vec<_>>().join(", ") {
        list if list.is_empty() => "its steps or settings".to_owned(),
        list => list,
    }
}

fn table(found: Changes) -> String {
    let mut grid = Grid::new(COLUMNS);
    let mut last = String::new();
    for change in found.changes {
        let what = format!("{}: {}", change.name, change.step);
        let is_repeated = std::mem::replace(&mut last, what.clone()) == what;
        let [old, new] = change.ratios;
        grid.push([
            if is_repeated { String::new() } else { what },
            change.metric.map_or("", Metric::title).to_owned(),
            median(old),
            spread(old),
            median(new),
            spread(new),
            units::or_unknown(change.change, metric::ratio),
            change.verdict.map_or("", Verdict::name).to_owned(),
        ]);
    }
    let mut text = Text::default();
    text.section(grid.lines());
    text.blank();
    text.line(
        "OLD and NEW are each file's ratio of its two sides. Spreads that overlap show no change.",
    );
    for Note { note } in found.notes {
        text.line(note);
    }
    text.render(output::use_color())
}
