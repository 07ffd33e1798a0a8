//! Runs the real binary against a real server:
//!
//!     tests/bin/with-server cargo test --manifest-path cli/Cargo.toml
//!
//! They are one program, because they share the server and some of them restart it.

mod advise;
mod advise_sizes;
mod advise_trial;
mod amcheck;
mod authentication;
mod blocked_rollback;
mod changes;
mod command_line;
mod connection;
mod damage;
mod dense;
mod doctor;
mod holders;
mod incident;
mod inspect;
mod inspect_file;
mod inspect_page;
mod migrate;
mod other_extensions;
mod oversized;
mod pooler;
mod purge;
mod repair;
mod rewrite;
mod standby;
mod status;
mod support;
mod tls;
mod top_plain;
mod top_screen;
mod top_tabs;
mod top_waits;
mod tune;
mod undo;
