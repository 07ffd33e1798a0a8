//! A discard of undo: what it would do, and what it did.

use anyhow::Result;
use serde::Serialize;
use zheap_db::holder::Holder;
use zheap_db::stats::Stats;
use zheap_output::csv::Sections;
use zheap_output::text::Text;
use zheap_output::units::{bytes, known_bytes};

use super::Report;
use super::lists::HOLDERS;
use crate::advice;

#[derive(Serialize)]
pub struct DiscardReport {
    datname: String,
    force: bool,
    keep_bytes: Option<u64>,
    /// The forecast.
    freeable_bytes: u64,
    /// `None` until it is done.
    freed_bytes: Option<u64>,
    /// Before the discard, or after it once it is done.
    retained_bytes: Option<u64>,
    held_bytes: Option<u64>,
    /// Who could get "snapshot too old".
    victims: Vec<Holder>,
    /// Their queries could too, and are not known here.
    standbys_without_feedback: u64,
    /// Who keeps a rollback from finishing, once it is done.
    blocked_by: Option<String>,
}

impl DiscardReport {
    /// A forced discard has a `keep_bytes`.
    pub fn plan(stats: &Stats, keep_bytes: Option<u64>) -> Self {
        let keep = keep_bytes.unwrap_or(u64::MAX);
        let forecast = advice::discard::forecast(stats, keep);
        Self {
            datname: stats.undo.datname.clone(),
            force: keep_bytes.is_some(),
            keep_bytes,
            freeable_bytes: forecast.freeable_bytes,
            freed_bytes: None,
            retained_bytes: stats.undo.retained_bytes,
            held_bytes: stats.undo.held_bytes,
            victims: forecast.victims,
            standbys_without_feedback: stats.standbys_without_feedback,
            blocked_by: None,
        }
    }

    pub fn done(&mut self, freed_bytes: u64, after: &Stats) {
        self.freed_bytes = Some(freed_bytes);
        self.retained_bytes = after.undo.retained_bytes;
        self.held_bytes = after.undo.held_bytes;
        self.blocked_by = after.blockers.first().map(advice::wording::blocker);
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked_by.is_some()
    }

    pub fn outcome(&self) -> String {
        let (freed, left) = (
            known_bytes(self.freed_bytes),
            known_bytes(self.retained_bytes),
        );
        let outcome = format!("Freed {freed} of undo; {left} is left.");
        if let Some(blocker) = &self.blocked_by {
            return format!(
                "{outcome} A rollback is blocked: {blocker}. See zheapctl undo holders."
            );
        }
        match self.held_bytes {
            Some(held @ 1..) if !self.force => format!(
                "{outcome} Snapshots need {}: see zheapctl undo holders.",
                bytes(held)
            ),
            _ => outcome,
        }
    }
}

impl Report for DiscardReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let plan = format!(
            "A forced discard would free about {} of the {} of undo in {}.",
            bytes(self.freeable_bytes),
            known_bytes(self.retained_bytes),
            self.datname
        );
        text.paragraph("", &plan, width);
        if self.victims.is_empty() {
            text.line("No snapshot that is open here now would lose a version.");
        } else {
            let warning = "These would get \"snapshot too old\" when they need a lost version:";
            text.paragraph("", warning, width);
            text.section(HOLDERS.lines(&self.victims, width));
        }
        if self.standbys_without_feedback > 0 {
            let unseen = "A standby sends no feedback, so its queries are not known here. \
                          They may fail.";
            text.paragraph("", unseen, width);
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let sections = Sections::default().one("discard", self)?;
        sections.many("victim", &self.victims)?.finish()
    }
}
