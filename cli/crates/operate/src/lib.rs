//! What the commands that watch, tune and inspect a server make of what they read.
//!
//! Imports point one way, down this list:
//!
//! | Module | Job |
//! |---|---|
//! | `tui` | the live screen |
//! | `report` | turns what was read into text and CSV, with no I/O of its own |
//! | `monitor` | samples over time: rates, reconnection |
//! | `advice` | judges figures and estimates sizes: pure functions |
//! | `sql` | finds the tables and columns in users' statements |

pub mod advice;
pub mod monitor;
pub mod report;
pub mod sql;
pub mod tui;
