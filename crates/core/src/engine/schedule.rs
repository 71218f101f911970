//! Where each step of the current plan stands. A new plan gets a new schedule.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use tokio::time::Instant;

use crate::plan::{Node, Plan, Task};
use crate::{Action, Key};

/// Names a step across plans.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct StepId {
    pub task: Task,
    pub key: Key,
    pub other: Option<Key>,
}

impl StepId {
    pub fn of(plan: &Plan, node: &Node) -> Self {
        let key = |at: usize| plan.graph[at].key.clone();
        Self { task: node.task, key: key(node.subject), other: node.other.map(key) }
    }

    pub fn new(task: Task, key: &Key) -> Self {
        Self { task, key: key.clone(), other: None }
    }
}

/// Writes that can share a batch.
pub(super) type Lane = (Action, Arc<str>);

#[derive(Default)]
pub(super) struct Schedule {
    index: HashMap<StepId, usize>,
    blockers: Vec<usize>,
    dependents: Vec<Vec<usize>>,
    finished: Vec<bool>,
    pub unfinished: usize,
    /// The steps with which a resource is gone or untagged, and how many of them are unfinished.
    last_steps: Vec<bool>,
    pub left: usize,
    /// Free to start, and not yet sorted into one of the three below.
    pub ready: Vec<usize>,
    pub queued: BTreeMap<Lane, VecDeque<usize>>,
    /// Writes that are backing off.
    pub delayed: BTreeSet<(Instant, usize)>,
    /// Deletions that are polled, by kind.
    pub awaited: BTreeMap<Arc<str>, BTreeSet<usize>>,
}

impl Schedule {
    pub fn new(plan: &Plan) -> Self {
        let count = plan.nodes.len();
        let mut schedule =
            Self { dependents: vec![Vec::new(); count], finished: vec![false; count], ..Self::default() };
        schedule.unfinished = count;
        schedule.index.reserve(count);
        for (at, node) in plan.nodes.iter().enumerate() {
            if node.task != Task::Barrier {
                schedule.index.insert(StepId::of(plan, node), at);
            }
            schedule.blockers.push(node.after.len());
            node.after.iter().for_each(|&earlier| schedule.dependents[earlier].push(at));
        }
        schedule.last_steps = plan
            .nodes
            .iter()
            .map(|node| matches!(node.task, Task::Await | Task::Follow | Task::Write(Action::Untag)))
            .collect();
        schedule.left = schedule.last_steps.iter().filter(|&&last| last).count();
        schedule.ready = (0..count).rev().filter(|&at| schedule.blockers[at] == 0).collect();
        schedule
    }

    pub fn has(&self, id: &StepId) -> bool {
        self.index.contains_key(id)
    }

    /// The step's place in this plan, if it has one and is free to start.
    pub fn started(&self, id: &StepId) -> Option<usize> {
        self.index.get(id).copied().filter(|&at| self.blockers[at] == 0 && !self.finished[at])
    }

    pub fn finish(&mut self, at: usize) {
        if std::mem::replace(&mut self.finished[at], true) {
            return;
        }
        self.unfinished -= 1;
        self.left -= usize::from(self.last_steps[at]);
        for &later in &self.dependents[at] {
            self.blockers[later] -= 1;
            if self.blockers[later] == 0 {
                self.ready.push(later);
            }
        }
    }

    pub fn open(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.finished.len()).filter(|&at| !self.finished[at])
    }

    /// Finishes the wait for a resource, if that wait has begun.
    pub fn stop_awaiting(&mut self, key: &Key) {
        let Some(at) = self.started(&StepId::new(Task::Await, key)) else { return };
        if let Some(awaited) = self.awaited.get_mut(&key.kind) {
            awaited.remove(&at);
            if awaited.is_empty() {
                self.awaited.remove(&key.kind);
            }
        }
        self.finish(at);
    }
}
