//! What a picture shows, whichever command it is of.

use decom_core::{Blocker, Identity, Outcome, Report};
use decom_kube::ClusterSummary;

use super::Pictures;
use super::scene::Scene;
use super::timeline::Timeline;
use crate::failure::Failure;
use crate::render::{self, Tone, View};

pub struct Sheet<'a> {
    pub command: &'static str,
    /// The cluster, or where clusters were looked for.
    pub subject: String,
    pub tone: Tone,
    pub exit: u8,
    /// "Clean", "Blocked".
    pub headline: String,
    pub verdict: Vec<String>,
    /// Where it ran, as (label, value).
    pub facts: Vec<(&'static str, String)>,
    pub seconds: Option<f64>,
    pub clusters: Option<Clusters>,
    pub gaps: Vec<String>,
    pub notes: Vec<String>,
    pub parts: Vec<Part<'a>>,
}

/// The table of `orphans` and `sweep`.
pub struct Clusters {
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

/// A cluster, or one side of it.
pub struct Part<'a> {
    /// None if it is the only one.
    pub title: Option<String>,
    pub priced: bool,
    pub scene: Scene,
    pub blockers: Vec<&'a Blocker>,
    /// The writes that neither delete nor untag.
    pub side_steps: Vec<String>,
    pub timeline: Option<Timeline>,
}

impl<'a> Part<'a> {
    pub fn new(view: View, report: &'a Report, title: Option<String>, pictures: &Pictures) -> Self {
        let (recording, blockers) = (pictures.take_recording(report), render::shown_blockers(view, report));
        let scene = Scene::new(report, &blockers, recording.as_ref());
        let timeline = recording.map(|recording| {
            let events = recording.events.iter();
            let events = events.filter_map(|(at, happening, it)| Some((*at, *happening, scene.find(&it.key)?)));
            Timeline::new(&scene, &events.collect::<Vec<_>>(), recording.listed.unwrap_or_default(), recording.seconds)
        });
        Self {
            title,
            priced: render::is_priced(report),
            scene,
            blockers,
            side_steps: if view == View::Plan { render::side_steps(report) } else { Vec::new() },
            timeline: timeline.filter(|timeline| !timeline.critical.is_empty()),
        }
    }
}

impl<'a> Sheet<'a> {
    /// `verdict` is the last line of the text form.
    pub(super) fn new(command: &'static str, subject: String, outcome: Outcome, verdict: &str) -> Self {
        let (headline, rest) = render::split_verdict(verdict);
        Self {
            command,
            subject,
            tone: Tone::of(outcome),
            exit: outcome.exit_code(),
            headline: headline.into(),
            verdict: vec![rest.into()],
            facts: Vec::new(),
            seconds: None,
            clusters: None,
            gaps: Vec::new(),
            notes: Vec::new(),
            parts: Vec::new(),
        }
    }

    fn about(command: &'static str, subject: String, report: &Report, verdict: &str) -> Self {
        Self {
            facts: facts(&report.identity),
            seconds: Some(report.seconds),
            gaps: render::gaps(&report.gaps),
            notes: report.notes.clone(),
            ..Self::new(command, subject, report.outcome, verdict)
        }
    }

    pub fn of_failure(failure: &Failure) -> Self {
        let headline = if failure.exit == 130 { "Interrupted" } else { "Failed" };
        let verdict = format!("{headline}: {}", failure.message);
        Self { exit: failure.exit, ..Self::new("", String::new(), Outcome::Failed, &verdict) }
    }

    pub fn of_cluster(view: View, report: &'a Report, pictures: &Pictures) -> Self {
        let mut sheet =
            Self::about(view.command(), report.cluster.clone(), report, &render::verdict(view, report, false));
        sheet.facts.extend((!report.other_ids.is_empty()).then(|| ("Also known as", report.other_ids.join(", "))));
        let additions = report.additions.iter();
        sheet.notes.extend(additions.map(|it| format!("an addition to the reviewed plan: {it}")));
        sheet.parts.push(Part::new(view, report, None, pictures));
        if sheet.tone == Tone::Neutral && !report.blockers.is_empty() {
            sheet.tone = Tone::Doubtful;
        }
        sheet
    }

    /// A cluster in its management cluster and in its cloud. `outcome` is that of both.
    pub fn of_both(view: View, [kube, cloud]: [&'a Report; 2], outcome: Outcome, pictures: &Pictures) -> Self {
        let [mut sheet, other] = [(kube, "Management cluster"), (cloud, "Cloud")].map(|(report, title)| {
            let mut side = Self::of_cluster(view, report, pictures);
            side.verdict = vec![format!("{title} — {}", render::verdict(view, report, false))];
            side.parts.iter_mut().for_each(|part| part.title = Some(title.into()));
            side
        });
        if kube.outcome != outcome || (cloud.outcome == outcome && other.tone == Tone::Doubtful) {
            (sheet.headline, sheet.tone, sheet.exit) = (other.headline, other.tone, other.exit);
        }
        sheet.verdict.extend(other.verdict);
        sheet.facts.extend(other.facts);
        sheet.gaps.extend(other.gaps);
        sheet.notes.extend(other.notes);
        sheet.parts.extend(other.parts);
        sheet
    }

    /// `orphans` or `sweep` in a management cluster.
    pub fn of_management(clusters: &[ClusterSummary], report: &'a Report, pictures: &Pictures) -> Self {
        let swept = pictures.has_recordings();
        let (command, view) = if swept { ("sweep", View::Destroy) } else { ("orphans", View::Why) };
        let verdict = render::clusters_verdict(clusters, report);
        let mut sheet = Self::about(command, report.identity.account.clone(), report, &verdict);
        sheet.clusters =
            Some(Clusters { columns: render::CLUSTER_COLUMNS.into(), rows: render::cluster_cells(clusters) });
        sheet.parts.push(Part::new(view, report, None, pictures));
        sheet
    }
}

fn facts(identity: &Identity) -> Vec<(&'static str, String)> {
    let Identity { provider, account, region, caller, .. } = identity.clone();
    if provider == "kubernetes" {
        let namespace = if region == "*" { "all".into() } else { region };
        vec![("Management cluster", account), ("Namespace", namespace), ("User", caller)]
    } else {
        vec![("Provider", provider), ("Account", account), ("Region", region), ("Caller", caller)]
    }
}
