//! How to get rid of a session, a prepared transaction or a replication slot.

use anyhow::{Result, ensure};
use zheap_output::quote;

use super::Session;

/// A backend's transaction. The same backend's next one is not meant.
#[derive(Clone, PartialEq, Eq)]
pub struct Transaction {
    pub pid: i32,
    pub xact_start: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Ending {
    /// A cancel would leave an idle transaction open.
    Terminate(Transaction),
    /// Enough for a statement that only waits.
    Cancel(Transaction),
    RollBack {
        gid: String,
        datname: String,
    },
    DropSlot(String),
}

impl Ending {
    pub fn name(&self) -> String {
        match self {
            Self::Terminate(backend) | Self::Cancel(backend) => format!("pid {}", backend.pid),
            Self::RollBack { gid, .. } => format!("gid {gid}"),
            Self::DropSlot(name) => format!("slot {name}"),
        }
    }

    pub fn statement(&self) -> String {
        format!("{};", self.command())
    }

    /// What it costs, or what to consider first.
    pub fn caution(&self) -> String {
        match self {
            Self::Terminate(_) => "Its session ends, and its transaction rolls back.".to_owned(),
            Self::Cancel(_) => "Its statement fails, and its transaction rolls back.".to_owned(),
            Self::RollBack { datname, .. } => format!(
                "Its changes are lost, so ask its transaction manager first. \
                 This works only in database {datname}."
            ),
            Self::DropSlot(_) => "Nothing is connected to it. If its standby is to come back, \
                                  start that instead, or it may need a new base backup."
                .to_owned(),
        }
    }

    /// Does what `statement` does.
    pub async fn perform(&self, session: &Session) -> Result<()> {
        if matches!(self, Self::RollBack { .. } | Self::DropSlot(_)) {
            return session.execute_alone(&self.statement()).await;
        }
        let sql = format!("SELECT to_json(({}))", self.command());
        let signalled: Option<bool> = session.query(&sql, &[]).await?;
        ensure!(
            signalled == Some(true),
            "{} is no longer in that transaction, and was left alone",
            self.name()
        );
        Ok(())
    }

    fn command(&self) -> String {
        match self {
            Self::Terminate(backend) => backend.signal("pg_terminate_backend"),
            Self::Cancel(backend) => backend.signal("pg_cancel_backend"),
            Self::RollBack { gid, .. } => format!("ROLLBACK PREPARED {}", quote::literal(gid)),
            Self::DropSlot(name) => {
                format!("SELECT pg_drop_replication_slot({})", quote::literal(name))
            }
        }
    }
}

impl Transaction {
    fn signal(&self, function: &str) -> String {
        let start = match &self.xact_start {
            Some(start) => format!("= {}", quote::literal(start)),
            None => "IS NULL".to_owned(),
        };
        let pid = self.pid;
        format!(
            "SELECT {function}(pid) FROM pg_stat_activity WHERE pid = {pid} AND xact_start {start}"
        )
    }
}
