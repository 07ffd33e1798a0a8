//! Checks that a side's tables have its access method. SQL that says `USING heap` would otherwise
//! have heap measured under zheap's name.

use anyhow::{Result, bail};

use super::session::Session;
use super::trial::STAGE;
use crate::scenario::Side;

/// The tables that were seen during a round.
#[derive(Default)]
pub struct Census {
    has_own: bool,
    /// The name and access method of a table that does not have the side's.
    stranger: Option<(String, String)>,
}

impl Census {
    /// Until one of the side's own kind is found: a step may make the tables, or convert them.
    pub async fn look(&mut self, session: &Session, side: &Side, other_schema: &str) -> Result<()> {
        if self.has_own {
            return Ok(());
        }
        let sql = format!(
            "SELECT coalesce(json_agg(json_build_array(c.relname, a.amname) ORDER BY c.oid), '[]')
             FROM pg_class c
               JOIN pg_am a ON a.oid = c.relam
               JOIN pg_namespace n ON n.oid = c.relnamespace
             WHERE c.relkind IN ('r', 'm')
               AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'zheap', '{STAGE}',
                                     '{other_schema}')"
        );
        let tables: Vec<(String, String)> = session.json(&sql).await?;
        let (own, others): (Vec<_>, Vec<_>) = tables
            .into_iter()
            .partition(|(_, method)| *method == side.access_method);
        self.has_own = !own.is_empty();
        if self.has_own || self.stranger.is_none() {
            self.stranger = others.into_iter().next();
        }
        Ok(())
    }

    /// Fails if only other tables were seen. Some of them beside the side's own may be meant.
    pub fn verdict(&self, side: &Side) -> Result<()> {
        const ADVICE: &str = "leave the access method out, or write USING ${access_method}";

        let own = &side.access_method;
        let place = side.method_choice.as_ref().unwrap_or(&side.place);
        match &self.stranger {
            _ if self.has_own => Ok(()),
            Some((table, method)) => {
                bail!(
                    "{place}: this side has no {own} table, and \"{table}\" is {method}; {ADVICE}"
                )
            }
            // A step made its tables, and dropped them again.
            None if side.method_choice.is_some() => {
                bail!("{place}: this side has no {own} table; {ADVICE}")
            }
            None => Ok(()),
        }
    }

    pub fn has_seen_tables(&self) -> bool {
        self.has_own || self.stranger.is_some()
    }

    /// For a side that has tables of both kinds.
    pub fn warning(&self, side: &Side) -> Option<String> {
        let (table, method) = self.stranger.as_ref()?;
        let place = side.method_choice.as_ref().unwrap_or(&side.place);
        Some(format!(
            "warning: {place}: \"{table}\" is a {method} table on the side {}, so work on it says nothing of {}",
            side.name, side.access_method
        ))
    }
}
