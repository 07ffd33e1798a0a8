//! What the terminal, Markdown and HTML reports all say. None of it is escaped yet.

use std::collections::BTreeSet;

use zheap_output::units::{self, UNKNOWN};

use crate::metric;
use crate::result::{Comparison, Document, Judged, Outcome, Subject, text};
use crate::stats::{Ratio, Verdict};

pub const METHOD: &str = "The sides run in pairs, each going first in turn. A ratio is the second \
    side's figure over the first's: the median of the pairs, with its 95% interval, or under 6 \
    pairs their range. It is a tie if the interval includes 1, or the median is within 2% of 1; \
    but too noisy to tell if that interval reaches beyond 0.8 or 1.25. Where TPS is a tie, \
    the server's processor time for each transaction decides, as \"by CPU\".";

const MAIN_SETTINGS: [&str; 5] = [
    "shared_buffers",
    "max_wal_size",
    "fsync",
    "wal_level",
    "debug_assertions",
];

/// The host and the server, in two or three sentences.
pub fn setting(document: &Document) -> String {
    let (host, server) = (&document.host, &document.server);
    let count = |count: Option<u64>, noun: &str| {
        count.map(|n| format!("{n} {noun}{}", if n == 1 { "" } else { "s" }))
    };
    let nodes = Some(host.numa_nodes.len() as u64).filter(|&n| n > 0);
    let hardware = [
        host.cpu_model.clone(),
        count(host.cores, "core"),
        count(host.threads, "thread"),
        count(nodes, "NUMA node"),
        (host.memory_bytes).map(|bytes| format!("{} of memory", units::bytes(bytes))),
        host.runs_load.then(|| match &document.load_cpus {
            Some(cpus) => format!("with pgbench on CPUs {cpus}"),
            None => "shared with pgbench".to_owned(),
        }),
    ];
    let hardware: Vec<String> = hardware.into_iter().flatten().collect();
    let settings = MAIN_SETTINGS.iter().filter_map(|&name| {
        let value = server.settings.get(name)?;
        (name != "debug_assertions" || value == "on").then(|| format!("{name} = {value}"))
    });
    format!(
        "Profile {}, {}. Host: {}. PostgreSQL {} and zheap {}, with {}.",
        document.profile.name(),
        document.start_time.split('T').next().unwrap_or_default(),
        if hardware.is_empty() {
            "unknown".to_owned()
        } else {
            hardware.join(", ")
        },
        server.version,
        server.zheap_version,
        settings.collect::<Vec<_>>().join(", ")
    )
}

/// A comparison, and what tells it from the document's others.
pub struct Figure<'a> {
    work: String,
    /// Empty for heap and zheap.
    pub sides: String,
    pub comparison: &'a Comparison,
}

impl Figure<'_> {
    pub fn name(&self) -> String {
        let title = self.comparison.metric.title();
        format!("{}: {title}{}", self.work, self.sides)
    }

    /// The name without the metric.
    pub fn label(&self) -> String {
        format!("{}{}", self.work, self.sides)
    }
}

pub fn figures(document: &Document) -> impl Iterator<Item = Figure<'_>> {
    document.results.iter().flat_map(|outcome| {
        let mains: Vec<_> = outcome.comparisons.iter().filter(|c| c.is_main).collect();
        outcome.comparisons.iter().map(move |comparison| Figure {
            work: match mains[..] {
                [only] if only.step == comparison.step => outcome.identity.title(),
                _ => format!("{} {}", outcome.identity.title(), comparison.step),
            },
            sides: match outcome.side_names() {
                ["heap", "zheap"] => String::new(),
                [baseline, candidate] => format!(", {candidate}/{baseline}"),
            },
            comparison,
        })
    })
}

/// Each step's main figure, by verdict, losses first.
pub fn verdicts(document: &Document) -> Vec<(&'static str, Vec<String>)> {
    let kinds = [
        ("Worse", Verdict::Worse),
        ("Tie", Verdict::Tie),
        ("Better", Verdict::Better),
        ("Too noisy to tell", Verdict::TooNoisy),
    ];
    let lists = kinds.into_iter().map(|(title, verdict)| {
        let items = figures(document).filter_map(|figure| {
            let c = figure.comparison;
            let basis = if c.verdict == Some(verdict) {
                ""
            } else {
                " (by CPU)"
            };
            (c.is_main && c.decision() == Some(verdict))
                .then(|| format!("{} {}{basis}", figure.name(), median(c.ratio)))
        });
        (title, items.collect::<Vec<_>>())
    });
    lists.filter(|(_, items)| !items.is_empty()).collect()
}

/// What is missing from the results, and why.
pub fn gaps(document: &Document) -> Vec<String> {
    let skipped = document.skipped.iter();
    let skipped = skipped.map(|s| format!("{} was skipped: it {}.", s.name, s.reason));
    let unfinished = document
        .results
        .iter()
        .filter(|outcome| !outcome.is_finished());
    let unfinished = unfinished.map(|outcome| {
        let (title, planned) = (outcome.identity.title(), outcome.pairs_planned);
        match &outcome.error {
            Some(error) => format!("{title} has no result: {error}."),
            None => format!(
                "{title} is unfinished: {} of {planned} pairs.",
                outcome.pairs()
            ),
        }
    });
    let cpu_time = document.cpu_time_error.iter().map(|error| {
        format!("The server's processor time was not measured, so ties in TPS stand: {error}.")
    });
    skipped.chain(unfinished).chain(cpu_time).collect()
}

/// Outcomes that share a table.
pub struct Group<'a>(pub &'a [Outcome]);

pub struct Row<'a> {
    /// The case, the variant and the step. Empty if they are those of the row above.
    pub what: String,
    pub comparison: &'a Comparison,
}

pub fn groups(document: &Document) -> impl Iterator<Item = Group<'_>> {
    let chunks = document.results.chunk_by(|a, b| {
        a.identity.scenario == b.identity.scenario && a.side_names() == b.side_names()
    });
    chunks
        .filter(|chunk| chunk.iter().any(|o| !o.comparisons.is_empty()))
        .map(Group)
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Outcome {
        &self.0[0]
    }

    /// The description, the parameters of each case, and where the published figures come from.
    pub fn introduction(&self) -> String {
        let mut text = format!("{}.", self.first().description.trim_end_matches('.'));
        for case in self.0.chunk_by(|a, b| a.identity.case == b.identity.case) {
            let name = case[0].identity.case.as_deref();
            text += &format!(
                " {}: {}.",
                name.map_or("With".into(), |n| format!("Case {n}")),
                params(&case[0])
            );
        }
        if let Some(method) = &self.first().published_method {
            text += &format!(" Published figures: {method}");
        }
        text
    }

    pub fn rows(&self, all_metrics: bool) -> Vec<Row<'a>> {
        let mut rows = Vec::new();
        for outcome in self.0 {
            let shown = || {
                outcome
                    .comparisons
                    .iter()
                    .filter(|c| all_metrics || c.is_shown)
            };
            let steps: BTreeSet<&str> = shown().map(|c| c.step.as_str()).collect();
            let mut last_step = None;
            for comparison in shown() {
                let step = comparison.step.as_str();
                let what = match outcome.identity.detail() {
                    _ if last_step.replace(step) == Some(step) => String::new(),
                    detail if detail.is_empty() => step.to_owned(),
                    detail if steps.len() == 1 => detail,
                    detail => format!("{detail}: {step}"),
                };
                rows.push(Row { what, comparison });
            }
        }
        rows
    }

    pub fn titles(&self, rows: &[Row]) -> Vec<&'a str> {
        let [baseline, candidate] = self.first().side_names();
        let mut titles = vec![
            "Step", "Metric", baseline, candidate, "Ratio", "Spread", "Verdict",
        ];
        let has = |test: fn(&Comparison) -> bool| rows.iter().any(|row| test(row.comparison));
        titles.extend(
            match (has(|c| c.published.is_some()), has(|c| c.target.is_some())) {
                (true, true) => Some("Published; target"),
                (true, false) => Some("Published"),
                (false, true) => Some("Target"),
                (false, false) => None,
            },
        );
        titles
    }
}

impl Row<'_> {
    /// The last is empty if there is neither a published figure nor a target.
    pub fn cells(&self) -> [String; 8] {
        let c = self.comparison;
        let references = c.published.iter().cloned().chain(
            c.target
                .iter()
                .map(|judged| target(judged, c.tie_break.is_some())),
        );
        [
            self.what.clone(),
            c.metric.title().to_owned(),
            c.metric.show(c.baseline_median),
            c.metric.show(c.candidate_median),
            median(c.ratio),
            spread(c.ratio),
            verdict(c).to_owned(),
            references.collect::<Vec<_>>().join("; "),
        ]
    }
}

pub fn verdict(comparison: &Comparison) -> &'static str {
    match comparison.tie_break {
        Some(Verdict::Better) => "better by CPU",
        Some(Verdict::Worse) => "worse by CPU",
        _ => comparison.verdict.map_or(UNKNOWN, Verdict::name),
    }
}

pub fn median(ratio: Option<Ratio>) -> String {
    units::or_unknown(ratio, |ratio| metric::ratio(ratio.median))
}

pub fn spread(ratio: Option<Ratio>) -> String {
    units::or_unknown(ratio, |ratio| ratio.spread().map(metric::ratio).join("–"))
}

fn target(Judged { target, is_met }: &Judged, has_tie_break: bool) -> String {
    let is_by_cpu = target.cpu_breaks_tie && has_tie_break;
    let least = target.at_least.map(|least| format!("at least {least}"));
    let most = target.at_most.map(|most| format!("at most {most}"));
    format!(
        "{}{}{}: {}",
        if target.of == Subject::Candidate {
            "own figure "
        } else {
            ""
        },
        least
            .into_iter()
            .chain(most)
            .collect::<Vec<_>>()
            .join(" and "),
        if is_by_cpu { ", by CPU" } else { "" },
        if *is_met { "met" } else { "MISSED" }
    )
}

/// Those that the rows do not name, without the ones that have no effect or merely say how
/// pgbench is driven. The result file has them all.
fn params(outcome: &Outcome) -> String {
    let has_load = outcome.params.contains_key("clients");
    let params = outcome
        .params
        .iter()
        .map(|(name, value)| (name.as_str(), text(value)));
    let telling = params.filter(|(name, value)| match (*name, value.as_str()) {
        ("rate" | "think_time", "0") | ("slots", "default") | ("fillfactor", "100") => false,
        ("sample_rate" | "threads" | "warmup" | "reload", _) | ("protocol", "prepared") => false,
        ("transactions", "1") => has_load,
        _ => !outcome.identity.variant.contains_key(*name),
    });
    let telling = telling.map(|(name, value)| match name {
        "duration" if value.parse::<f64>().is_ok() => format!("{name}={value}s"),
        _ => format!("{name}={value}"),
    });
    telling.collect::<Vec<_>>().join(", ")
}
