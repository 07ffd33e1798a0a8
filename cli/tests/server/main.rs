//! Runs the real binary against a real server:
//!
//!     tests/bin/with-server cargo test --manifest-path cli/Cargo.toml
//!
//! They are one program, because they share the server and some of them restart it.

mod authentication;
mod command_line;
mod connection;
mod inspect_page;
mod support;
mod tls;
mod top_plain;
mod top_screen;
