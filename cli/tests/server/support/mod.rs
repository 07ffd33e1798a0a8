mod pty;
pub mod purging;
mod run;
mod server;
mod standby;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use pty::Pty;
pub use run::{
    Run, Stream, assert_harmless, assert_says, assert_within_a_tenth, closed_pipe, csv_records,
    line_with, parse, statements,
};
pub use server::{Server, Session, as_server_user};
pub use standby::Standby;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Polls `done`. False if it never came true.
#[must_use]
pub fn eventually(mut done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !done() {
        if Instant::now() > deadline {
            return false;
        }
        sleep(Duration::from_millis(20));
    }
    true
}
