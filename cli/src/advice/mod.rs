//! Judges figures and estimates sizes. These are pure functions: nothing here asks the server.

pub mod cap;
pub mod discard;
pub mod doctor;
pub mod health;
pub mod migrate;
pub mod size;
pub mod tune;

/// `None` if there is nothing to take a share of.
pub fn percent(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
