//! What Linux and systemd say about the server's host.

mod files;
mod ids;
pub mod process;
pub mod topology;
pub mod unit;

pub use self::files::{BOOT_ID, Files, HOSTNAME, kilobytes, values};
pub use self::ids::Ids;
