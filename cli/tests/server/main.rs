//! Runs the real binary against a real server:
//!
//!     tests/bin/with-server cargo test --manifest-path cli/Cargo.toml
//!
//! They are one program, because they share the server and some of them restart it.

mod authentication;
mod changes;
mod command_line;
mod connection;
mod damage;
mod dense;
mod doctor;
mod incident;
mod inspect;
mod inspect_file;
mod inspect_page;
mod migrate;
mod pooler;
mod repair;
mod standby;
mod status;
mod support;
mod tls;
mod top_plain;
mod top_screen;
mod top_tabs;
mod tune;
mod undo;
