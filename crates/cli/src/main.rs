//! The `decom` command.

mod args;
mod call_notices;
mod commands;
mod failure;
mod files;
mod metrics;
mod panics;
mod picture;
mod progress;
mod providers;
mod render;
mod request;
mod schema;
mod terminal;

use std::process::ExitCode;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::failure::Failure;
use crate::terminal::Terminal;

fn main() -> ExitCode {
    let (cli, notes) = match args::parse(&Vec::from_iter(std::env::args_os())) {
        Ok(parsed) => parsed,
        Err(message) => return terminal::print_usage(&message).into(),
    };
    let terminal = Terminal::new(&cli.display);
    panics::end_as_failures(terminal.json);
    notes.into_iter().for_each(|note| terminal.log(format!("note: {note}")));
    let calls = (cli.display.verbose > 1).then(|| {
        // Only decom's own lines: the SDK's debug output holds request headers.
        let ours = Targets::new().with_target("decom", LevelFilter::DEBUG);
        let lines = tracing_subscriber::fmt::layer().with_writer(|| terminal::LogWriter).with_target(false);
        lines.with_filter(ours)
    });
    tracing_subscriber::registry().with(calls).with(call_notices::layer(terminal.quiet)).init();
    let result =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::could_not_run).and_then(
            |runtime| {
                let result = runtime.block_on(commands::run(cli.command, &terminal));
                // A question that Ctrl-C has cut short still has a thread reading the terminal.
                runtime.shutdown_background();
                result
            },
        );
    let exit = result.unwrap_or_else(|failure| {
        terminal.fail(&failure);
        failure.exit
    });
    terminal::exit_status(exit).into()
}
