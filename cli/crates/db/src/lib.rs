//! Typed queries.
//!
//! Each query returns one JSON value, which serde turns into a struct. So a report is one
//! statement, and server types that the driver lacks, such as `xid8` and `pg_lsn`, need no code.

pub mod amcheck;
pub mod backend;
pub mod blocker;
pub mod changes;
pub mod ending;
pub mod extension;
pub mod heat;
pub mod history;
pub mod holder;
pub mod host;
pub mod migrate;
pub mod neighbours;
pub mod page;
pub mod purge;
mod put_back;
pub mod rewrite;
pub mod row;
pub mod salvage;
mod session;
pub mod stats;
pub mod survey;
pub mod table;
pub mod tune;
pub mod twin;
pub mod undo;
pub mod verify;

pub use session::{Database, QueryError, Session};
