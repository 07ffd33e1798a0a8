//! Turns a case of a scenario file into its variants.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use toml::Spanned;

use super::file::{Case, Dataset, Defaults, File, Source, Statements, Table, Tables};
use super::params::{Params, for_profile, scalar};
use super::plan::{Length, Load, Side, Sql, TRANSACTIONS_DONE, Variant};
use super::uses::{Effect, Uses, strongest};
use super::{Choices, Given, method, steps};
use crate::options::AccessMethod;
use crate::result::{Identity, Settings, text};

const DEFAULTS: Source = Source {
    name: "the defaults",
    text: include_str!("../../scenarios/shared/defaults.toml"),
};
const PGBENCH_TABLES: Source = Source {
    name: "pgbench's tables",
    text: include_str!("../../scenarios/shared/pgbench.toml"),
};
const TICKETS: Source = Source {
    name: "the table of tickets",
    text: include_str!("../../scenarios/shared/tickets.toml"),
};
const TPCC: Source = Source {
    name: "TPC-C's tables",
    text: include_str!("../../scenarios/shared/tpcc.toml"),
};

/// Every case takes both, and has a value for one.
const LENGTHS: [&str; 2] = ["duration", "transactions"];

/// At a set rate, the latencies of about this many transactions a second are logged by default.
const PACED_SAMPLES: f64 = 10_000.0;

pub struct Resolver<'a> {
    scenario: &'a str,
    source: Source<'a>,
    file: &'a File,
    case: &'a Spanned<Case>,
    choices: &'a Choices,
    defaults: Defaults,
    dataset: Option<(Source<'static>, Dataset)>,
    /// What the values of the file, the case and the command line do in this case.
    pub uses: Uses,
    /// What the sides' own values do.
    uses_in_sides: Uses,
}

impl<'a> Resolver<'a> {
    pub fn new(
        scenario: &'a str,
        source: Source<'a>,
        file: &'a File,
        case: &'a Spanned<Case>,
        choices: &'a Choices,
    ) -> Result<Self> {
        let tables = case.get_ref().tables.map(|tables| match tables {
            Tables::Pgbench => PGBENCH_TABLES,
            Tables::Tickets => TICKETS,
            Tables::Tpcc => TPCC,
        });
        let defaults = DEFAULTS.parse()?;
        let dataset = (tables.map(Source::parse)).transpose()?;
        let uses = Uses::of(&defaults, dataset.as_ref(), file, case.get_ref());
        Ok(Self {
            scenario,
            source,
            file,
            case,
            choices,
            defaults,
            dataset: tables.zip(dataset),
            uses: uses.outside_sides(case.get_ref()),
            uses_in_sides: uses,
        })
    }

    pub fn variants(&self) -> Result<Vec<Variant>> {
        steps::validate(self.source, self.case)?;
        let points = self.params()?.sweep()?;
        let variants = points.iter().map(|params| self.variant(params));
        let variants: Vec<Variant> = variants.collect::<Result<_>>()?;

        let (case, profile) = (self.case.get_ref(), self.choices.profile);
        self.uses.check(self.source, &case.params, profile)?;
        for side in case.side.iter().flat_map(Spanned::get_ref) {
            self.uses_in_sides
                .check(self.source, &side.params, profile)?;
        }
        self.check_sides_differ(&variants)?;
        Ok(variants)
    }

    /// Equal sides are meant if `--sides` asks for them, or as the control point of a sweep.
    fn check_sides_differ(&self, variants: &[Variant]) -> Result<()> {
        let (Some(written), Some(variant)) = (&self.case.get_ref().side, variants.first()) else {
            return Ok(());
        };
        let is_tie = |variant: &Variant| variant.sides[0].does_the_same_as(&variant.sides[1]);
        if !variants.iter().all(is_tie) {
            return Ok(());
        }
        let is_set_by_a_side = |given: &&Given| {
            let mut names = written.get_ref().iter().flat_map(|side| side.params.keys());
            names.any(|name| name.eq_ignore_ascii_case(&given.name))
        };
        let flag = self.choices.params.iter().find(is_set_by_a_side);
        let flag = flag.map(|g| format!(" with {}={} from {}", g.name, g.values, g.flag));
        let [first, second] = variant.sides.each_ref().map(|side| &side.name);
        let cause = format!(
            "the sides \"{first}\" and \"{second}\" would do the same work{}; give them different \
             params, or to measure noise, remove them and run with --sides heap,heap",
            flag.unwrap_or_default()
        );
        Err(self.source.error(written.span(), cause))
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
        if let Some((source, dataset)) = &self.dataset {
            params.add(*source, &dataset.params, profile)?;
        }
        params.add(self.source, &self.file.params, profile)?;
        params.add(self.source, &self.case.get_ref().params, profile)?;
        for given in &self.choices.params {
            if let Some(name) = self.taker(&params, given) {
                params.set(&name, &given.values, &given.flag);
            }
        }
        self.follow_settings(&mut params)?;
        params.check_lists()?;
        // The file may sweep it for another case.
        params.stop_sweeps(|name| self.uses.effect(name) < Effect::Server);
        Ok(params)
    }

    /// The parameter that takes a value from the command line, if that would do anything here.
    fn taker(&self, params: &Params, given: &Given) -> Option<String> {
        let name = params.spelling(&given.name);
        let least = if given.is_sweep() {
            Effect::Server
        } else {
            Effect::Named
        };
        let exists = params.has(name) || LENGTHS.contains(&name);
        (exists && self.uses.effect(name) >= least).then(|| name.to_owned())
    }

    /// `--setting` wins over a setting that a parameter fills. The parameter must follow, or the
    /// results would be labelled with values that the server never had.
    fn follow_settings(&self, params: &mut Params) -> Result<()> {
        let (defaults, file, case) = (&self.defaults, self.file, self.case.get_ref());
        let templates = [
            strongest([&defaults.settings, &file.settings, &case.settings]),
            strongest([&defaults.server, &file.server, &case.server]),
        ];
        for (setting, value) in &self.choices.server {
            let filled = templates
                .iter()
                .filter_map(|all| all.get(setting)?.as_str());
            for name in filled.filter_map(|text| text.strip_prefix("${")?.strip_suffix('}')) {
                let mut sides = case.side.iter().flat_map(Spanned::get_ref);
                if let Some(written) = sides.find_map(|side| side.params.get(name)) {
                    let cause = format!("this side sets {setting}, so --setting cannot");
                    return Err(self.source.error(written.span(), cause));
                }
                let mut given = self.choices.params.iter();
                ensure!(
                    !given.any(|given| given.name.eq_ignore_ascii_case(name)),
                    "give --set {name} or --setting {setting}, not both"
                );
                if params.has(name) {
                    params.fix(name, value, "--setting");
                }
            }
        }
        Ok(())
    }

    fn variant(&self, params: &Params) -> Result<Variant> {
        let case = self.case.get_ref();
        let mut disk_bytes = 0.0;
        let shared = self.dataset.iter().flat_map(|(_, set)| &set.disk_bytes);
        for (name, bytes) in shared.chain(&case.disk_bytes) {
            if !params.has(name) {
                return Err(self.source.error(bytes.span(), params.missing(name)));
            }
            disk_bytes += params.number(name, 0.0..=1e15)? * bytes.get_ref();
        }
        let given = self.choices.params.iter();
        let taken: Vec<String> = given
            .filter_map(|given| self.taker(params, given))
            .collect();
        let swept = params.swept_values();
        let mut varied = swept.keys().chain(&taken);
        let varies_server = varied.any(|name| self.uses.effect(name) == Effect::Server);
        Ok(Variant {
            identity: Identity {
                scenario: self.scenario.to_owned(),
                case: case.name.clone(),
                variant: swept,
            },
            description: self.file.description.clone(),
            published_method: self.file.published_method.clone(),
            params: params.values(),
            min_server_version: case.min_server_version,
            pairs: params.integer("pairs", 1..=1000)? as usize,
            warmup: params.whole_seconds("warmup", 0)?,
            reload: params.parsed("reload", "true or false", |value| value.parse().ok())?,
            disk_bytes: disk_bytes as u64,
            taken,
            varies_server,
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
            let [first, second] = methods.map(AccessMethod::name);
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
        if let Some((source, dataset)) = &self.dataset {
            setup.extend(statements(*source, &dataset.setup, &params)?);
        }
        if let Some(written) = &case.setup {
            setup.extend(statements(self.source, written, &params)?);
        }
        let load = load(&params, self.has_load())?;
        let is_paced = load.rate.is_some();
        let steps =
            (case.step.iter()).map(|step| steps::resolve(self.source, step, &params, is_paced));
        let steps = steps.collect::<Result<_>>()?;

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
        let shared = self
            .dataset
            .iter()
            .map(|(source, set)| (*source, &set.checks));
        for (source, written) in shared.chain([(self.source, &case.checks)]) {
            for (name, check) in written {
                checks.insert(name.clone(), sql(source, check, check.get_ref(), &params)?);
            }
        }
        Ok(Side {
            name: name.to_owned(),
            place: self
                .source
                .place(case.setup.as_ref().map_or(self.case.span(), Spanned::span)),
            method_choice: method::find_choice(self.source, case, &access_method),
            access_method,
            load,
            settings,
            server,
            defer_cleanup: case.defer_cleanup,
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

/// `WITH (...)` for CREATE TABLE, or nothing. Heap has no slots. A fillfactor of 100 is left out,
/// as users do, because naming it would keep a zheap table from tuning itself.
fn table_options(params: &Params, access_method: &str) -> Result<String> {
    let mut options = Vec::new();
    let fillfactor = params.integer("fillfactor", 10..=100)?;
    if fillfactor < 100 {
        options.push(format!("fillfactor = {fillfactor}"));
    }
    if params.text("slots").as_deref() != Some("default") {
        let slots = params.integer("slots", 1..=128)?;
        if access_method == "zheap" {
            options.push(format!("trans_slots = {slots}"));
        }
    }
    if options.is_empty() {
        return Ok(String::new());
    }
    Ok(format!("WITH ({})", options.join(", ")))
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
        // The default share of a low rate might be no transaction at all.
        let is_default = params
            .origin("sample_rate")
            .is_some_and(|origin| origin.starts_with(DEFAULTS.name));
        if let Some(rate) = load.rate.filter(|_| is_default) {
            load.sample_rate = (PACED_SAMPLES / rate).clamp(load.sample_rate, 1.0);
        }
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
