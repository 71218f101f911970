//! Runs the engine in view of the user, and shows how a command ended.

use decom_core::{Ledger, Outcome, Provider, Report, Survey, Timing};

use super::Context;
use crate::failure::Failure;
use crate::picture::Sheet;
use crate::progress::Progress;
use crate::render::{self, View};

impl Context<'_> {
    pub(super) async fn carry_out(
        &mut self,
        provider: &dyn Provider,
        survey: Survey,
        timing: Timing,
        ledger: &mut Ledger,
    ) -> Report {
        let mut progress = Progress::new(self.terminal);
        let mut recorder = self.terminal.pictures.record(|| survey.plan_report(provider));
        let mut show = |event| {
            recorder.note(&event);
            progress.show(event);
        };
        decom_core::destroy(provider, survey, timing, ledger, &mut show, self.interrupt.comes()).await
    }

    pub(super) fn conclude(&self, view: View, mut report: Report, require_found: bool) -> Result<u8, Failure> {
        if require_found && !report.ever_seen && report.outcome == Outcome::NothingFound {
            report.outcome = Outcome::Failed;
            report.error = Some(format!("{}, and --require-found was given", render::nothing_found(&report)));
        }
        if self.terminal.json {
            self.terminal.print_json(&report)?;
        } else {
            self.terminal.say_result(&render::report(view, &report, self.terminal.verbose), report.outcome);
        }
        self.terminal.draw(|pictures| Sheet::of_cluster(view, &report, pictures));
        Ok(report.outcome.exit_code())
    }
}
