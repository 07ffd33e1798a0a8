//! One file per command.

mod inspect_page;
mod top;

use anyhow::Result;

use crate::args::{Cli, Command, Connection, Inspect};
use crate::connect::{Arguments, Connector, Prompt};
use crate::db::Database;

pub async fn run(cli: Cli) -> Result<()> {
    let database = Database::new(connector(&cli.connection)?, cli.lock_timeout);
    match cli.command {
        Command::Top(args) => top::run(database, &args, cli.format).await,
        Command::Inspect(Inspect::Page(args)) => {
            inspect_page::run(database, &args, cli.format).await
        }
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
