//! Brings the tables' rows into the trial's database, and makes each side's copies from them.

use std::pin::pin;

use anyhow::{Context, Result};
use futures_util::{SinkExt, TryStreamExt};
use zheap_db::twin::Twin;
use zheap_output::{self as output, quote};

use super::{ROLE, STAGE, Trial};
use crate::result::Settings;
use crate::run::session::{Session, readable};
use crate::run::site::Site;
use crate::scenario::Sql;

impl Trial {
    /// Makes the database, and stages the rows in it. Returns what the report says of them.
    pub(super) async fn copy(&self, site: &mut Site) -> Result<String> {
        let mut settings = transfer_settings();
        let lock_timeout = self.lock_timeout.as_nanos().div_ceil(1_000_000);
        settings.insert("lock_timeout".into(), lock_timeout.to_string());
        settings.insert("default_transaction_read_only".into(), "on".into());
        let source = site.connect(&settings).await?;

        site.name_trial_database().await?;
        site.create_database(&self.ground.database_options).await?;
        let target = site.connect(&transfer_settings()).await?;
        let prepared = self.prepare(&target).await;
        prepared.context("cannot copy what the tables depend on")?;

        let mut said = Vec::new();
        for (number, twin) in self.twins.iter().enumerate() {
            let name = &twin.table.name;
            output::complain(&format!("copying {name}"));
            let rows = stage(&source, &target, number, twin, self.rows).await;
            let rows = rows.with_context(|| format!("cannot copy {name}"))?;
            let which = if rows < self.rows { "all" } else { "the first" };
            let mut part = format!("{which} {rows} rows of {name}");
            if !twin.left_out.is_empty() {
                part += &format!(" (without {})", twin.left_out.join(", "));
            }
            said.push(part);
        }
        Ok(format!(
            "{} on copies of {}",
            self.name,
            said.join(", and ")
        ))
    }

    async fn prepare(&self, target: &Session) -> Result<()> {
        let schemas = self.ground.schemas.iter().map(String::as_str);
        for schema in schemas.chain([STAGE]) {
            let sql = format!("CREATE SCHEMA IF NOT EXISTS {schema} AUTHORIZATION {ROLE}");
            target.execute(&sql).await?;
        }
        for sql in &self.ground.extensions {
            target.execute(sql).await?;
        }
        target.execute(&format!("SET ROLE {ROLE}")).await?;
        for sql in &self.ground.objects {
            target.execute(sql).await?;
        }
        Ok(())
    }
}

/// So that a value's text means the same at both ends, and the user's limits end no copy.
fn transfer_settings() -> Settings {
    let settings = [
        ("DateStyle", "ISO"),
        ("IntervalStyle", "postgres"),
        ("extra_float_digits", "3"),
        ("lc_monetary", "C"),
        ("statement_timeout", "0"),
        ("idle_session_timeout", "0"),
        ("check_function_bodies", "off"),
        ("default_table_access_method", "heap"),
    ];
    settings
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

/// Streams the rows, so that none of them lands on this host's disk. Returns their number.
async fn stage(
    source: &Session,
    target: &Session,
    number: usize,
    twin: &Twin,
    rows: u64,
) -> Result<u64> {
    let columns = twin
        .columns
        .iter()
        .map(|(name, kind)| format!("{name} {kind}"));
    let columns = columns.collect::<Vec<_>>().join(", ");
    let table = format!("{STAGE}.t{number}");
    (target.execute(&format!("CREATE UNLOGGED TABLE {table} ({columns})"))).await?;

    let read = format!("COPY ({}) TO STDOUT", twin.select(rows));
    let write = format!("COPY {table} FROM STDIN");
    let mut rows = pin!(source.0.copy_out(&read).await.map_err(readable)?);
    let mut sink = pin!(target.0.copy_in(&write).await.map_err(readable)?);
    while let Some(row) = rows.try_next().await.map_err(readable)? {
        sink.feed(row).await.map_err(readable)?;
    }
    sink.finish().await.map_err(readable)
}

/// Makes one side's copy. The side's `search_path` and default access method do the rest.
pub fn setup(number: usize, twin: &Twin) -> Sql {
    let hand_over = format!(
        "DO $$BEGIN EXECUTE format('ALTER SCHEMA %I OWNER TO {ROLE}', current_schema()); END$$;
         SET LOCAL ROLE {ROLE}"
    );
    let load = format!(
        "INSERT INTO {} ({}) TABLE {STAGE}.t{number}",
        quote::identifier(&twin.table.relname),
        twin.column_list()
    );
    let statements = [&[hand_over][..], &twin.create, &[load], &twin.finish];
    Sql {
        text: statements.concat().join(";\n"),
        place: format!("cannot copy {}", twin.table.name),
    }
}
