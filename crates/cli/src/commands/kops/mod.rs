//! `delete cluster`, as `kops` spells it: a destroy that takes its bounds from the stored spec, and then removes that.

mod account;
mod choice;
mod spec;
mod state;
mod store;
mod yaml;

use std::time::Duration;

use decom_core::{Access, Identity, Key, Outcome, Report, Timing, near_names};
use schemars::JsonSchema;
use serde::Serialize;

use self::account::Confirmation;
use self::spec::Spec;
use self::state::{State, Stays};
use self::store::Location;
use super::{Context, Seen, check_account};
use crate::args::{Common, Data, Kops};
use crate::failure::Failure;
use crate::render::{self, View};
use crate::request::{Request, agree};

const ONCE_CLEAN: &str = " once the cloud is proved clean";
const PREVIEW: &str = "this is a preview, and nothing was changed; pass --yes to delete";

#[derive(Serialize, JsonSchema)]
pub struct Unregistered<'a> {
    format_version: u32,
    /// `planned`, `unregistered` or `nothing-found`.
    outcome: &'a str,
    cluster: &'a str,
    /// The URL of the cluster's state.
    state: String,
    notes: Vec<String>,
}

impl Context<'_> {
    pub(super) async fn delete_cluster(&mut self, mut kops: Kops) -> Result<u8, Failure> {
        let name = choice::name(&kops)?;
        if let Some(wait) = kops.wait {
            kops.common.timeout = if wait.is_zero() { Duration::MAX } else { wait };
        }
        let state = self.read_state(&kops, &name).await?;
        // With --external the store is not read, so one that decom cannot use is no error.
        let store = choice::location(&kops).ok().flatten();
        let Kops { mut common, yes, unregister, .. } = kops;
        let mut state = match state {
            Some(state) if unregister => return self.unregister(state, &name, yes).await,
            state => state,
        };
        if let Some(state) = &mut state {
            self.interrupt.unless(common.timeout, state.read_instance_groups()).await?;
        }
        let request = request(&mut common, &name, store, state.as_ref().and_then(|it| it.spec.as_ref()))?;
        if let Some(state) = state.take_if(|state| state.spec.is_none()) {
            return self.confirm_gone(&common, request, state, yes).await;
        }
        let Seen { request, provider, mut ledger, mut survey, time_left } = self.look(&common, request).await?;
        let named = state.as_ref().and_then(|state| state.spec.as_ref()?.account.as_deref());
        check_account(provider.identity(), "its instance groups use an instance profile of", named)?;
        survey.check_keeps(&common.decisions.keep)?;
        // A plain `destroy` would not know what is borrowed.
        survey.set_rerun_command(rerun(&request, &common, state.as_ref(), provider.identity()));
        let mut plan = survey.plan_report(&*provider);
        let confirmation = state.as_ref().map(|state| Confirmation::new(&ledger, state));
        let mut refusal = None;
        if let Some((state, confirmation)) = state.as_ref().zip(confirmation.as_ref()) {
            let confirmed = common.access.account.is_some() || named.is_some() || confirmation.is_recorded();
            let why = match survey.is_only_elsewhere() {
                true => Some("the spec's VPC holds nothing of the cluster, but another has its marks".into()),
                false => self.interrupt.unless(common.timeout, account::doubt(state, &plan, confirmed)).await?,
            };
            refusal = why.map(|why| (why, state.folder.url()));
        }
        match &refusal {
            Some((why, url)) => {
                plan.notes.push(format!("with --yes nothing is deleted, and the state in {url} stays: {why}"))
            }
            None => plan.notes.extend(state.iter().flat_map(|state| state.preview(ONCE_CLEAN))),
        }
        if !yes {
            if refusal.is_some() {
                // Their fixes would confirm this account with --account.
                plan.blockers.clear();
            }
            plan.notes.push(PREVIEW.into());
            return self.conclude(View::Plan, plan, common.require_found);
        }
        if let Some((why, url)) = refusal {
            let mut report = survey.verify_report(&*provider);
            report.blockers.clear();
            if !(common.require_found && report.outcome == Outcome::NothingFound && !report.ever_seen) {
                stays(&mut report, Stays::Blocked(why), &url);
            }
            return self.conclude(View::Verify, report, common.require_found);
        }
        if survey.has_work() {
            confirmation.iter().for_each(Confirmation::record);
        }
        let warnings = survey.warnings();
        plan.notes.retain(|note| !warnings.contains(note));
        if survey.has_work() && !self.terminal.quiet {
            self.terminal.say(&render::report(View::Preview, &plan, self.terminal.verbose));
        }
        let mut report = self.carry_out(&*provider, survey, Timing::new(time_left, common.settle), &mut ledger).await;
        if let Some(state) = &mut state {
            self.remove_if_clean(state, &mut report, &common).await;
            confirmation.iter().filter(|_| !state.has_files()).for_each(Confirmation::forget);
        }
        if report.outcome == Outcome::Clean {
            report
                .notes
                .push(format!("your kubeconfig is as it was; `kubectl config delete-context {name}` tidies it"));
        }
        self.conclude(View::Destroy, report, common.require_found)
    }

    async fn read_state(&mut self, kops: &Kops, name: &str) -> Result<Option<State>, Failure> {
        if kops.external {
            return Ok(None);
        }
        let flags = &kops.common.access;
        let Some(store) = choice::location(kops)? else {
            if flags.region.is_none() || kops.unregister {
                return Err(Failure::usage(
                    "no state store is set; pass --state or set KOPS_STATE_STORE, or go by tags alone with --external \
                     --region R",
                ));
            }
            self.terminal.log("note: no state store is set, so this goes by tags alone, as --external does".into());
            return Ok(None);
        };
        let mut access = Access::default();
        (access.region, access.any_region) = (flags.region.clone(), flags.any_region);
        (access.profile, access.role_arn) = (flags.profile.clone(), flags.role_arn.clone());
        let with_backups = matches!(kops.common.decisions.data, Some(Data::Delete));
        let state = self.interrupt.unless(kops.common.timeout, State::read(store, name, &access, with_backups)).await?;
        if state.spec.is_none() {
            let neighbours = async { Ok::<_, Failure>(state.folder.neighbours().await) };
            let neighbours = self.interrupt.unless(kops.common.timeout, neighbours).await?;
            let near = near_names(name, neighbours.iter().map(String::as_str)).map(|near| format!("; {near}"));
            self.terminal.log(format!("note: {name} is not in {}{}", state.folder.store, near.unwrap_or_default()));
        }
        Ok(Some(state))
    }

    /// Without a spec nothing in the cloud is deleted. A run that has finished before finds nothing, and succeeds.
    async fn confirm_gone(
        &mut self,
        common: &Common,
        request: Request,
        mut state: State,
        yes: bool,
    ) -> Result<u8, Failure> {
        let Seen { provider, survey, .. } = self.look(common, request).await?;
        let (mut report, url) = (survey.verify_report(&*provider), state.folder.url());
        if survey.has_work() {
            return Err(Failure::usage(format!(
                "there is no {url}/config, but {} has resources in {}; nothing was changed. Check --state. \
                 If an earlier run removed the state, they may be what the cluster borrowed, and --unregister --data \
                 delete removes its backups. --external goes by tags alone, and so would take what was borrowed",
                report.cluster, report.identity.region
            )));
        }
        report.notes.push(format!("there is no {url}/config"));
        let placed = report.ever_seen || common.access.account.is_some();
        if state.has_files() || (state.would_take_backups() && !placed) {
            // The cluster may well be running in another region or account.
            let why = "without its spec the cluster's account and region are unknown; if it is gone, use --unregister";
            stays(&mut report, Stays::Blocked(why.into()), &url);
        } else if yes {
            self.remove_if_clean(&mut state, &mut report, common).await;
        } else {
            report.notes.extend(state.preview(" with --yes"));
        }
        self.conclude(View::Verify, report, common.require_found)
    }

    async fn remove_if_clean(&mut self, state: &mut State, report: &mut Report, common: &Common) {
        let url = state.folder.url();
        if report.outcome.exit_code() != 0 || (common.require_found && !report.ever_seen) {
            return report.notes.push(format!("the state in {url} stays until a run proves the cloud clean"));
        }
        match self.unless_interrupted(state.remove()).await {
            Ok(notes) => report.notes.extend(notes),
            Err(why) => stays(report, why, &url),
        }
    }

    async fn unless_interrupted<T>(&mut self, work: impl Future<Output = Result<T, Stays>>) -> Result<T, Stays> {
        tokio::select! {
            result = Box::pin(work) => result,
            () = self.interrupt.comes() => Err(Stays::Interrupted),
        }
    }

    /// The cloud is not looked at, so there is no report, and the outcome is never "clean".
    async fn unregister(&mut self, mut state: State, name: &str, yes: bool) -> Result<u8, Failure> {
        let url = state.folder.url();
        let (outcome, mut notes) = if yes {
            let notes = self.unless_interrupted(state.remove()).await.map_err(|why| match why {
                Stays::Blocked(why) => Failure { exit: 3, message: format!("the state in {url} stays: {why}") },
                Stays::Failed(why) => Failure::could_not_run(format!("the state in {url} stays: {why}")),
                Stays::Interrupted => Failure { exit: 130, message: "interrupted; run again to finish".into() },
            })?;
            (if state.spec.is_some() { "unregistered" } else { "nothing-found" }, notes)
        } else {
            ("planned", [state.preview(""), vec![PREVIEW.into()]].concat())
        };
        let region = state.spec.and_then(|spec| spec.region).unwrap_or("REGION".into());
        notes.push(format!("the cloud was not looked at; `decom verify --cluster {name} --region {region}` does that"));
        if self.terminal.json {
            let format_version = Report::FORMAT_VERSION;
            self.terminal.print_json(&Unregistered { format_version, outcome, cluster: name, state: url, notes })?;
        } else {
            let notes = notes.iter().map(|note| format!("  {note}"));
            self.terminal.say(&[format!("Cluster {name}, state alone:")].into_iter().chain(notes).collect::<Vec<_>>());
        }
        Ok(0)
    }
}

fn request(common: &mut Common, name: &str, store: Option<Location>, spec: Option<&Spec>) -> Result<Request, Failure> {
    common.target.cluster = Some(name.into());
    // kops assumes this role for the cloud, but not for the store.
    common.access.role_arn = common.access.role_arn.take().or_else(|| choice::variable("KOPS_AWS_ROLE_ARN"));
    if let Some(spec) = spec {
        agree("--region", common.access.region.as_deref(), spec.region.as_deref())?;
        agree("--vpc", common.target.vpc.as_deref(), spec.network.as_deref())?;
        if let Some(key) = spec.borrowed.iter().find(|key| common.decisions.adopt.iter().any(|id| **id == *key.id)) {
            return Err(Failure::usage(format!("--adopt names {key}, but the stored spec says that it is borrowed")));
        }
        common.access.region = spec.region.clone().or(common.access.region.take());
        common.target.vpc = spec.network.clone().or(common.target.vpc.take());
        if common.access.region.is_none() {
            return Err(Failure::usage(
                "the stored spec gives no subnet's zone; unless it is cut off, say where the cluster is with --region",
            ));
        }
    }
    // A store may serve other clusters, whatever its bucket's tags say.
    let others = spec.iter().flat_map(|spec| &spec.stores).filter_map(|(_, url)| Location::parse(url).ok());
    let buckets = store.into_iter().chain(others).filter_map(|store| match store {
        Location::S3 { bucket, .. } => Some(Key::new("bucket", &bucket)),
        Location::Disk(_) => None,
    });
    let borrowed = spec.iter().flat_map(|spec| spec.borrowed.iter().cloned()).chain(buckets);
    let mut request = Request::new(common, None)?;
    request.settings =
        serde_json::to_value(decom_aws::Settings::borrowing(borrowed)).map_err(Failure::could_not_run)?;
    Ok(request)
}

/// The words of this command, without the decisions.
fn rerun(request: &Request, common: &Common, state: Option<&State>, identity: &Identity) -> Vec<String> {
    let destroy = request.rerun(common, &identity.account, &identity.region);
    let Some(state) = state else { return destroy };
    let flags = destroy.into_iter().skip(2).map(|word| if word == "--cluster" { "--name".into() } else { word });
    let start = ["decom", "delete", "cluster", "--state", &state.folder.store.to_string()].map(String::from);
    start.into_iter().chain(flags).collect()
}

fn stays(report: &mut Report, why: Stays, url: &str) {
    match why {
        Stays::Blocked(why) => {
            report.outcome = Outcome::Blocked;
            report.notes.push(format!("the state in {url} stays: {why}"));
        }
        Stays::Failed(why) => {
            report.outcome = Outcome::Failed;
            report.error = Some(format!("the cloud is clean, but the state in {url} stays: {why}"));
        }
        Stays::Interrupted => report.outcome = Outcome::Interrupted,
    }
}
