//! Heap tables, ranked by what zheap would save.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use zheap_db::survey::Surroundings;
use zheap_output::csv::{Sections, fields};
use zheap_output::grid::{Column, Grid};
use zheap_output::quote;
use zheap_output::text::Text;
use zheap_output::units::{self, bytes, known_bytes, or_unknown};

use super::{Report, count};
use crate::advice::adoption::{Advice, Basis, Hazard, IndexSize, Verdict, hazards_of_database};

/// Text shows so many tables, unless it is given a limit.
const SHOWN: usize = 20;

const COLUMNS: &[Column] = &[
    Column::left("TABLE").cut_to(12),
    Column::left("VERDICT"),
    Column::right("NOW"),
    Column::right("AFTER"),
    Column::right("SAVES"),
    Column::right("BLOAT"),
    Column::right("UPD/S"),
    Column::right("HOT"),
    Column::right("IN PLACE"),
];

pub struct AdviseReport {
    surroundings: Surroundings,
    /// Why `pg_stat_statements` could not be read.
    statements_error: Option<String>,
    tables: Vec<Advice>,
    limit: Option<usize>,
}

impl AdviseReport {
    /// A `limit` of 0 is none.
    pub fn new(
        surroundings: Surroundings,
        statements_error: Option<String>,
        mut tables: Vec<Advice>,
        limit: Option<usize>,
    ) -> Self {
        tables.sort_by(|a, b| {
            let by_saving = b.saved_bytes.cmp(&a.saved_bytes);
            by_saving.then_with(|| a.table.name.cmp(&b.table.name))
        });
        Self {
            surroundings,
            statements_error,
            tables,
            limit,
        }
    }

    fn shown(&self, default: usize) -> &[Advice] {
        match self.limit.unwrap_or(default) {
            0 => &self.tables,
            limit => &self.tables[..limit.min(self.tables.len())],
        }
    }

    fn with(&self, verdict: Verdict) -> impl Iterator<Item = &Advice> {
        self.tables.iter().filter(move |t| t.verdict == verdict)
    }

    fn summary(&self) -> String {
        let verdicts = [Verdict::Move, Verdict::Try, Verdict::Keep, Verdict::Unknown];
        let parts = verdicts.into_iter().filter_map(|verdict| {
            let saved: i64 = self.with(verdict).filter_map(|t| t.saved_bytes).sum();
            match (self.with(verdict).count(), verdict) {
                (0, _) => None,
                (n, Verdict::Unknown) => Some(format!("{n} unknown")),
                (n, Verdict::Keep) => Some(format!("keep {n}")),
                (n, _) => Some(format!("{} {n} to save {}", verdict.name(), signed(saved))),
            }
        });
        let tables = count(self.tables.len(), "heap table");
        let parts = parts.collect::<Vec<_>>().join(", ");
        format!("{}  {tables}: {parts}", self.surroundings.datname)
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = vec![match self.surroundings.is_standby {
            true => "A standby counts no updates: ask the primary for those.".to_owned(),
            false => format!(
                "Updates are those of the last {}.",
                units::age(self.surroundings.counted_seconds)
            ),
        }];
        if let Some(error) = &self.statements_error
            && (self.tables.iter()).any(|t| t.in_place_basis == Some(Basis::Hot))
        {
            notes.push(format!(
                "pg_stat_statements would tell which columns they set, but {error}."
            ));
        }
        notes
    }
}

impl Serialize for AdviseReport {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.shown(0).serialize(serializer)
    }
}

impl Report for AdviseReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        if self.tables.is_empty() {
            text.line(format!("{} has no heap table.", self.surroundings.datname));
            return text;
        }
        let shown = self.shown(SHOWN);
        text.heading(self.summary());
        let mut grid = Grid::new(COLUMNS);
        shown.iter().for_each(|advice| grid.push(cells(advice)));
        text.section(grid.lines_within(width));
        if shown.len() < self.tables.len() {
            let more = self.tables.len() - shown.len();
            text.line(format!("({more} more; --limit 0 shows all)"));
        }

        let shared = hazards_of_database(&self.surroundings);
        for advice in shown {
            text.blank();
            details(&mut text, advice, &shared, width);
        }
        text.blank();
        for hazard in &shared {
            text.paragraph("HAZARD: ", &hazard.msg, width);
        }
        text.paragraph("", &self.notes().join(" "), width);
        for (verdict, command, flags) in [
            (Verdict::Move, "migrate", "--to zheap --dry-run"),
            (Verdict::Try, "advise", "--trial SCRIPT"),
        ] {
            if let Some(first) = self.with(verdict).next() {
                let name = quote::word(&first.table.name);
                text.line(format!("next: zheapctl {command} {name} {flags}"));
            }
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let mut sections = Sections::default()
            .columns_of(&Advice::default())?
            .columns_of(&IndexSize::default())?
            .columns_of(&Hazard::default())?;
        for advice in self.shown(0) {
            sections = sections.one("table", advice)?;
            let indexes = advice.indexes.iter().map(|i| ("index", fields(i)));
            let reasons =
                (advice.reasons.iter()).map(|msg| ("reason", fields(&json!({"msg": msg}))));
            let hazards = advice.hazards.iter().map(|h| ("hazard", fields(h)));
            for (section, own) in indexes.chain(reasons).chain(hazards) {
                let mut record = fields(&advice.table)?;
                record.extend(own?);
                sections = sections.one(section, &record)?;
            }
        }
        sections.finish()
    }
}

fn cells(advice: &Advice) -> [String; 9] {
    let share = |percent: Option<f64>| or_unknown(percent, |percent| format!("{percent:.0}%"));
    let is_least = advice.in_place_basis == Some(Basis::Hot) && advice.in_place_percent.is_some();
    [
        advice.table.short_name().to_owned(),
        advice.verdict.name().to_owned(),
        known_bytes(advice.total_bytes),
        known_bytes(advice.estimated_total_bytes),
        or_unknown(advice.saved_bytes, signed),
        share(advice.bloat_percent),
        or_unknown(advice.updates_per_sec, units::rate),
        share(advice.hot_percent),
        format!(
            "{}{}",
            if is_least { ">=" } else { "" },
            share(advice.in_place_percent)
        ),
    ]
}

fn details(text: &mut Text, advice: &Advice, shared: &[Hazard], width: usize) {
    text.heading(format!("{}  {}", advice.table.name, advice.verdict.name()));
    let parts = [
        ("table", advice.table_bytes, advice.estimated_table_bytes),
        ("TOAST", advice.toast_bytes, advice.estimated_toast_bytes),
        ("indexes", advice.index_bytes, advice.estimated_index_bytes),
    ];
    let sizes = parts.into_iter().filter_map(|(part, now, after)| {
        let now = now.filter(|&now| now > 0 || part == "table")?;
        let after = after.map(|after| format!(" to {}", bytes(after)));
        Some(format!(
            "{part} {}{}",
            bytes(now),
            after.unwrap_or_default()
        ))
    });
    let sizes = sizes.collect::<Vec<_>>().join(", ");
    if !sizes.is_empty() {
        text.paragraph("  size    ", &sizes, width);
    }
    text.paragraph("  why     ", &advice.reasons.join(" "), width);
    for hazard in advice.hazards.iter().filter(|h| !shared.contains(h)) {
        text.paragraph("  hazard  ", &hazard.msg, width);
    }
}

fn signed(count: i64) -> String {
    let sign = if count < 0 { "-" } else { "" };
    format!("{sign}{}", bytes(count.unsigned_abs()))
}
