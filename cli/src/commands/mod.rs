//! One file per command.

mod advise;
mod bench;
mod changes;
mod console;
mod doctor;
mod exporter;
mod inspect;
mod manuals;
mod migrate;
mod rewrite;
mod salvage;
mod status;
mod top;
mod tune;
mod undo;
mod verify;

use anyhow::Result;
use zheap_db::Database;

use crate::args::{Cli, Command};

pub async fn run(cli: Cli) -> Result<()> {
    let database = || {
        Ok(Database::new(
            cli.connection.connector()?,
            cli.lock_timeout(),
        ))
    };
    let (format, max_wait) = (cli.format, cli.lock_timeout);
    match &cli.command {
        Command::Status(args) => status::run(database()?, args, format).await,
        Command::Top(args) => top::run(database()?, args, format).await,
        Command::Undo(command) => undo::run(database()?, command, format).await,
        Command::Tune(args) => tune::run(database()?, args, max_wait, format).await,
        Command::Inspect(command) => inspect::run(database, command, format).await,
        Command::Verify(args) => verify::run(database()?, args, format).await,
        Command::Salvage(args) => salvage::run(database()?, args, format).await,
        Command::Advise(args) => advise::run(database()?, args, format).await,
        Command::Migrate(args) => migrate::migrate(database()?, args, max_wait, format).await,
        Command::Shrink(args) => migrate::shrink(database()?, args, max_wait, format).await,
        Command::Changes(args) => changes::run(database()?, args, format).await,
        Command::Doctor(args) => doctor::run(database()?, args, format).await,
        Command::Bench(command) => bench::run(command, &cli.connection, format).await,
        Command::Exporter(args) => exporter::run(&cli, args).await,
        Command::Completions(args) => manuals::completions(args),
        Command::Man(args) => manuals::man(args),
    }
}
