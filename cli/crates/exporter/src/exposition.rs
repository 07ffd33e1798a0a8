//! Turns what a scrape read into Prometheus's text format.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use prometheus::TextEncoder;
use prometheus::proto::{self, Counter, Gauge, LabelPair, MetricFamily, MetricType};

use super::metrics::{self, Group, INDEX_MOVES, Metric, TABLES, counter, gauge};
use super::purge;
use super::source::{Row, TableKey, Tables};

#[derive(Default)]
pub struct Scrape {
    /// `None` if the server did not answer.
    pub in_recovery: Option<bool>,
    /// Those that have the extension, and those that could not be asked.
    pub databases: BTreeMap<String, Reading>,
    pub duration: Duration,
    pub sample_errors: u64,
}

#[derive(Default)]
pub struct Reading {
    /// The rows of each group of `metrics::DATABASE`.
    pub undo: Vec<Vec<Row>>,
    /// They are read last, so `None` means that the reading is incomplete.
    pub tables: Option<Tables>,
}

impl Scrape {
    /// Keeps the `limit` most written tables of all databases together.
    pub fn limit_tables(&mut self, limit: usize) {
        let mut lists: Vec<&mut Vec<Row<TableKey>>> = (self.databases.values_mut())
            .filter_map(|reading| Some(&mut reading.tables.as_mut()?.rows))
            .collect();
        let mut ranks = Vec::new();
        let rank = |list: usize, &Row(_, _, TableKey(relid, claims, _)): &Row<TableKey>| {
            (Reverse(claims), relid, list)
        };
        for (list, rows) in lists.iter_mut().enumerate() {
            rows.sort_unstable_by_key(|row| rank(list, row));
            // Names that are not UTF-8 can come out alike, and a series must not repeat.
            let mut seen = HashSet::new();
            rows.retain(|Row(labels, ..)| seen.insert(labels.clone()));
            ranks.extend(rows.iter().map(|row| rank(list, row)));
        }
        ranks.sort_unstable();
        if let Some(first_cut) = ranks.get(limit) {
            for (list, rows) in lists.into_iter().enumerate() {
                rows.retain(|row| rank(list, row) < *first_cut);
            }
        }
        for tables in (self.databases.values_mut()).filter_map(|read| read.tables.as_mut()) {
            let kept: HashSet<u32> = tables.rows.iter().map(|Row(_, _, key)| key.0).collect();
            let mut seen = HashSet::new();
            (tables.index_moves).retain(|Row(labels, _, relid)| {
                kept.contains(relid) && seen.insert(labels.clone())
            });
            for rows in &mut tables.purge {
                let mut seen = HashSet::new();
                rows.retain(|Row(labels, ..)| seen.insert(labels.clone()));
            }
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = (&str, &Tables)> {
        (self.databases.iter()).filter_map(|(name, read)| Some((&**name, read.tables.as_ref()?)))
    }

    pub fn encode(&self) -> Result<String> {
        let mut text = Text::default();
        self.encode_exporter(&mut text)?;
        for (index, group) in metrics::DATABASE.into_iter().enumerate() {
            let rows = self.databases.iter().flat_map(|(datname, reading)| {
                let rows = reading.undo.get(index).into_iter().flatten();
                rows.map(move |row| (datname.as_str(), row))
            });
            text.group(group, &rows.collect::<Vec<_>>())?;
        }
        let rows = self
            .tables()
            .flat_map(|(datname, tables)| tables.rows.iter().map(move |row| (datname, row)));
        text.group(&TABLES, &rows.collect::<Vec<_>>())?;
        let moves = self
            .tables()
            .flat_map(|(datname, tables)| tables.index_moves.iter().map(move |row| (datname, row)));
        text.group(&INDEX_MOVES, &moves.collect::<Vec<_>>())?;
        for (index, group) in purge::GROUPS.into_iter().enumerate() {
            let rows = self.tables().flat_map(|(datname, tables)| {
                let rows = tables.purge.get(index).into_iter().flatten();
                rows.map(move |row| (datname, row))
            });
            text.group(group, &rows.collect::<Vec<_>>())?;
        }
        Ok(text.0)
    }

    fn encode_exporter(&self, text: &mut Text) -> Result<()> {
        let help = "Whether the server answered, to a member of pg_monitor.";
        let up = f64::from(self.in_recovery.is_some());
        text.family(&gauge("zheap_up", "", help), [(vec![], up)])?;

        let help = "Whether the server is a standby.";
        let standby = self.in_recovery.map(|is| (vec![], is.into()));
        text.family(&gauge("zheap_in_recovery", "", help), standby)?;

        let help = "Whether the database was read in full.";
        let ups = self.databases.iter().map(|(datname, reading)| {
            let up = reading.tables.is_some().into();
            (vec![label("datname", datname)], up)
        });
        text.family(&gauge("zheap_database_up", "", help), ups)?;

        let per_database = |count: fn(&Tables) -> usize| {
            (self.tables())
                .map(move |(name, tables)| (vec![label("datname", name)], count(tables) as f64))
        };
        let help = "zheap tables in the database, except temporary ones.";
        let counts = per_database(|tables| tables.count);
        text.family(&gauge("zheap_database_tables", "", help), counts)?;

        let help = "Tables that have no metrics, because of --max-tables.";
        let omitted = per_database(|tables| tables.count - tables.rows.len());
        text.family(&gauge("zheap_exporter_omitted_tables", "", help), omitted)?;

        let help = "Time that this scrape took to read the server.";
        let metric = gauge("zheap_exporter_scrape_duration_seconds", "", help);
        text.family(&metric, [(vec![], self.duration.as_secs_f64())])?;

        let help = "Samples of a table's space that failed.";
        let metric = counter("zheap_exporter_sample_errors_total", "", help);
        text.family(&metric, [(vec![], self.sample_errors as f64)])?;

        let help = "Always 1, with the version of zheapctl.";
        let metric = gauge("zheap_exporter_build_info", "", help);
        let version = label("version", env!("CARGO_PKG_VERSION"));
        text.family(&metric, [(vec![version], 1.0)])
    }
}

/// Encodes a family at a time: the library's form of a sample is several times its text.
#[derive(Default)]
struct Text(String);

impl Text {
    fn group<Key>(&mut self, group: &Group, rows: &[(&str, &Row<Key>)]) -> Result<()> {
        let columns: Vec<(usize, &Metric)> = group.metrics.iter().enumerate().collect();
        for family in columns.chunk_by(|(_, a), (_, b)| a.name == b.name) {
            let samples = family.iter().flat_map(|&(column, metric)| {
                rows.iter()
                    .filter_map(move |(datname, Row(names, values, _))| {
                        let value = values[column]?;
                        let own = group.labels.iter().zip(names);
                        let labels = [label("datname", datname)]
                            .into_iter()
                            .chain(own.map(|(key, name)| label(key, name.as_deref().unwrap_or(""))))
                            .chain(metric.reason.map(|reason| label("reason", reason)));
                        Some((labels.collect(), value))
                    })
            });
            self.family(family[0].1, samples)?;
        }
        Ok(())
    }

    fn family(
        &mut self,
        metric: &Metric,
        samples: impl IntoIterator<Item = (Vec<LabelPair>, f64)>,
    ) -> Result<()> {
        let samples: Vec<proto::Metric> = (samples.into_iter())
            .map(|(labels, value)| sample(metric.kind, labels, value))
            .collect();
        if samples.is_empty() {
            return Ok(());
        }
        let mut family = MetricFamily::default();
        family.set_name(metric.name.to_owned());
        family.set_help(metric.help.to_owned());
        family.set_field_type(metric.kind);
        family.set_metric(samples);
        Ok(TextEncoder.encode_utf8(&[family], &mut self.0)?)
    }
}

fn sample(kind: MetricType, labels: Vec<LabelPair>, value: f64) -> proto::Metric {
    let mut sample = proto::Metric::from_label(labels);
    if kind == MetricType::COUNTER {
        let mut counter = Counter::default();
        counter.set_value(value);
        sample.set_counter(counter);
    } else {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        sample.set_gauge(gauge);
    }
    sample
}

fn label(name: &str, value: &str) -> LabelPair {
    let mut label = LabelPair::default();
    label.set_name(name.to_owned());
    label.set_value(value.to_owned());
    label
}
