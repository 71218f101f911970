//! `destroy` on both sides: the Cluster alone, then what its controllers leave in the cloud, then what is left of its
//! objects, then a last look at each side.

use std::time::Duration;

use decom_core::{DataChoice, Error, Ledger, Outcome, Policy, Report, Survey, Timing};
use decom_kube::{CloudSide, Management};
use tokio::time::{Instant, sleep};

use super::one::{CloudLook, Sides, survey_kube};
use super::{Context, Deadline};
use crate::args::Common;
use crate::failure::Failure;
use crate::progress::Progress;
use crate::render::View;
use crate::request::Request;

/// Controllers are given twice `--settle` to make progress, and at least this.
const LEAST_STALL: Duration = Duration::from_secs(5);
/// How long a run that was cut short may take to find out what remains.
const LAST_LOOK: Duration = Duration::from_secs(15);

/// Why a run ends before its last step.
struct Stop(Outcome, Option<String>);

impl Context<'_> {
    pub(in crate::commands) async fn destroy_kube(
        &mut self,
        common: &Common,
        request: Request,
        yes: bool,
    ) -> Result<u8, Failure> {
        let mut sides = self.look_at_both(common, &request, View::Destroy).await?;
        sides.check_keeps(common)?;
        if let Some(saved) = &request.saved {
            sides.survey.bind(saved);
            match (&mut sides.cloud, &sides.saved.cloud) {
                (Some(cloud), Some(plan)) if plan.identity.account == cloud.side.provider.identity().account => {
                    cloud.survey.bind(plan);
                }
                (Some(_), _) => return Err(Failure::usage("the plan does not cover the cluster's cloud account")),
                (None, _) => {}
            }
        }
        if refusal(&sides).is_none() {
            self.agree(&mut sides, &request, yes).await?;
        }
        if let Some(why) = refusal(&sides) {
            let mut report = sides.survey.verify_report(&sides.management);
            if report.outcome == Outcome::Found {
                report.outcome = Outcome::Blocked;
            }
            report.notes.extend(sides.notes.into_iter().chain([why]));
            return self.conclude_both(View::Destroy, report, None, common);
        }
        let Sides { management, mut survey, mut began, mut ledger, cloud, options, deadline, notes, .. } = sides;
        let first = survey.verify_report(&management);
        let mut cloud_report = None;
        let mut stop = self.let_controllers_work(&management, common, &deadline).await.err();
        if stop.is_none() && cloud.is_some() {
            // A hook refuses only once it is asked, and a member may have been paused or held meanwhile.
            let look = survey_kube(&management, common, &options, &ledger);
            let held =
                || Stop(Outcome::Blocked, Some("the cloud was not touched: the cluster is paused or held".into()));
            stop =
                self.watching(&management, &deadline, look).await.err().or_else(|| management.is_halted().then(held));
        }
        let mut cleared = None;
        if let Some(CloudLook { side, survey, mut ledger }) = cloud.filter(|_| stop.is_none()) {
            match self.clear_cloud(&management, (&side, survey, &mut ledger), common, &deadline).await {
                Ok((report, end)) => (cloud_report, cleared, stop) = (Some(report), Some(side), end),
                Err(end) => stop = Some(end),
            }
        }
        if management.has_begun() {
            began = Instant::now();
            let limit = if stop.is_some() { LAST_LOOK } else { deadline.left() };
            match self.interrupt.unless(limit, survey_kube(&management, common, &options, &ledger)).await {
                Ok(fresh) => survey = fresh,
                Err(failure) => stop = stop.or(Some(Stop::from(failure))),
            }
            request.saved.iter().for_each(|saved| survey.bind(saved));
        }
        let mut report = if stop.is_some() {
            survey.verify_report(&management)
        } else {
            self.clear(&management, survey, Timing::new(deadline.left_at(began), Duration::ZERO), &mut ledger).await
        };
        if stop.is_none() && report.outcome.exit_code() == 0 {
            let proof =
                last_look(&management, cleared.as_ref().zip(cloud_report.as_mut()), &options.policy, common.settle);
            stop = self.watching(&management, &deadline, proof).await.err();
        }
        if report.outcome == Outcome::NothingFound {
            (report.outcome, report.ever_seen) = (clean_if_seen(first.outcome), first.ever_seen);
        }
        if let Some(Stop(outcome, why)) = stop {
            report.outcome = outcome;
            if outcome == Outcome::Failed { report.error = why } else { report.notes.extend(why) }
        }
        report.notes.extend(notes);
        report.seconds = deadline.start.elapsed().as_millis() as f64 / 1000.0;
        self.conclude_both(View::Destroy, report, cloud_report, common)
    }

    /// Shows both plans, asks, and looks again: anything may be kept or held while a person thinks.
    async fn agree(&mut self, sides: &mut Sides, request: &Request, yes: bool) -> Result<(), Failure> {
        let asked = Instant::now();
        if let Some(cloud) = sides.cloud.as_mut().filter(|cloud| !yes && !cloud.survey.undecided_data().is_empty()) {
            self.decide_data(&mut cloud.survey).await?;
            if cloud.survey.undecided_data().is_empty() {
                // Whatever was to be deleted is gone by the time that a finalizer is looked at.
                sides.management.decide_data(DataChoice::Keep);
            }
        }
        let busy = sides.survey.has_work() || sides.cloud.as_ref().is_some_and(|cloud| cloud.survey.has_work());
        if busy && !(yes && self.terminal.quiet) {
            let (report, cloud) = sides.plan_reports();
            self.show_both(View::Preview, &report, cloud.as_ref());
        }
        if !yes {
            if busy {
                self.confirm(&request.target).await?;
            }
            sides.deadline.excuse(asked);
            if let Some(CloudLook { side, survey, .. }) = &mut sides.cloud {
                survey.bind(&survey.save());
                if busy && sides.management.is_live() {
                    self.interrupt.unless(sides.deadline.left(), survey.look_again(&*side.provider)).await?;
                }
            }
            if busy {
                sides.began = Instant::now();
                self.interrupt.unless(sides.deadline.left(), sides.survey.look_again(&sides.management)).await?;
            }
        }
        Ok(())
    }

    /// Does `work`, unless the Cluster objects, the deadline passes or the user interrupts.
    async fn watching<T, E: Into<Failure>>(
        &mut self,
        management: &Management,
        deadline: &Deadline,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Stop> {
        tokio::select! {
            result = Box::pin(work) => result.map_err(|error| Stop::from(error.into())),
            why = management.objection() => Err(Stop(Outcome::Blocked, Some(why))),
            () = self.interrupt.comes() => Err(Stop(Outcome::Interrupted, None)),
            () = sleep(deadline.left()) => Err(Stop(Outcome::TimedOut, None)),
        }
    }

    async fn let_controllers_work(
        &mut self,
        management: &Management,
        common: &Common,
        deadline: &Deadline,
    ) -> Result<(), Stop> {
        let terminal = self.terminal;
        let mut tell = |left: usize| {
            if !terminal.quiet {
                terminal
                    .log(format!("the Cluster is being deleted; {left} of its objects are left to its controllers"));
            }
        };
        let stall = common.settle.saturating_mul(2).max(LEAST_STALL);
        self.watching(management, deadline, management.delete_cluster(stall, &mut tell)).await
    }

    /// Returns the report, and why the run must end here.
    async fn clear_cloud(
        &mut self,
        management: &Management,
        (side, mut survey, ledger): (&CloudSide, Survey, &mut Ledger),
        common: &Common,
        deadline: &Deadline,
    ) -> Result<(Report, Option<Stop>), Stop> {
        let (provider, timeout) = (&*side.provider, deadline.left());
        self.watching(management, deadline, survey.look_again(provider)).await?;
        if side.off_limits.is_some() {
            return Ok((survey.verify_report(provider), None));
        }
        let (mut progress, mut objection) = (Progress::new(self.terminal), None);
        let interrupt = async {
            tokio::select! {
                () = self.interrupt.comes() => {}
                why = management.objection() => objection = Some(why),
            }
        };
        let mut recorder = self.terminal.pictures.record(|| survey.plan_report(provider));
        let mut show = |event| {
            recorder.note(&event);
            progress.show(event);
        };
        let timing = Timing::new(timeout, common.settle);
        let mut report = decom_core::destroy(provider, survey, timing, ledger, &mut show, interrupt).await;
        if objection.is_some() {
            report.outcome = Outcome::Blocked;
        }
        let ended =
            objection.is_some() || matches!(report.outcome, Outcome::Interrupted | Outcome::Failed | Outcome::TimedOut);
        let stop = ended.then(|| Stop(report.outcome, objection.or(report.error.clone())));
        Ok((report, stop))
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        if failure.exit == 130 {
            Self(Outcome::Interrupted, None)
        } else {
            Self(Outcome::Failed, Some(failure.message))
        }
    }
}

/// Gives a tool that owned the Cluster its time to bring it back, then looks at a clean cloud side once more.
async fn last_look(
    management: &Management,
    cloud: Option<(&CloudSide, &mut Report)>,
    policy: &Policy,
    settle: Duration,
) -> Result<(), Error> {
    if management.may_come_back() {
        sleep(settle).await;
    }
    if let Some((side, report)) = cloud.filter(|(_, report)| report.outcome.exit_code() == 0) {
        let mut policy = policy.clone();
        // Any data that a clean run has left was kept on purpose.
        policy.data = policy.data.or(Some(DataChoice::Keep));
        let survey = Survey::take(&*side.provider, side.target.clone(), policy, &Ledger::default()).await?;
        let mut fresh = survey.verify_report(&*side.provider);
        if fresh.outcome.exit_code() != 0 {
            (fresh.deleted, fresh.untagged) = (report.deleted.clone(), report.untagged.clone());
            *report = fresh;
        }
    }
    Ok(())
}

/// The controllers may have left nothing for decom to see go.
fn clean_if_seen(first: Outcome) -> Outcome {
    if first == Outcome::NothingFound { first } else { Outcome::Clean }
}

/// Why not even the Cluster may be deleted.
fn refusal(sides: &Sides) -> Option<String> {
    if sides.management.is_halted() {
        return Some("nothing was changed on either side: the cluster is paused, kept or held".into());
    }
    let cloud = sides.cloud.as_ref().filter(|_| sides.management.is_live())?;
    // CAPA never deletes workload data or backups.
    let at_risk = |kind: &str| !["volume", "snapshot", "image", "file-system"].contains(&kind);
    let (kept, why) = cloud.survey.kept_by_user().into_iter().find(|(kept, _)| at_risk(&kept.key.kind))?;
    Some(format!("nothing was changed: {kept} is kept ({why}), and the controllers would delete it"))
}
