//! Connections for programs that zheapctl starts, and to servers that it starts.

use anyhow::Result;

use super::endpoint::Endpoint;
use super::keywords::{KEYWORDS, Options};
use super::settings::Settings;
use super::{Connector, Prompt};

impl Connector {
    /// Ignores the environment, which could lead to another server.
    pub fn to_socket(directory: &str, port: u16, user: &str) -> Result<Self> {
        let mut options = Options::default();
        options.set("host", directory)?;
        options.set("port", &port.to_string())?;
        options.set("user", user)?;
        // Or the password file would be read, and complained about.
        options.set("password", "unused")?;
        Ok(Self {
            settings: Settings::new(&options, &|_| None)?,
            options,
            prompt: Prompt::Never,
            typed_password: None,
        })
    }

    /// For a database that zheapctl made, which no password file can know.
    pub fn switch_keeping_password(&mut self, dbname: &str) {
        self.settings.driver.dbname(dbname);
    }

    /// A connection string for such a program, if the `environment` alone is unsafe. A libpq
    /// before 16 ignores `PGREQUIREAUTH`, and would log in unchecked, but refuses the keyword.
    pub fn safeguards(&self) -> Option<String> {
        // The value has been checked, and so needs no quotes.
        Some(format!(
            "require_auth={}",
            self.options.get("require_auth")?
        ))
    }

    /// Each of libpq's variables, with the value that makes a program connect as this does, or
    /// `None` if it must be unset. Unlike arguments, variables are hidden from other users.
    pub fn environment(&self) -> Vec<(&'static str, Option<String>)> {
        let endpoints = &self.settings.endpoints;
        let list = |part: fn(&Endpoint) -> String| {
            Some(endpoints.iter().map(part).collect::<Vec<_>>().join(","))
        };
        let value = |keyword| match keyword {
            // Its values are among the others already, and it would override them.
            "service" => None,
            "host" => list(|endpoint| endpoint.host.clone()),
            "hostaddr" => list(Endpoint::numeric_address),
            "port" => list(|endpoint| endpoint.port.to_string()),
            "user" => Some(self.settings.user.clone()),
            "dbname" => self.settings.driver.get_dbname().map(str::to_owned),
            "password" => endpoints.iter().find_map(|e| e.password.clone()),
            _ => self.options.get(keyword).map(str::to_owned),
        };
        let variables = KEYWORDS.iter();
        variables
            .filter_map(|&(keyword, variable)| Some((variable?, value(keyword))))
            .collect()
    }
}
