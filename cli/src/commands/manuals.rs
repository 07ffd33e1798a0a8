//! `zheapctl man` and `zheapctl completions`, both from the definition of the command line.

use std::fs;

use anyhow::{Context, Result};
use clap::CommandFactory;
use zheap_output as output;

use crate::args::{Cli, Completions, Man};

pub fn man(args: &Man) -> Result<()> {
    fs::create_dir_all(&args.folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &args.folder))
        .with_context(|| format!("cannot write man pages into {}", args.folder.display()))
}

pub fn completions(args: &Completions) -> Result<()> {
    // Not straight to standard output, where a closed pipe would make the generator panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "zheapctl", &mut script);
    output::print(&String::from_utf8(script)?)
}
