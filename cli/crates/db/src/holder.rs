//! Who holds undo back.

use serde::{Deserialize, Serialize};

use super::ending::{Ending, Transaction};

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
    pub held_since: Option<String>,
    /// The age of `held_since`.
    pub held_seconds: Option<f64>,
    pub transaction_bytes: Option<u64>,
    /// A writer in another database, whose xid no new snapshot here is seen to borrow.
    pub is_latent: bool,
    pub in_other_database: bool,
}

impl Holder {
    /// Unique among the holders of one moment.
    pub fn name(&self) -> String {
        self.ending().name()
    }

    /// Whether a connected standby speaks through it, with a replication slot or without.
    pub fn is_feedback(&self) -> bool {
        self.holder_type == "standby" || (self.slot_name.is_some() && self.pid.is_some())
    }

    pub fn is_stale_slot(&self) -> bool {
        self.slot_name.is_some() && self.pid.is_none()
    }

    /// The oldest transaction whose undo it keeps.
    pub fn horizon(&self) -> Option<u64> {
        self.backend_xid.into_iter().chain(self.backend_xmin).min()
    }

    /// This is no use against feedback: a slot in use cannot be dropped, and a standby reconnects.
    pub fn ending(&self) -> Ending {
        match (&self.gid, &self.slot_name) {
            (Some(gid), _) => Ending::RollBack {
                gid: gid.clone(),
                datname: self.datname.clone().unwrap_or_default(),
            },
            (_, Some(slot)) => Ending::DropSlot(slot.clone()),
            _ => Ending::Terminate(Transaction {
                pid: self.pid.unwrap_or(0),
                xact_start: self.xact_start.clone(),
            }),
        }
    }
}
