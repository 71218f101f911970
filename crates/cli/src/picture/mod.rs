//! A result as a picture: the page of `--report`, and the graph of `--output dot` and `--output mermaid`.
//!
//! # Guarantees
//! - Names and tags stay text in every form, whatever they hold.
//! - A picture that cannot be delivered does not hide the verdict, but the exit status is then not 0.

mod diagram;
mod layout;
mod notation;
mod page;
mod recording;
mod scan;
mod scene;
mod sheet;
mod timeline;

use std::path::PathBuf;
use std::sync::Mutex;

use self::recording::Recording;
pub use self::sheet::Sheet;
use crate::args::{Command, DeleteWhat, Display, Output};
use crate::failure::Failure;
use crate::files;
use crate::terminal::{self, Terminal};

/// The pictures that were asked for, and what was recorded for them.
pub struct Pictures {
    file: Option<PathBuf>,
    output: Output,
    recordings: Mutex<Vec<Recording>>,
}

impl Pictures {
    pub fn new(display: &Display) -> Self {
        Self { file: display.report.clone(), output: display.output, recordings: Mutex::default() }
    }

    fn wants_graph(&self) -> bool {
        matches!(self.output, Output::Dot | Output::Mermaid)
    }

    fn are_wanted(&self) -> bool {
        self.file.is_some() || self.wants_graph()
    }

    /// Refuses a picture that `command` could not deliver.
    pub fn check(&self, command: &Command) -> Result<(), Failure> {
        if self.are_wanted() && !has_graph(command) {
            let flag = if self.wants_graph() { "--output dot and --output mermaid are" } else { "--report is" };
            return Err(Failure::usage(format!("{flag} for commands that look at clusters; this one has no graph")));
        }
        let Some(file) = &self.file else { return Ok(()) };
        let plans = match command {
            Command::Plan { plan, out, .. } => [plan, out],
            Command::Destroy { plan, .. } => [plan, &None],
            _ => [&None; 2],
        };
        let refuse = |why: &str| Failure::usage(format!("--report {} {why}", file.display()));
        files::check(file).map_err(|why| refuse(&why))?;
        let named_so =
            file.extension().is_some_and(|it| it.eq_ignore_ascii_case("html") || it.eq_ignore_ascii_case("htm"));
        if plans.into_iter().flatten().any(|plan| files::resolve(plan) == files::resolve(file)) {
            Err(refuse("is also the plan's file"))
        } else if !named_so && files::holds_other_than(file, "<!doctype html") {
            Err(refuse("exists and is not a web page; it would be lost"))
        } else {
            Ok(())
        }
    }
}

fn has_graph(command: &Command) -> bool {
    match command {
        Command::Delete(DeleteWhat::Cluster(kops)) => !kops.unregister,
        Command::Policy { .. } | Command::Schema { .. } | Command::Kinds { .. } => false,
        Command::Completions { .. } | Command::Man => false,
        _ => true,
    }
}

impl Terminal {
    /// Delivers the pictures that were asked for. `sheet` is called only if there are any.
    pub fn draw<'a>(&self, sheet: impl FnOnce(&Pictures) -> Sheet<'a>) {
        if !self.pictures.are_wanted() {
            return;
        }
        let sheet = sheet(&self.pictures);
        match self.pictures.output {
            Output::Dot => self.print(&notation::dot(&sheet, self.verbose)),
            Output::Mermaid => self.print(&notation::mermaid(&sheet, self.verbose)),
            Output::Text | Output::Json => {}
        }
        self.write_page(&sheet);
    }

    /// The page of an earlier run must not pass for this one's. Bad usage, though, changes no file.
    pub fn draw_failure(&self, failure: &Failure) {
        if failure.exit != 2 {
            self.write_page(&Sheet::of_failure(failure));
        }
    }

    fn write_page(&self, sheet: &Sheet<'_>) {
        let Some(file) = &self.pictures.file else { return };
        match files::write(file, &page::page(sheet)) {
            Ok(()) if self.quiet => {}
            Ok(()) => self.log(format!("The report is in {}", file.display())),
            Err(error) => {
                terminal::note_unwritten(&format!("the report was not written to {}", file.display()), &error)
            }
        }
    }
}
