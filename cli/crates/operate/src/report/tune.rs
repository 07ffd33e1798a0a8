//! Advice on tables, and the change of their options.

use anyhow::Result;
use serde::Serialize;
use zheap_db::table::Table;
use zheap_db::tune::{Options, Tuning};
use zheap_output::csv::{Sections, fields};
use zheap_output::text::Text;
use zheap_output::{quote, units};

use super::{Report, count};
use crate::advice::cap::CapAdvice;
use crate::advice::health::MIN_EVENTS;
use crate::advice::rewrite::Cost;
use crate::advice::tune::Advice;

#[derive(Default, Serialize)]
pub struct TuneReport {
    pub tables: Vec<TablePlan>,
    /// Of a whole database, only the tables with advice are listed. These count the others.
    pub fine_tables: usize,
    pub quiet_tables: usize,
    /// At most one.
    pub cap: Vec<CapAdvice>,
    pub rewrite: bool,
    pub applied: bool,
    /// Whether the statements are about to run.
    #[serde(skip)]
    pub applying: bool,
}

#[derive(Default, Serialize)]
pub struct TablePlan {
    #[serde(flatten)]
    pub table: Table,
    #[serde(flatten)]
    pub options: Options,
    /// `None` if the options were given, not advised.
    pub n_tup_upd: Option<u64>,
    pub claims: Option<u64>,
    pub has_evidence: Option<bool>,
    pub stats_reset: Option<String>,
    pub advice: Vec<Advice>,
    pub new_trans_slots: Option<u32>,
    pub new_fillfactor: Option<u32>,
    pub statement: Option<String>,
    pub rewrite_statement: Option<String>,
    pub table_bytes: Option<u64>,
    /// The estimate of its size if it were rewritten now, with the new options.
    pub rewritten_bytes: Option<u64>,
    /// These three are `None` without `--rewrite`.
    pub online: Option<bool>,
    pub disk_bytes: Option<u64>,
    pub wal_bytes: Option<u64>,
    #[serde(flatten)]
    pub tuning: Tuning,
}

impl TablePlan {
    pub fn set_cost(&mut self, cost: Cost) {
        self.online = Some(cost.online);
        (self.disk_bytes, self.wal_bytes) = (Some(cost.disk_bytes), Some(cost.wal_bytes));
    }

    fn cost(&self) -> Option<Cost> {
        Some(Cost {
            online: self.online?,
            disk_bytes: self.disk_bytes?,
            wal_bytes: self.wal_bytes?,
        })
    }
}

impl TuneReport {
    fn table(&self, text: &mut Text, plan: &TablePlan, width: usize) {
        let Options {
            trans_slots,
            fillfactor,
            dense,
        } = plan.options;
        let dense = if dense { "  dense" } else { "" };
        let name = &plan.table.name;
        text.heading(format!(
            "{name}  trans_slots {trans_slots}  fillfactor {fillfactor}{dense}"
        ));
        if let (Some(updates), Some(claims)) = (plan.n_tup_upd, plan.claims) {
            let since = plan.stats_reset.as_deref();
            let since = since.map_or("its counters began".to_owned(), units::minute);
            let (updates, claims) = (count(updates, "update"), count(claims, "slot claim"));
            text.line(format!("{updates} and {claims} since {since}"));
        }
        let chosen = [
            (plan.tuning.tuned_slots).map(|slots| count(slots, "slot")),
            (plan.tuning.tuned_room_bytes).map(|room| format!("{room} bytes of room")),
        ];
        let chosen: Vec<String> = chosen.into_iter().flatten().collect();
        if !chosen.is_empty() {
            let chosen = chosen.join(" and ");
            text.line(format!("It tunes itself: new pages get {chosen}."));
        }
        match plan.has_evidence {
            Some(false) => text.line(format!("Too little evidence: under {MIN_EVENTS} changes.")),
            Some(true) if plan.advice.is_empty() => text.line("Its options suit this load."),
            _ => {}
        }
        for advice in &plan.advice {
            text.blank();
            text.paragraph("", &advice.action, width);
            text.paragraph("  evidence  ", &advice.evidence, width);
            for (label, prose) in [
                ("  gain      ", &advice.gain),
                ("  price     ", &advice.price),
            ] {
                prose.iter().for_each(|p| text.paragraph(label, p, width));
            }
        }
        self.statements(text, plan, width);
    }

    fn statements(&self, text: &mut Text, plan: &TablePlan, width: usize) {
        if let Some(statement) = &plan.statement {
            text.blank();
            text.line(format!("  {statement}"));
            text.blank();
            let slots = "The slots apply to new pages, and to those that become empty. ";
            let fill = "The fillfactor applies to inserts from now on; full pages gain no room. ";
            let effects = [
                plan.new_trans_slots.and(Some(slots)),
                plan.new_fillfactor.and(Some(fill)),
            ];
            let effects: String = effects.into_iter().flatten().collect();
            text.paragraph("", effects.trim_end(), width);
        }
        let Some(rewrite) = &plan.rewrite_statement else {
            return;
        };
        let offer = format!(
            "{} every page the options: about {}, where the table now has {}. {}",
            if self.rewrite {
                "The rewrite gives"
            } else {
                "A rewrite would give"
            },
            units::known_bytes(plan.rewritten_bytes),
            units::known_bytes(plan.table_bytes),
            match plan.cost() {
                Some(cost) => Cost::describe(&[cost]),
                None => "It needs room for a second copy, and can fail old snapshots.".to_owned(),
            },
        );
        text.paragraph("", &offer, width);
        text.blank();
        if self.rewrite {
            text.line(format!("  {rewrite}"));
        } else if self.applying {
            text.line(format!("Add --rewrite for that, or later run: {rewrite}"));
        } else {
            let options = [
                ("slots", plan.new_trans_slots),
                ("fillfactor", plan.new_fillfactor),
            ];
            let options = options.map(|(name, value)| value.map(|n| format!(" --{name} {n}")));
            let options: String = options.into_iter().flatten().collect();
            let table = quote::word(&plan.table.name);
            text.line(format!(
                "  zheapctl tune {table}{options} --apply [--rewrite]"
            ));
        }
    }
}

fn cap(text: &mut Text, cap: &CapAdvice, width: usize) {
    let advised = units::bytes(cap.advised_max_bytes);
    let price = format!("Up to {advised} of disk for each database.");
    text.paragraph("", &cap.action, width);
    text.paragraph("  evidence  ", &cap.evidence, width);
    text.paragraph("  gain      ", cap.gain, width);
    text.paragraph("  price     ", &price, width);
}

impl Report for TuneReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let separate = |text: &mut Text| {
            if !text.lines.is_empty() {
                text.blank();
            }
        };
        for plan in &self.tables {
            separate(&mut text);
            self.table(&mut text, plan, width);
        }
        for advice in &self.cap {
            separate(&mut text);
            cap(&mut text, advice, width);
        }
        if self.fine_tables + self.quiet_tables > 0 || self.tables.is_empty() {
            separate(&mut text);
            let (fine, quiet) = (count(self.fine_tables, "table"), self.quiet_tables);
            text.line(format!(
                "No advice for {fine} with suitable options, and {quiet} with too little evidence."
            ));
        }
        text
    }

    fn csv(&self) -> Result<String> {
        let mut sections = Sections::default()
            .one("tune", self)?
            .columns_of(&TablePlan::default())?
            .columns_of(&Advice::default())?
            .many("cap", &self.cap)?;
        for plan in &self.tables {
            sections = sections.one("table", plan)?;
            for advice in &plan.advice {
                let mut record = fields(&plan.table)?;
                record.extend(fields(advice)?);
                sections = sections.one("advice", &record)?;
            }
        }
        sections.finish()
    }
}
