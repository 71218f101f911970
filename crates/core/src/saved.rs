//! A reviewed plan on disk, and the bounds that it sets on a later `destroy`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{BufWriter, Write as _};
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::plan::{Plan, homes};
use crate::{Action, Identity, InputError, Inventory, Key, Link, Policy, Resource, Target, Trait, Verdict, read_text};

const FORMAT: &str = "decom-plan";
const FORMAT_VERSION: u32 = 1;
const SIZE_LIMIT: u64 = 1 << 30;

/// What `plan --out` writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SavedPlan {
    format: String,
    format_version: u32,
    pub created: jiff::Timestamp,
    #[serde(flatten)]
    pub identity: Identity,
    pub target: Target,
    pub policy: Policy,
    /// What the provider needs, beyond the target, to find the cluster again.
    pub settings: serde_json::Value,
    /// What may be deleted, or lose our `shared` tag.
    resources: Vec<Planned>,
    /// The references that may be removed, each as (from, to).
    unlinks: Vec<(Key, Key)>,
    /// The networks that the cluster was in.
    networks: BTreeSet<Key>,
    /// By kind, the ids that existed and were not to go. They can never pass as made since.
    bystanders: BTreeMap<Arc<str>, Vec<Arc<str>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Planned {
    kind: Arc<str>,
    id: Arc<str>,
    name: Option<String>,
    stamp: Option<String>,
    verdict: Verdict,
    evidence: String,
}

impl SavedPlan {
    pub(crate) fn new(plan: &Plan, identity: &Identity, target: &Target, policy: &Policy) -> Self {
        let graph = &plan.graph;
        let goes = |&at: &usize| matches!(plan.verdict(at), Verdict::Ours | Verdict::Shared) && !plan.holds.held[at];
        let (planned, others): (Vec<usize>, Vec<usize>) = graph.indices().partition(goes);
        let kinds: HashSet<_> = planned.iter().map(|&at| &graph[at].key.kind).collect();
        let mut bystanders: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for key in others.into_iter().map(|at| &graph[at].key).filter(|key| kinds.contains(&key.kind)) {
            bystanders.entry(key.kind.clone()).or_default().push(key.id.clone());
        }
        let describe = |&at: &usize| Planned {
            kind: graph[at].key.kind.clone(),
            id: graph[at].key.id.clone(),
            name: graph[at].name.clone(),
            stamp: graph[at].stamp.clone(),
            verdict: plan.verdict(at),
            evidence: plan.judgements[at].evidence.clone(),
        };
        let unlinks = plan.needed_writes().filter(|(_, write)| write.action == Action::Unlink);
        let concerned = graph.indices().filter(|&at| plan.verdict(at) != Verdict::Foreign);
        Self {
            format: FORMAT.into(),
            format_version: FORMAT_VERSION,
            created: jiff::Timestamp::now(),
            identity: identity.clone(),
            target: target.clone(),
            policy: policy.clone(),
            settings: serde_json::Value::Null,
            resources: planned.iter().map(describe).collect(),
            unlinks: unlinks.filter_map(|(_, write)| Some((write.resource.key.clone(), write.other?))).collect(),
            networks: concerned.flat_map(|at| graph[at].networks.iter().cloned()).collect(),
            bystanders,
        }
    }

    /// Reads a plan of any released format version.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(path, &read_text(path, SIZE_LIMIT)?)
    }

    fn parse(path: &Path, text: &str) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            format_version: Option<u64>,
        }
        let invalid = |error| InputError::from_json(path, &error);
        let header: Header = serde_json::from_str(text).map_err(invalid)?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(InputError::new(path, "this is not a saved plan; make one with `decom plan --out FILE`"));
        }
        if let Some(version) = header.format_version.filter(|&version| version != u64::from(FORMAT_VERSION)) {
            let problem =
                format!("the plan has format version {version}, and this decom reads {FORMAT_VERSION}; upgrade decom");
            return Err(InputError::new(path, problem));
        }
        let plan: Self = serde_json::from_str(text).map_err(invalid)?;
        for name in [&plan.target.cluster].into_iter().chain(&plan.target.other_ids) {
            Target::check_name(name).map_err(|error| InputError::new(path, error.to_string()))?;
        }
        Ok(plan)
    }

    /// Writes the whole file or nothing.
    pub fn write(&self, path: &Path) -> std::io::Result<()> {
        let save = |file: &std::fs::File| {
            let mut out = BufWriter::new(file);
            serde_json::to_writer_pretty(&mut out, self)?;
            writeln!(out)?;
            out.flush()
        };
        let path = &path.canonicalize().unwrap_or_else(|_| path.into());
        if path.exists() && !path.is_file() {
            // A device or pipe must not be replaced.
            return save(&std::fs::OpenOptions::new().write(true).open(path)?);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let file = tempfile::NamedTempFile::new_in(folder)?;
        save(file.as_file())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|error| error.error)
    }
}

/// What a reviewed plan allows.
#[derive(Clone, Debug)]
pub(crate) struct Binding {
    planned: HashMap<Key, (Option<String>, Verdict)>,
    unlinks: HashSet<(Key, Key)>,
    kinds: HashSet<Arc<str>>,
    networks: BTreeSet<Key>,
    bystanders: HashSet<Key>,
    bearer: Bearer,
}

/// Which cluster now carries the planned one's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bearer {
    Planned,
    Unknown,
    Later,
}

impl Binding {
    pub fn new(saved: &SavedPlan, inventory: &Inventory) -> Self {
        let key = |kind: &Arc<str>, id: &Arc<str>| Key { kind: kind.clone(), id: id.clone() };
        let planned = saved.resources.iter().map(|it| (key(&it.kind, &it.id), (it.stamp.clone(), it.verdict)));
        let mut binding = Self {
            planned: planned.collect(),
            unlinks: saved.unlinks.iter().cloned().collect(),
            kinds: saved.resources.iter().map(|it| it.kind.clone()).collect(),
            networks: saved.networks.clone(),
            bystanders: saved.bystanders.iter().flat_map(|(kind, ids)| ids.iter().map(|id| key(kind, id))).collect(),
            bearer: Bearer::Unknown,
        };
        let resources = || inventory.resources.values();
        let new = |resource: &Resource| !binding.covers(resource) && !binding.bystanders.contains(&resource.key);
        let remains = resources().any(|resource| binding.covers(resource) && resource.is_marked());
        let moved =
            saved.target.network.is_none() && homes(inventory).iter().any(|home| !saved.networks.contains(home));
        let planes = || resources().filter(|it| it.is(Trait::ControlPlane) && it.is_marked() && new(it));
        let reborn = planes().next().is_some() && !resources().any(|it| it.creates() && binding.covers(it));
        // Of a kind that the plan lacks, what was held then cannot be told from what is new.
        let surely_reborn = reborn && planes().any(|it| binding.kinds.contains(&it.key.kind));
        let spent = !binding.planned.is_empty() && !resources().any(|resource| binding.covers(resource));
        if saved.target.unique || (remains && !moved && !reborn) {
            binding.bearer = Bearer::Planned;
        } else if spent || moved || surely_reborn {
            binding.bearer = Bearer::Later;
        }
        binding
    }

    /// Whether the account has changed in a way that points to a later cluster of the same name.
    pub fn is_outlived(&self) -> bool {
        self.bearer == Bearer::Later
    }

    pub fn covers(&self, resource: &Resource) -> bool {
        self.planned.get(&resource.key).is_some_and(|(stamp, _)| *stamp == resource.stamp)
    }

    pub fn unlinks(&self, from: &Key, to: &Key) -> bool {
        self.unlinks.contains(&(from.clone(), to.clone()))
    }

    /// Why the plan does not let the resource go, if it does not.
    pub fn forbids(&self, resource: &Resource, verdict: Verdict) -> Option<&'static str> {
        let elsewhere = !resource.networks.is_empty() && !resource.networks.iter().any(|it| self.networks.contains(it));
        if resource.linked(Link::GoesWith).next().is_some() {
            None
        } else if self.covers(resource) {
            let only_untag = self.planned.get(&resource.key).is_some_and(|(_, planned)| *planned == Verdict::Shared);
            (only_untag && verdict != Verdict::Shared).then_some("it was only to lose a tag")
        } else if self.bystanders.contains(&resource.key) {
            Some("it existed then, and was to stay")
        } else if self.is_outlived() || (self.bearer == Bearer::Unknown && self.kinds.contains(&resource.key.kind)) {
            Some("it may belong to a later cluster of the same name")
        } else if !self.kinds.contains(&resource.key.kind) {
            Some("nothing of its kind was to go")
        } else if resource.is(Trait::Data) {
            Some("it is new, and holds workload data")
        } else {
            elsewhere.then_some("it is new, and in another network")
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const SAMPLE: &str = include_str!("../samples/plan-v1.json");

    fn parse(text: &str) -> Result<SavedPlan, String> {
        SavedPlan::parse(Path::new("p"), text).map_err(|error| error.problem)
    }

    #[test]
    fn format_version_1_opens_whole() {
        let reread = serde_json::to_value(parse(SAMPLE).unwrap()).unwrap();
        assert_eq!(reread, serde_json::from_str::<serde_json::Value>(SAMPLE).unwrap());
    }

    #[test]
    fn other_files_are_refused_with_the_cause() {
        let newer = SAMPLE.replace("\"format_version\": 1", "\"format_version\": 2");
        assert!(parse(&newer).unwrap_err().contains("format version 2"));
        assert!(parse(r#"{"format_version": 1}"#).unwrap_err().contains("not a saved plan"));
        let cluster = format!("\"cluster\": \"{}\"", parse(SAMPLE).unwrap().target.cluster);
        assert!(parse(&SAMPLE.replace(&cluster, "\"cluster\": \"*\"")).unwrap_err().contains("wildcard"));
    }

    proptest! {
        #[test]
        fn a_plan_cut_anywhere_is_refused(length in 1..SAMPLE.trim_end().len()) {
            prop_assert!(parse(&SAMPLE[..length]).unwrap_err().contains("cut off"));
        }
    }
}
