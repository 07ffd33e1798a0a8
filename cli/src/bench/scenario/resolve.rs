//! Turns a case of a scenario file into its variants.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use toml::Spanned;

use super::file::{Case, Dataset, Defaults, File, Source, Statements, Table, Tables};
use super::params::{Params, for_profile, scalar};
use super::plan::{Length, Load, Side, Sql, TRANSACTIONS_DONE, Variant};
use super::{Choices, steps};
use crate::bench::args::AccessMethod;
use crate::bench::result::{Identity, Settings, text};

const DEFAULTS: Source = Source {
    name: "the defaults",
    text: include_str!("../../../scenarios/shared/defaults.toml"),
};
const PGBENCH_TABLES: Source = Source {
    name: "pgbench's tables",
    text: include_str!("../../../scenarios/shared/pgbench.toml"),
};

/// Every case takes both, and has a value for one.
const LENGTHS: [&str; 2] = ["duration", "transactions"];
/// Without pgbench, these would do nothing.
const LOAD_ONLY: [&str; 4] = ["clients", "threads", "protocol", "sample_rate"];

pub struct Resolver<'a> {
    scenario: &'a str,
    source: Source<'a>,
    file: &'a File,
    case: &'a Spanned<Case>,
    choices: &'a Choices,
    defaults: Defaults,
    dataset: Option<Dataset>,
}

impl<'a> Resolver<'a> {
    pub fn new(
        scenario: &'a str,
        source: Source<'a>,
        file: &'a File,
        case: &'a Spanned<Case>,
        choices: &'a Choices,
    ) -> Result<Self> {
        let tables = case.get_ref().tables;
        Ok(Self {
            scenario,
            source,
            file,
            case,
            choices,
            defaults: DEFAULTS.parse()?,
            dataset: (tables.map(|Tables::Pgbench| PGBENCH_TABLES.parse())).transpose()?,
        })
    }

    pub fn variants(&self) -> Result<Vec<Variant>> {
        steps::validate(self.source, self.case)?;
        let points = self.params()?.sweep()?;
        points.iter().map(|params| self.variant(params)).collect()
    }

    fn has_load(&self) -> bool {
        let steps = &self.case.get_ref().step;
        steps.iter().any(|step| step.get_ref().is_load())
    }

    /// Weakest first.
    fn params(&self) -> Result<Params> {
        let profile = self.choices.profile;
        let mut params = Params::default();
        params.add(DEFAULTS, &self.defaults.params, profile)?;
        if self.has_load() {
            params.add(DEFAULTS, &self.defaults.load_params, profile)?;
        } else {
            params.add(DEFAULTS, &self.defaults.bulk_params, profile)?;
        }
        if let Some(dataset) = &self.dataset {
            params.add(PGBENCH_TABLES, &dataset.params, profile)?;
        }
        params.add(self.source, &self.file.params, profile)?;
        params.add(self.source, &self.case.get_ref().params, profile)?;
        for given in &self.choices.params {
            let name = given.name.as_str();
            let is_idle = LOAD_ONLY.contains(&name) && !self.has_load();
            if (params.has(name) || LENGTHS.contains(&name)) && !is_idle {
                params.set(name, &given.values, &given.flag);
            }
        }
        Ok(params)
    }

    fn variant(&self, params: &Params) -> Result<Variant> {
        let case = self.case.get_ref();
        let mut disk_bytes = 0.0;
        let shared = self.dataset.iter().flat_map(|dataset| &dataset.disk_bytes);
        for (name, bytes) in shared.chain(&case.disk_bytes) {
            if !params.has(name) {
                let cause = format!("there is no parameter \"{name}\"");
                return Err(self.source.error(bytes.span(), cause));
            }
            disk_bytes += params.number(name, 0.0..=1e15)? * bytes.get_ref();
        }
        Ok(Variant {
            identity: Identity {
                scenario: self.scenario.to_owned(),
                case: case.name.clone(),
                variant: params.swept_values(),
            },
            description: self.file.description.clone(),
            published_method: self.file.published_method.clone(),
            params: params.values(),
            min_server_version: case.min_server_version,
            pairs: params.integer("pairs", 1..=1000)? as usize,
            warmup: params.whole_seconds("warmup", 0)?,
            reload: params.parsed("reload", "true or false", |value| value.parse().ok())?,
            disk_bytes: disk_bytes as u64,
            sides: self.sides(params)?,
        })
    }

    fn sides(&self, params: &Params) -> Result<[Side; 2]> {
        let Some(written) = &self.case.get_ref().side else {
            if params.has("access_method") {
                let cause = "needs sides of the case's own: add two [[case.side]]".to_owned();
                return Err(params.error("access_method", cause));
            }
            let methods = (self.choices.sides).unwrap_or([AccessMethod::Heap, AccessMethod::Zheap]);
            let [first, second] = methods.map(|method| match method {
                AccessMethod::Heap => "heap",
                AccessMethod::Zheap => "zheap",
            });
            let suffix = if first == second { "-again" } else { "" };
            let side = |name: &str, method| {
                let mut params = params.clone();
                params.set("access_method", method, "--sides");
                self.side(name, params)
            };
            return Ok([
                side(first, first)?,
                side(&format!("{second}{suffix}"), second)?,
            ]);
        };

        let error = |cause| self.source.error(written.span(), cause);
        let [first, second] = written.get_ref().as_slice() else {
            return Err(error("a case has two sides, or none for heap and zheap"));
        };
        if first.name == second.name {
            return Err(error("the two sides need different names"));
        }
        if self.choices.sides.is_some() {
            return Err(error(
                "this case has its own sides, so --sides cannot apply",
            ));
        }
        let side = |side: &super::file::Side| {
            let mut params = params.clone();
            if !params.has("access_method") {
                params.set(
                    "access_method",
                    &side.name,
                    &self.source.place(written.span()),
                );
            }
            params.add(self.source, &side.params, self.choices.profile)?;
            let shared = ["pairs", "warmup", "reload"];
            if params.sweep()?.len() > 1 || shared.iter().any(|n| side.params.contains_key(*n)) {
                return Err(error(
                    "sweeps, pairs, warmup and reload cannot differ by side",
                ));
            }
            self.side(&side.name, params)
        };
        Ok([side(first)?, side(second)?])
    }

    fn side(&self, name: &str, mut params: Params) -> Result<Side> {
        let case = self.case.get_ref();
        let access_method = params.parsed("access_method", "heap or zheap", |value| {
            matches!(value, "heap" | "zheap").then(|| value.to_owned())
        })?;
        let with = table_options(&params, &access_method)?;
        params.define("with_options", with);

        let mut setup = Vec::new();
        if let Some(dataset) = &self.dataset {
            setup.extend(statements(PGBENCH_TABLES, &dataset.setup, &params)?);
        }
        if let Some(written) = &case.setup {
            setup.extend(statements(self.source, written, &params)?);
        }
        let steps = (case.step.iter()).map(|step| steps::resolve(self.source, step, &params));
        let steps = steps.collect::<Result<_>>()?;

        let load = load(&params, self.has_load())?;
        let (defaults, file) = (&self.defaults, self.file);
        let mut settings = self.settings(
            [&defaults.settings, &file.settings, &case.settings],
            &params,
        )?;
        let mut server = self.settings([&defaults.server, &file.server, &case.server], &params)?;
        let connections = (load.clients + 20).max(100).to_string();
        server
            .entry("max_connections".to_owned())
            .or_insert(connections);
        server.extend(self.choices.server.iter().cloned());
        // A session's setting would hide the one that the user gave the server.
        for (name, value) in &self.choices.server {
            settings
                .entry(name.clone())
                .and_modify(|old| old.clone_from(value));
        }

        params.define("transactions_done", TRANSACTIONS_DONE.to_owned());
        let mut checks = BTreeMap::new();
        let shared = self.dataset.iter().map(|set| (PGBENCH_TABLES, &set.checks));
        for (source, written) in shared.chain([(self.source, &case.checks)]) {
            for (name, check) in written {
                checks.insert(name.clone(), sql(source, check, check.get_ref(), &params)?);
            }
        }
        Ok(Side {
            name: name.to_owned(),
            access_method,
            load,
            settings,
            server,
            setup,
            steps,
            checks,
        })
    }

    /// The tables are the defaults', the file's and the case's.
    fn settings(&self, tables: [&Table; 3], params: &Params) -> Result<Settings> {
        let mut settings = Settings::new();
        for (source, table) in [DEFAULTS, self.source, self.source].into_iter().zip(tables) {
            for (name, written) in table {
                let value = for_profile(written.get_ref(), self.choices.profile)
                    .and_then(scalar)
                    .map_err(|error| anyhow!("{name} {error}"))
                    .and_then(|value| params.expand(&text(&value)))
                    .map_err(|error| source.error(written.span(), error))?;
                settings.insert(name.to_lowercase(), value);
            }
        }
        Ok(settings)
    }
}

/// `WITH (...)` for CREATE TABLE. Heap has no slots.
fn table_options(params: &Params, access_method: &str) -> Result<String> {
    let mut options = format!("fillfactor = {}", params.integer("fillfactor", 10..=100)?);
    if params.text("slots").as_deref() != Some("default") {
        let slots = params.integer("slots", 1..=128)?;
        if access_method == "zheap" {
            options += &format!(", trans_slots = {slots}");
        }
    }
    Ok(format!("WITH ({options})"))
}

fn load(params: &Params, has_pgbench: bool) -> Result<Load> {
    let length = if params.has("duration") {
        Length::Seconds(params.whole_seconds("duration", 1)?)
    } else {
        Length::Transactions(params.integer("transactions", 1..=1_000_000_000)?)
    };
    let rate = params.parsed("rate", "0, or a number from 0.001 to 1e9", |value| {
        let rate = value.parse().ok();
        rate.filter(|rate| *rate == 0.0 || (0.001..=1e9).contains(rate))
    })?;
    let mut load = Load {
        clients: 1,
        threads: 1,
        length,
        rate: (rate > 0.0).then_some(rate),
        think_time: params.time("think_time")?,
        protocol: String::new(),
        scale: None,
        sample_rate: 1.0,
    };
    if params.has("scale") {
        load.scale = Some(params.integer("scale", 1..=20_000)?);
    }
    if has_pgbench {
        load.clients = params.integer("clients", 1..=10_000)?;
        load.threads = params.integer("threads", 1..=10_000)?.min(load.clients);
        load.sample_rate = params.number("sample_rate", 0.0001..=1.0)?;
        load.protocol = params.parsed("protocol", "simple, extended or prepared", |value| {
            matches!(value, "simple" | "extended" | "prepared").then(|| value.to_owned())
        })?;
    }
    Ok(load)
}

fn statements(source: Source, list: &Spanned<Statements>, params: &Params) -> Result<Vec<Sql>> {
    let texts = list.get_ref().0.iter();
    texts.map(|text| sql(source, list, text, params)).collect()
}

pub fn sql<T>(source: Source, at: &Spanned<T>, template: &str, params: &Params) -> Result<Sql> {
    let text = params.expand(&template.replace("\r\n", "\n"));
    Ok(Sql {
        text: text.map_err(|error| source.error(at.span(), error))?,
        place: source.place(at.span()),
    })
}
