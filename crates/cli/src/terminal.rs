//! Every byte that decom prints passes through here, so no control character from a tag reaches a terminal.

use std::io::{self, IsTerminal, Write};

use decom_core::printable;
use serde::Serialize;

use crate::args::{Display, Output};
use crate::failure::Failure;

pub struct Terminal {
    pub json: bool,
    pub verbose: bool,
    pub quiet: bool,
    /// Whether progress may redraw itself.
    pub live: bool,
}

impl Terminal {
    pub fn new(display: &Display) -> Self {
        let live = io::stderr().is_terminal()
            && display.verbose < 2
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { json: display.output == Output::Json, verbose: display.verbose > 0, quiet: display.quiet, live }
    }

    /// Lines for a person: on stdout, unless that is kept for JSON.
    pub fn say(&self, lines: &[String]) {
        if self.json { put(io::stderr().lock(), lines) } else { put(io::stdout().lock(), lines) }
    }

    pub fn log(&self, line: String) {
        put(io::stderr().lock(), &[line]);
    }

    pub fn print_json(&self, value: &impl Serialize) -> Result<(), Failure> {
        let text = serde_json::to_string_pretty(value).map_err(Failure::could_not_run)?;
        // A line break within a JSON string is already escaped.
        put(io::stdout().lock(), &text.split('\n').collect::<Vec<_>>());
        Ok(())
    }

    pub fn fail(&self, failure: &Failure) {
        self.log(format!("error: {}", failure.message));
        if self.json {
            let outcome = if failure.exit == 130 { "interrupted" } else { "failed" };
            let result = serde_json::json!({"format_version": decom_core::Report::FORMAT_VERSION, "outcome": outcome, "error": failure.message});
            put(io::stdout().lock(), &[result.to_string()]);
        }
    }

    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal()
    }

    /// Returns the answer in lower case. The end of input is an empty answer.
    pub async fn ask(&self, question: &str) -> Result<String, Failure> {
        write!(io::stderr(), "{} ", printable(question)).map_err(Failure::could_not_run)?;
        let read = || {
            let mut answer = String::new();
            io::stdin().read_line(&mut answer).map(|_| answer.trim().to_lowercase())
        };
        tokio::task::spawn_blocking(read).await.map_err(Failure::could_not_run)?.map_err(Failure::could_not_run)
    }
}

/// A reader that has gone away, as `head` does, must not stop a teardown half way. The exit status still tells.
fn put(out: impl Write, lines: &[impl AsRef<str>]) {
    let mut out = io::BufWriter::new(out);
    let written = lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line.as_ref())));
    if let Err(error) = written.and_then(|()| out.flush())
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        drop(writeln!(io::stderr(), "warning: output was lost: {error}"));
    }
}

/// Takes one log line for each write.
pub struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        put(io::stderr().lock(), &[String::from_utf8_lossy(line).trim_end()]);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
