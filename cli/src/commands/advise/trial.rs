//! `zheapctl advise --trial`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use zheap_bench::Trial;
use zheap_db::twin::{self, Twin};
use zheap_db::{Database, Session, table};
use zheap_operate::sql::Name;
use zheap_operate::sql::script::Script;
use zheap_output::quote;

use crate::args::{Advise, Format};

const MAX_SCRIPT_BYTES: u64 = 1 << 20;

pub async fn run(mut database: Database, args: &Advise, path: &Path, format: Format) -> Result<()> {
    let name = path.display().to_string();
    let script = read(path).with_context(|| format!("cannot use the script {name}"))?;
    let session = database.open().await?;
    twin::check_server(&session).await?;
    let relids = tables(&session, &script, args.table.as_deref()).await?;
    let twins = twin::twins(&session, &relids).await;
    let twins = twins.context("cannot read the tables' definitions")?;
    check_names(&twins)?;

    let names = twins
        .iter()
        .map(|t| (t.table.schemaname.as_str(), t.table.relname.as_str()));
    let trial = Trial {
        name,
        script: script.unqualified(&names.collect::<Vec<_>>()),
        ground: twin::ground(&session, &relids).await?,
        search_path: twin::search_path(&session).await?,
        twins,
        rows: args.trial.rows,
        lock_timeout: database.lock_timeout(),
        parameters: args.trial.parameters(),
        pg_config: args.trial.pg_config.clone(),
    };
    drop(session);
    zheap_bench::run_trial(database.into_connector(), &trial, format).await
}

fn read(path: &Path) -> Result<Script> {
    let mut bytes = Vec::new();
    (File::open(path)?.take(MAX_SCRIPT_BYTES + 1)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_SCRIPT_BYTES, "it has over 1MB");
    Script::parse(&String::from_utf8(bytes).context("it is not UTF-8")?)
}

/// The named table, and those that the script names.
async fn tables(session: &Session, script: &Script, named: Option<&str>) -> Result<Vec<u32>> {
    let mut relids = Vec::new();
    let mut chosen = None;
    if let Some(name) = named {
        let table = table::resolve(session, name).await?.table;
        let found = twin::find(session, &table.sql_name()).await?;
        relids.push(found.with_context(|| format!("{} is not a user's table", table.name))?);
        chosen = Some(table.relname);
    }
    for Name { schema, table } in script.tables() {
        // Its bare name stands for it, whether or not its schema is in `search_path`.
        if schema.is_none() && chosen.as_ref() == Some(&table) {
            continue;
        }
        let parts = schema
            .iter()
            .chain([&table])
            .map(|part| quote::identifier(part));
        relids.extend(twin::find(session, &parts.collect::<Vec<_>>().join(".")).await?);
    }
    ensure!(
        !relids.is_empty(),
        "the script names no table of this database: name the one to copy before --trial"
    );
    Ok(relids)
}

/// A side's copies share one schema.
fn check_names(twins: &[Twin]) -> Result<()> {
    for (i, twin) in twins.iter().enumerate() {
        let table = &twin.table;
        if let Some(other) = twins[..i].iter().find(|t| t.table.relname == table.relname) {
            bail!(
                "a trial cannot have both {} and {}, since their copies would have one name",
                other.table.name,
                table.name
            );
        }
        ensure!(
            !twin.columns.is_empty(),
            "{} has no column to copy",
            table.name
        );
    }
    Ok(())
}
