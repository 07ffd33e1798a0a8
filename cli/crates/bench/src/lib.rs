//! `zheapctl bench`. See docs/bench.md.
//!
//! Imports point one way, down this list:
//!
//! | Module | Job |
//! |---|---|
//! | `remote` | has Ansible run a suite on other hosts |
//! | `run` | runs a suite, or the trial of a user's script, against a server |
//! | `report` | results as text, CSV, Markdown, HTML and SVG, and two results side by side |
//! | `summary` | runs become ratios, verdicts and met or missed targets |
//! | `scenario` | TOML files become the variants to run |
//! | `result` | the result file |
//! | `stats`, `metric` | the statistic, and what is measured |
//! | `options` | what a run is asked to do |

mod metric;
pub mod options;
mod remote;
mod report;
mod result;
mod run;
mod scenario;
mod stats;
mod summary;

pub use self::remote::{remote_arguments, run as run_on_hosts};
pub use self::report::compare::render as compare;
pub use self::report::list::{file as scenario_file, render as list};
pub use self::report::{Style, render as report};
pub use self::result::Document;
pub use self::run::run;
pub use self::run::trial::{Trial, run as run_trial};
pub use self::scenario::Scenario;
