//! The planner: a pure function of the target, the policy, an inventory and memory. No I/O and no clock.
//!
//! # Guarantees
//! - Every verdict carries its evidence.
//! - Every step is on a resource that is ours and that nothing staying needs, with these exceptions: our tags are
//!   removed from what is shared, kept data is tagged, a resource is spared from a cascade, a security group of ours that
//!   cannot be deleted loses its rules that name our other groups, and `--unlink-foreign` removes a reference.
//! - The steps form no cycle.
//!
//! # Caveats
//! An inventory is stale and may be partial, so the engine plans again whenever it learns anything.

mod graph;
mod holds;
mod keeping;
mod ownership;
mod placement;
mod roots;
mod steps;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::graph::Graph;
pub(crate) use self::holds::{Holds, Relation};
pub(crate) use self::ownership::{Basis, Judgement};
pub(crate) use self::placement::homes;
pub(crate) use self::roots::Root;
pub(crate) use self::steps::{Node, Task};
use crate::memory::{Memory, Remembered};
use crate::{Action, Inventory, Policy, Target, Write};

/// Whose a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    Ours,
    /// Someone else's, with our `shared` tag on it.
    Shared,
    /// It would be ours, shared or suspect, but is to stay.
    Kept,
    /// It looks like ours, without proof.
    Suspect,
    Foreign,
}

/// Why a root blocker blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Someone else's resource lives in our network.
    Tenant,
    /// Someone else's resource uses, or is inside, one of ours.
    ForeignUse,
    /// Someone else's resource holds a reference to ours that could be removed.
    ForeignReference,
    /// Another cluster has marked it `shared`.
    UsedByOtherCluster,
    Suspect,
    /// It is kept on purpose, and needs something of ours.
    Kept,
    Protected,
    DataUndecided,
    OwnIdentity,
    NameNotUnique,
    NotInPlan,
    UnknownKind,
    /// Deleting it rests on a listing that failed.
    Gap,
    Denied,
    /// A call kept failing.
    Failing,
    /// The cloud says that it is in use, and no holder is in sight.
    InUse,
    /// Something keeps making resources for the cluster.
    ComesBack,
    /// The cloud is deleting it.
    Deleting,
    /// The deadline passed while it was being deleted.
    Overdue,
    /// The provider holds it: for a finalizer, say.
    Held,
}

/// All that the planner may look at.
#[derive(Clone, Copy)]
pub(crate) struct Facts<'a> {
    pub target: &'a Target,
    pub policy: &'a Policy,
    pub inventory: &'a Inventory,
    pub memory: &'a Memory,
}

/// The vectors are indexed like the graph's resources, but for `nodes`.
pub(crate) struct Plan {
    pub graph: Graph,
    pub judgements: Vec<Judgement>,
    pub holds: Holds,
    pub nodes: Vec<Node>,
}

impl Plan {
    pub fn new(facts: Facts<'_>) -> Self {
        let graph = Graph::new(facts.inventory);
        let judgements = ownership::judge(&graph, facts);
        let holds = Holds::new(&graph, &judgements, facts);
        let nodes = steps::order(&graph, &judgements, &holds, facts);
        Self { graph, judgements, holds, nodes }
    }

    pub fn verdict(&self, at: usize) -> Verdict {
        self.judgements[at].verdict
    }

    /// Whether it stands between the account and "clean".
    pub fn is_left(&self, at: usize) -> bool {
        matches!(self.verdict(at), Verdict::Ours | Verdict::Shared | Verdict::Suspect)
    }

    pub fn anything_left(&self) -> bool {
        self.graph.indices().any(|at| self.is_left(at))
    }

    pub fn write(&self, node: &Node) -> Option<Write> {
        let Task::Write(action) = node.task else { return None };
        let other = node.other.map(|other| self.graph[other].key.clone());
        Some(Write { action, resource: self.graph.resources[node.subject].clone(), other })
    }

    /// The writes whose failure would keep a resource from going, each with that resource.
    pub fn needed_writes(&self) -> impl Iterator<Item = (usize, Write)> {
        let optional = |node: &Node| matches!(node.task, Task::Write(Action::Stop | Action::Mark | Action::TagKept));
        let needed = self.nodes.iter().filter(move |node| !optional(node));
        needed.filter_map(|node| Some((node.purpose, self.write(node)?)))
    }

    /// What is worth remembering of the resources that are ours.
    pub fn evidence(&self) -> impl Iterator<Item = Remembered> {
        let ours = self.graph.indices().filter(|&at| self.verdict(at) == Verdict::Ours);
        ours.filter(|&at| self.judgements[at].basis != Basis::Memory).map(|at| {
            let (resource, judgement) = (&self.graph[at], &self.judgements[at]);
            let hosts = resource.addresses.iter().filter(|address| address.parse::<std::net::IpAddr>().is_err());
            Remembered {
                key: resource.key.clone(),
                stamp: resource.stamp.clone(),
                evidence: judgement.evidence.clone(),
                lasting: judgement.basis.lasts(),
                via: judgement.via.clone(),
                hosts: hosts.cloned().collect(),
            }
        })
    }
}
