//! One file per command.

mod changes;
mod console;
mod doctor;
mod inspect;
mod manuals;
mod migrate;
mod salvage;
mod status;
mod top;
mod tune;
mod undo;
mod verify;

use anyhow::Result;

use crate::args::{Cli, Command, Connection};
use crate::bench;
use crate::connect::{Arguments, Connector, Prompt};
use crate::db::Database;

pub async fn run(cli: Cli) -> Result<()> {
    let database = || Ok(Database::new(connector(&cli.connection)?, cli.lock_timeout));
    let format = cli.format;
    match &cli.command {
        Command::Status(args) => status::run(database()?, args, format).await,
        Command::Top(args) => top::run(database()?, args, format).await,
        Command::Undo(command) => undo::run(database()?, command, format).await,
        Command::Tune(args) => tune::run(database()?, args, format).await,
        Command::Inspect(command) => inspect::run(database, command, format).await,
        Command::Verify(args) => verify::run(database()?, args, format).await,
        Command::Salvage(args) => salvage::run(database()?, args, format).await,
        Command::Migrate(args) => migrate::run(database()?, args, format).await,
        Command::Changes(args) => changes::run(database()?, args, format).await,
        Command::Doctor(args) => doctor::run(database()?, args, format).await,
        Command::Bench(command) => bench::run(command, format, &cli.connection, connector).await,
        Command::Exporter(args) => crate::exporter::run(&cli, args).await,
        Command::Completions(args) => manuals::completions(args),
        Command::Man(args) => manuals::man(args),
    }
}

fn connector(args: &Connection) -> Result<Connector> {
    let prompt = match (args.no_password, args.password) {
        (true, _) => Prompt::Never,
        (_, true) => Prompt::Always,
        _ => Prompt::WhenNeeded,
    };
    let arguments = Arguments {
        host: args.host.as_deref(),
        port: args.port.as_deref(),
        user: args.username.as_deref(),
        dbname: args.dbname.as_deref(),
    };
    Connector::new(&arguments, prompt)
}
