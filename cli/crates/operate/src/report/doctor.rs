//! The host's nodes, and each check of it.

use anyhow::Result;
use serde::Serialize;
use zheap_output::csv::Sections;
use zheap_output::grid::{Column, Grid};
use zheap_output::text::Text;
use zheap_output::units::{UNKNOWN, known_bytes};

use super::{Report, count};
use crate::advice::doctor::{Check, Facts, Placement, Verdict};

const NODE_COLUMNS: &[Column] = &[
    Column::right("NODE"),
    Column::left("CPUS").cut_to(8),
    Column::right("MEMORY"),
    Column::right("HUGE PAGES"),
    Column::right("FREE"),
    Column::right("SHARED MEMORY"),
    Column::right("PROCESSES"),
];

#[derive(Serialize)]
pub struct DoctorReport {
    pub hostname: Option<String>,
    /// The gravest result, with a note counting as `ok`.
    pub state: Verdict,
    pub unit: Option<String>,
    /// Whether the nodes' `shared_bytes` are all that was touched, or a lower bound.
    pub is_exact: Option<bool>,
    pub nodes: Vec<NodeUse>,
    pub checks: Vec<Check>,
}

#[derive(Default, Serialize)]
pub struct NodeUse {
    node: u32,
    cpus: String,
    memory_bytes: Option<u64>,
    huge_pages: u64,
    free_huge_pages: u64,
    shared_bytes: Option<u64>,
    /// The server's that last ran here.
    processes: usize,
}

impl DoctorReport {
    pub fn new(facts: Option<&Facts>, checks: Vec<Check>) -> Self {
        let results = checks.iter().map(|check| check.result);
        let placement = facts.and_then(|facts| Placement::of(&facts.host));
        Self {
            hostname: facts.and_then(|facts| facts.host.name()).map(str::to_owned),
            state: results
                .filter(|result| *result != Verdict::Note)
                .max()
                .unwrap_or_default(),
            unit: facts
                .and_then(|facts| facts.service.unit())
                .map(|unit| unit.name.clone()),
            is_exact: placement.as_ref().map(Placement::is_exact),
            nodes: facts
                .map(|facts| nodes(facts, placement.as_ref()))
                .unwrap_or_default(),
            checks,
        }
    }

    fn grid(&self) -> Grid {
        let bound = if self.is_exact == Some(false) {
            ">="
        } else {
            ""
        };
        let mut grid = Grid::new(NODE_COLUMNS);
        for node in &self.nodes {
            grid.push([
                node.node.to_string(),
                if node.cpus.is_empty() {
                    UNKNOWN
                } else {
                    &node.cpus
                }
                .to_owned(),
                known_bytes(node.memory_bytes),
                node.huge_pages.to_string(),
                node.free_huge_pages.to_string(),
                format!("{bound}{}", known_bytes(node.shared_bytes)),
                node.processes.to_string(),
            ]);
        }
        grid
    }
}

fn nodes(Facts { host, .. }: &Facts, placement: Option<&Placement>) -> Vec<NodeUse> {
    let nodes = host.nodes.iter().map(|node| NodeUse {
        node: node.id,
        cpus: node.cpus.to_string(),
        memory_bytes: node.memory_bytes,
        huge_pages: host.pools.of(node.id).pages,
        free_huge_pages: host.pools.of(node.id).free,
        shared_bytes: placement.map(|placement| placement.on(node.id) * placement.page_bytes),
        processes: host
            .processes
            .iter()
            .filter(|p| node.cpus.contains(&p.last_cpu))
            .count(),
    });
    nodes.collect()
}

fn label(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Ok => "OK",
        Verdict::Note => "NOTE",
        Verdict::Unchecked => "UNCHECKED",
        Verdict::Mismatch => "MISMATCH",
    }
}

impl Report for DoctorReport {
    fn text(&self, width: usize) -> Text {
        let mut text = Text::default();
        let state = label(self.state);
        match &self.hostname {
            Some(name) => text.heading(format!(
                "{name}  {}  {state}",
                count(self.nodes.len(), "node")
            )),
            None => text.heading(state),
        }
        if !self.nodes.is_empty() {
            text.section(self.grid().lines_within(width));
        }
        text.blank();
        let (passed, mut others): (Vec<&Check>, Vec<&Check>) = self
            .checks
            .iter()
            .partition(|check| check.result == Verdict::Ok);
        for check in passed {
            text.paragraph(&format!("OK  {:24}", check.check), &check.found, width);
        }
        // The gravest come last, next to the prompt.
        others.sort_by_key(|check| check.result);
        for check in others {
            let database = check
                .datname
                .as_ref()
                .map(|name| format!(" in database {name}"));
            let (label, database) = (label(check.result), database.unwrap_or_default());
            text.blank();
            text.heading(format!("{label}  {}{database}", check.check));
            text.paragraph("  expected  ", &check.expected, width);
            text.paragraph("  found     ", &check.found, width);
            text.paragraph(
                "  cure      ",
                check.cure.as_deref().unwrap_or_default(),
                width,
            );
        }
        text
    }

    fn csv(&self) -> Result<String> {
        Sections::default()
            .one("doctor", self)?
            .many("node", &self.nodes)?
            .many("check", &self.checks)?
            .finish()
    }
}
