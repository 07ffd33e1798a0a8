//! A suite's results so far, and the running of what they lack.

use anyhow::{Result, anyhow, ensure};
use zheap_output as output;

use super::journal::Journal;
use super::pairs::Runner;
use super::progress::Progress;
use super::selection::Selection;
use super::site::Site;
use super::{cpu_time, disk, host};
use crate::options::Run;
use crate::result::{self, Document, FORMAT_VERSION, Outcome, Settings};
use crate::scenario::{Variant, digest};
use crate::summary;

pub struct Suite {
    /// In the order of the document's results.
    variants: Vec<Variant>,
    pub document: Document,
    pub journal: Journal,
}

impl Suite {
    /// Checks that the server can run it all, and picks up what an earlier attempt saved.
    pub async fn new(site: &mut Site, selection: Selection, args: &Run) -> Result<Self> {
        let mut suite = Self::plan(site, selection, args).await?;
        suite.journal = match &args.output {
            Some(path) => Journal::output(path)?,
            None => Journal::private(&key(&suite.document)),
        };
        match suite.journal.read(Document::read) {
            Ok(Some(earlier)) => suite.take_over(site, earlier, args.fresh).await?,
            Err(error) if !args.fresh => return Err(error),
            _ => {}
        }
        Ok(suite)
    }

    /// The same for a suite that saves nothing.
    pub async fn plan(site: &mut Site, mut selection: Selection, args: &Run) -> Result<Self> {
        let facts = site.open().await?;
        selection.leave_out(|variant| {
            let needed = variant.min_server_version;
            (facts.version_num / 10_000 < needed).then(|| {
                format!(
                    "needs PostgreSQL {needed} or later, and this is {}",
                    facts.version
                )
            })
        })?;
        let variants = selection.variants;
        let session = site.connect(&Settings::new()).await?;
        let host = host::read(&session).await?;
        disk::check(site, &session, host.runs_load, &variants).await?;
        let cpu_time_error = cpu_time::read(&session).await.err();
        site.has_cpu_time = cpu_time_error.is_none();
        site.configure(&variants[0].sides[0].server).await?;

        let label = args.label.as_ref().or(host.name.as_ref());
        let document = Document {
            format_version: FORMAT_VERSION,
            zheapctl_version: env!("CARGO_PKG_VERSION").to_owned(),
            label: label.map_or("unnamed", String::as_str).to_owned(),
            profile: args.profile,
            start_time: facts.now,
            is_complete: false,
            database: None,
            load_cpus: args.load.load_cpus.as_ref().map(ToString::to_string),
            cpu_time_error: cpu_time_error.map(|error| format!("{error:#}")),
            host,
            server: result::Server {
                version: facts.version,
                version_num: facts.version_num,
                zheap_version: facts.zheap_version,
                is_temporary: site.temp_server.is_some(),
                settings: site.connect(&Settings::new()).await?.settings().await?,
            },
            skipped: selection.skipped,
            results: variants.iter().map(blank_outcome).collect(),
        };
        Ok(Self {
            variants,
            document,
            journal: Journal::default(),
        })
    }

    async fn take_over(
        &mut self,
        site: &mut Site,
        earlier: Document,
        is_fresh: bool,
    ) -> Result<()> {
        let path = self.journal.path().map(|path| path.display().to_string());
        let path = path.unwrap_or_default();
        let is_same = key(&earlier) == key(&self.document);
        if !is_fresh {
            let advice = "give another --output, or replace them with --fresh";
            ensure!(
                !earlier.is_complete,
                "{path} holds finished results: {advice}"
            );
            ensure!(
                is_same,
                "{path} holds results of another suite or server: {advice}"
            );
        }
        if let Some(name) = earlier.database.filter(|_| is_same)
            && let Err(error) = site.drop_leftover(&name).await
        {
            output::complain(&format!(
                "warning: cannot drop the earlier run's database: {error:#}"
            ));
        }
        if !is_fresh {
            let pairs: usize = earlier.results.iter().map(Outcome::pairs).sum();
            output::complain(&format!(
                "resuming with the {pairs} pairs in {path}; --fresh starts over"
            ));
            self.document.start_time = earlier.start_time;
            self.document.results = earlier.results;
        }
        Ok(())
    }

    pub async fn run(&mut self, site: &mut Site) -> Result<()> {
        for skipped in &self.document.skipped {
            output::complain(&format!("skipping {}: it {}", skipped.name, skipped.reason));
        }
        self.document.database = Some(site.name_database()?);
        self.journal.save(&self.document)?;
        site.create_database("").await?;
        self.measure(site).await
    }

    /// In the site's database, which must exist.
    pub async fn measure(&mut self, site: &mut Site) -> Result<()> {
        let results = &self.document.results;
        let todo: Vec<usize> = (0..results.len())
            .filter(|&i| !results[i].is_finished())
            .collect();
        let left = |&i: &usize| {
            (
                &self.variants[i],
                self.variants[i].pairs - results[i].pairs(),
            )
        };
        let progress = Progress::new(todo.iter().map(left));
        let mut runner = Runner::new(site, &progress);
        let work = async {
            for i in todo {
                self.run_variant(&mut runner, i).await?;
            }
            self.document.is_complete = self.document.results.iter().all(Outcome::is_finished);
            Ok(())
        };
        tokio::select! {
            result = work => result,
            never = progress.tick() => never,
        }
    }

    /// A variant that fails loses its runs, and the suite goes on, unless the server is gone.
    async fn run_variant(&mut self, runner: &mut Runner<'_>, i: usize) -> Result<()> {
        let variant = &self.variants[i];
        runner.progress.start_variant(variant);
        self.document.results[i].error = None;
        let mut state = runner.prepare(variant).await;
        while state.is_ok() && !self.document.results[i].is_finished() {
            let Document {
                results, server, ..
            } = &mut self.document;
            let outcome = &mut results[i];
            state = runner.pair(variant, outcome.pairs()).await.map(|runs| {
                for (planned, (run, mut settings)) in variant.sides.iter().zip(runs) {
                    settings.retain(|name, value| server.settings.get(name) != Some(value));
                    outcome
                        .sides
                        .entry(planned.name.clone())
                        .and_modify(|side| {
                            side.settings = settings;
                            side.runs.push(run);
                        });
                }
                outcome.comparisons = summary::comparisons(variant, outcome);
            });
            self.journal.save(&self.document)?;
        }
        let Err(error) = state else {
            return Ok(());
        };

        let title = variant.identity.title();
        let log = runner
            .site
            .temp_server
            .as_ref()
            .map(|server| server.troubles());
        let error = match log.filter(|log| !log.is_empty()) {
            Some(log) => format!("{error:#} (the server's log: {log})"),
            None => format!("{error:#}"),
        };
        if runner.site.connect(&Settings::new()).await.is_err() {
            return Err(anyhow!("lost the server in {title}: {error}"));
        }
        runner.forget_data();
        runner
            .progress
            .complain(&format!("{title} failed: {error}"));
        self.document.results[i] = Outcome {
            error: Some(error),
            ..blank_outcome(variant)
        };
        self.journal.save(&self.document)
    }

    pub fn faults(&self) -> Vec<String> {
        let both = self.variants.iter().zip(&self.document.results);
        both.flat_map(|(variant, outcome)| summary::faults(variant, outcome))
            .collect()
    }
}

/// Equal for the same work on the same kind of server, on the same host.
fn key(document: &Document) -> String {
    let work: Vec<_> = document
        .results
        .iter()
        .map(|outcome| &outcome.fingerprint)
        .collect();
    let place = (&document.host.name, &document.load_cpus);
    digest(&(work, place, &document.server))
}

fn blank_outcome(variant: &Variant) -> Outcome {
    let sides = variant.sides.iter().map(|side| {
        let blank = result::Side {
            access_method: side.access_method.clone(),
            settings: Settings::new(),
            runs: Vec::new(),
        };
        (side.name.clone(), blank)
    });
    Outcome {
        identity: variant.identity.clone(),
        description: variant.description.clone(),
        published_method: variant.published_method.clone(),
        params: variant.params.clone(),
        fingerprint: variant.fingerprint(),
        pairs_planned: variant.pairs,
        error: None,
        baseline: variant.sides[0].name.clone(),
        candidate: variant.sides[1].name.clone(),
        comparisons: Vec::new(),
        sides: sides.collect(),
    }
}
