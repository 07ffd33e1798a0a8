//! Typed queries.
//!
//! Each query returns one JSON value, which serde turns into a struct. So a report is one
//! statement, and server types that the driver lacks, such as `xid8` and `pg_lsn`, need no code.

pub mod page;
mod session;
pub mod stats;
pub mod table;

pub use session::{Database, Session};
