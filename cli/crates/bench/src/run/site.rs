//! Where a suite runs: a server, a database of the run's own, and a folder for files.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tempfile::TempDir;
use tokio::process::Command;
use zheap_connect::Connector;
use zheap_output as output;

use super::cpus::Affinity;
use super::programs::Programs;
use super::session::Session;
use super::temp_server::{FAST, IMMEDIATE, TempServer};
use crate::options;
use crate::result::Settings;

const DATABASE_PREFIX: &str = "zheap_bench_";
const TRIAL_PREFIX: &str = "zheap_trial_";

pub struct Site {
    pub programs: Programs,
    pub temp_server: Option<TempServer>,
    /// From just before it is created.
    pub database: Option<String>,
    /// Whether the server can tell its processor time.
    pub has_cpu_time: bool,
    connector: Connector,
    /// To the database that the user named, which the other is created and dropped from.
    home: Option<(String, Session)>,
    work: TempDir,
    /// For the clients of a trial: their role, and more schemas for their `search_path`.
    confinement: Option<(&'static str, String)>,
}

/// What is known of the server before anything is made in it.
#[derive(Deserialize)]
pub struct Facts {
    pub version: String,
    pub version_num: u32,
    pub zheap_version: String,
    pub now: String,
}

impl Site {
    /// Without a `connector`, makes a throwaway server.
    pub async fn new(
        connector: Option<Connector>,
        programs: Programs,
        args: &options::Server,
        server_cpus: Option<Affinity>,
    ) -> Result<Self> {
        let parent = args.work_dir.clone().unwrap_or_else(std::env::temp_dir);
        let work = TempDir::with_prefix_in("zheap-bench.", std::path::absolute(&parent)?)
            .with_context(|| format!("cannot work in {}", parent.display()))?;
        let (connector, temp_server) = match connector {
            Some(connector) => (connector, None),
            None => {
                let user = args.server_user.as_deref();
                let server = TempServer::create(&programs, work.path(), user, server_cpus).await?;
                (server.connector()?, Some(server))
            }
        };
        Ok(Self {
            programs,
            temp_server,
            database: None,
            has_cpu_time: false,
            connector,
            home: None,
            work,
            confinement: None,
        })
    }

    pub async fn open(&mut self) -> Result<Facts> {
        if let Some(server) = &mut self.temp_server {
            server.start().await?;
        }
        let session = self.connect(&Settings::new()).await?;
        let (name, is_superuser, is_standby, is_installed, is_loaded): (_, bool, bool, bool, bool) =
            session
                .json(
                    "SELECT json_build_array(
                       current_database(), current_setting('is_superuser')::bool, pg_is_in_recovery(),
                       EXISTS (SELECT FROM pg_available_extensions WHERE name = 'zheap'),
                       EXISTS (SELECT FROM pg_settings WHERE name = 'zheap.max_undo_size'))",
                )
                .await?;
        ensure!(
            is_superuser,
            "bench needs a superuser, to create its database and the extension; or use --temp-server"
        );
        ensure!(!is_standby, "bench cannot write to a standby");
        ensure!(is_installed, "zheap is not installed on the server");
        ensure!(is_loaded, "zheap is not in shared_preload_libraries");
        let facts = session.json(
            "SELECT json_build_object(
               'version', current_setting('server_version'),
               'version_num', current_setting('server_version_num')::int,
               'zheap_version', default_version,
               'now', to_char(now() AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"'))
             FROM pg_available_extensions WHERE name = 'zheap'",
        );
        let facts = facts.await?;
        self.home = Some((name, session));
        Ok(facts)
    }

    /// Names it first, so that it can be on record before it exists.
    pub fn name_database(&mut self) -> Result<String> {
        let name = format!("{DATABASE_PREFIX}{}", random_suffix()?);
        Ok(self.database.insert(name).clone())
    }

    /// A trial keeps no record, so its name has the pid of its session. That tells later trials
    /// which databases were left by one that was killed, and they drop those.
    pub async fn name_trial_database(&mut self) -> Result<()> {
        let (_, session) = self.home.as_ref().context("the server was never reached")?;
        session.execute("SET idle_session_timeout = 0").await?;
        let sql = format!(
            "SELECT json_build_array(pg_backend_pid(), ARRAY(
               SELECT datname FROM pg_database
               WHERE datname ~ '^{TRIAL_PREFIX}[0-9]+_[0-9a-f]{{8}}$' AND NOT EXISTS (
                 SELECT FROM pg_stat_activity WHERE pid::text = split_part(pg_database.datname, '_', 3))))"
        );
        let (pid, leftovers): (u32, Vec<String>) = session.json(&sql).await?;
        for name in leftovers {
            output::complain(
                &match self.at_home(&format!("DROP DATABASE {name}")).await {
                    Ok(()) => format!("dropped {name}, which a killed trial had left"),
                    Err(error) => {
                        format!("warning: cannot drop {name}, of an earlier trial: {error:#}")
                    }
                },
            );
        }
        self.database = Some(format!("{TRIAL_PREFIX}{pid}_{}", random_suffix()?));
        Ok(())
    }

    pub async fn create_database(&mut self, options: &str) -> Result<()> {
        let name = self.database.clone().context("the database has no name")?;
        self.at_home(&format!(
            "CREATE DATABASE {name} TEMPLATE template0 {options}"
        ))
        .await?;
        self.connector.switch_keeping_password(&name);
        let session = self.connect(&Settings::new()).await?;
        // A pooler may send every name to one database.
        let reached: String = session.json("SELECT to_json(current_database())").await?;
        ensure!(
            reached == name,
            "a connection to the new database {name} reached {reached}"
        );
        session.execute("CREATE EXTENSION zheap").await
    }

    /// Drops the database of a run that was killed. Without FORCE: that run may be alive after all.
    pub async fn drop_leftover(&mut self, name: &str) -> Result<()> {
        let suffix = name.strip_prefix(DATABASE_PREFIX);
        ensure!(
            suffix.is_some_and(|suffix| suffix.chars().all(|c| c.is_ascii_hexdigit())),
            "\"{name}\" is no database of bench"
        );
        self.at_home(&format!("DROP DATABASE IF EXISTS {name}"))
            .await
    }

    pub async fn close(&mut self) -> Result<()> {
        if let Some(server) = &mut self.temp_server {
            server.stop(IMMEDIATE).await?;
        } else if let Some(name) = self.database.clone() {
            let dropped = self
                .at_home(&format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)"))
                .await;
            dropped.with_context(|| format!("cannot drop the database {name}"))?;
        }
        self.database = None;
        Ok(())
    }

    /// One session serves, so that a DROP waits for a CREATE that was interrupted.
    async fn at_home(&mut self, sql: &str) -> Result<()> {
        let (name, session) = self.home.as_mut().context("the server was never reached")?;
        if session.execute("SET statement_timeout = 0").await.is_err() {
            self.connector.switch_keeping_password(name);
            *session = Session(self.connector.connect().await?);
        }
        session.execute(sql).await
    }

    /// Of a list of hosts, the first that answers serves the whole suite.
    pub async fn connect(&mut self, settings: &Settings) -> Result<Session> {
        let session = Session(self.connector.connect_and_stay().await?);
        // Other users' objects must not capture a superuser's names.
        session.execute("SET search_path = pg_catalog").await?;
        session.configure(settings).await?;
        Ok(session)
    }

    /// Gives a throwaway server these settings. Anybody else's server stays as it is.
    pub async fn configure(&mut self, settings: &Settings) -> Result<()> {
        match &mut self.temp_server {
            Some(server) if server.settings != *settings => {
                server.stop(FAST).await?;
                server.settings.clone_from(settings);
                server.start().await
            }
            _ => Ok(()),
        }
    }

    pub fn confine_clients(&mut self, role: &'static str, search_path: &str) {
        self.confinement = Some((role, search_path.to_owned()));
    }

    /// One of PostgreSQL's clients, set up to connect to the run's database with `settings`.
    pub fn client(&self, name: &str, settings: &Settings) -> Result<Command> {
        let mut command = self.programs.command(name)?;
        let mut settings = settings.clone();
        if let Some((role, schemas)) = &self.confinement {
            settings.insert("role".into(), (*role).into());
            if let Some(path) = settings
                .get_mut("search_path")
                .filter(|_| !schemas.is_empty())
            {
                *path += &format!(",{schemas}");
            }
        }
        let escape = |text: &str| text.replace('\\', r"\\").replace(' ', r"\ ");
        for (variable, mut value) in self.connector.environment() {
            if variable == "PGOPTIONS" {
                for (name, setting) in &settings {
                    *value.get_or_insert_default() +=
                        &format!(" -c {}={}", escape(name), escape(setting));
                }
            }
            match value {
                Some(value) => command.env(variable, value),
                None => command.env_remove(variable),
            };
        }
        Ok(command)
    }

    /// pgbench's last argument, if it needs one.
    pub fn safeguards(&self) -> Option<String> {
        self.connector.safeguards()
    }

    pub fn work_directory(&self) -> &Path {
        self.work.path()
    }

    pub fn own_server(&mut self) -> Result<&mut TempServer> {
        (self.temp_server.as_mut()).context("this step needs --temp-server")
    }
}

fn random_suffix() -> Result<String> {
    let mut random = [0; 4];
    openssl::rand::rand_bytes(&mut random)?;
    Ok(format!("{:08x}", u32::from_le_bytes(random)))
}
