//! Judges figures and estimates sizes. These are pure functions: nothing here asks the server.

pub mod adoption;
pub mod cap;
pub mod discard;
pub mod doctor;
pub mod health;
pub mod holders;
pub mod incident;
pub mod migrate;
pub mod rewrite;
pub mod size;
pub mod tune;
pub mod waits;
pub mod wording;

/// `None` if there is nothing to take a share of.
pub fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
