//! Who holds undo back, and how to end them.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::output::quote;

/// `zheap.stat_undo_holders`.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Holder {
    pub holder_type: String,
    pub pid: Option<i32>,
    pub gid: Option<String>,
    pub slot_name: Option<String>,
    pub datname: Option<String>,
    pub usename: Option<String>,
    pub application_name: Option<String>,
    pub state: Option<String>,
    pub xact_start: Option<String>,
    pub xact_age_seconds: Option<f64>,
    pub backend_xid: Option<u64>,
    pub backend_xmin: Option<u64>,
    pub held_bytes: Option<u64>,
    pub freeable_bytes: Option<u64>,
    pub query: Option<String>,
}

impl Holder {
    /// Unique among the holders of one moment.
    pub fn name(&self) -> String {
        match (&self.gid, &self.slot_name) {
            (Some(gid), _) => format!("gid {gid}"),
            (_, Some(slot)) => format!("slot {slot}"),
            _ => format!("pid {}", self.pid.unwrap_or(0)),
        }
    }

    /// A backend is ended only if it is still in the same transaction. A cancel would not do: it
    /// leaves an idle transaction open.
    pub fn end_statement(&self) -> String {
        match (&self.gid, &self.slot_name) {
            (Some(gid), _) => format!("ROLLBACK PREPARED {};", quote::literal(gid)),
            (_, Some(slot)) => {
                format!("SELECT pg_drop_replication_slot({});", quote::literal(slot))
            }
            _ => format!("SELECT pg_terminate_backend(pid) {};", self.own_activity()),
        }
    }

    /// What ending it costs, or what to consider first.
    pub fn end_caution(&self) -> String {
        let database = self.datname.as_deref().unwrap_or_default();
        match self.holder_type.as_str() {
            "prepared" => format!(
                "Its changes are lost, so ask its transaction manager first. \
                 This works only in database {database}."
            ),
            "slot" => "Its standby must be stopped first, and may need a new base backup.".into(),
            "standby" => "It will reconnect: end the old query on the standby, \
                          or turn hot_standby_feedback off there."
                .into(),
            _ => "Its session ends, and its transaction rolls back.".into(),
        }
    }

    /// Does what `end_statement` does.
    pub async fn end(&self, session: &Session) -> Result<()> {
        if self.gid.is_some() || self.slot_name.is_some() {
            return session.execute_alone(&self.end_statement()).await;
        }
        let activity = self.own_activity();
        let sql = format!("SELECT to_json((SELECT pg_terminate_backend(pid) {activity}))");
        let ended: Option<bool> = session.query(&sql, &[]).await?;
        ensure!(
            ended == Some(true),
            "{} is no longer in that transaction, and was left alone",
            self.name()
        );
        Ok(())
    }

    fn own_activity(&self) -> String {
        let start = match &self.xact_start {
            Some(start) => format!("= {}", quote::literal(start)),
            None => "IS NULL".to_owned(),
        };
        let pid = self.pid.unwrap_or(0);
        format!("FROM pg_stat_activity WHERE pid = {pid} AND xact_start {start}")
    }
}
