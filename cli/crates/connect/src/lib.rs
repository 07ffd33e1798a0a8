//! Finds the server as psql does, and connects to it.
//!
//! tokio-postgres reads no environment variable, service file or password file, and knows only
//! some of libpq's keywords and TLS modes. So it is given one open socket at a time.

mod child;
mod conninfo;
mod dial;
mod endpoint;
mod error;
mod guard;
mod handshake;
mod keywords;
mod passfile;
mod require_auth;
mod resolve;
mod service;
mod settings;
mod socket;
mod tls;

use anyhow::{Context, Result, bail};
use tokio_postgres::Client;

use self::endpoint::Endpoint;
pub use self::error::describe;
use self::keywords::Options;
pub use self::resolve::Arguments;
use self::settings::Settings;

/// When to ask for a password.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Prompt {
    Never,
    WhenNeeded,
    Always,
}

/// Opens connections to one database, any number of times.
pub struct Connector {
    options: Options,
    settings: Settings,
    prompt: Prompt,
    typed_password: Option<String>,
}

impl Connector {
    pub fn new(arguments: &Arguments, prompt: Prompt) -> Result<Self> {
        let options = resolve::resolve(arguments, &environment)?;
        Ok(Self {
            settings: Settings::new(&options, &environment)?,
            options,
            prompt,
            typed_password: None,
        })
    }

    /// Only the first call can prompt: by a later one, the live screen may own the terminal.
    pub async fn connect(&mut self) -> Result<Client> {
        Ok(self.reach().await?.0)
    }

    /// Later connections, and those of programs that get the `environment`, go to the server
    /// that answers now or to none.
    pub async fn connect_and_stay(&mut self) -> Result<Client> {
        let (client, endpoint) = self.reach().await?;
        self.settings.endpoints = vec![endpoint];
        Ok(client)
    }

    async fn reach(&mut self) -> Result<(Client, Endpoint)> {
        let prompt = std::mem::replace(&mut self.prompt, Prompt::Never);
        if prompt == Prompt::Always {
            self.ask_password()
                .context("cannot prompt for a password without a terminal")?;
        }
        match dial::any_host(&self.settings).await {
            Err(error) if error.is::<dial::PasswordNeeded>() => {
                if prompt != Prompt::WhenNeeded || self.ask_password().is_err() {
                    bail!("{error:#}; set PGPASSWORD or use a password file");
                }
                dial::any_host(&self.settings).await
            }
            result => result,
        }
    }

    /// Makes later connections go to another database of the same server.
    pub fn switch_to(&mut self, dbname: &str) -> Result<()> {
        // From the start, because the password file has a line for each database.
        self.options.set("dbname", dbname)?;
        self.settings = Settings::new(&self.options, &environment)?;
        self.use_typed_password();
        Ok(())
    }

    /// Server settings that the environment asks for, such as `TimeZone` by `PGTZ`.
    pub fn server_settings(&self) -> &[(&'static str, String)] {
        &self.settings.server_settings
    }

    fn ask_password(&mut self) -> std::io::Result<()> {
        let user = zheap_output::escape::terminal(&self.settings.user);
        let password = rpassword::prompt_password(format!("Password for user {user}: "))?;
        self.typed_password = Some(password).filter(|password| !password.is_empty());
        self.use_typed_password();
        Ok(())
    }

    fn use_typed_password(&mut self) {
        if let Some(password) = &self.typed_password {
            for endpoint in &mut self.settings.endpoints {
                endpoint.password = Some(password.clone());
            }
        }
    }
}

fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
