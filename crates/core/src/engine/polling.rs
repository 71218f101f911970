//! Asks the cloud whether what it is deleting has gone.
//!
//! The kinds that are waited for take turns, so the number of polls does not grow with their number. The end of the
//! whole wait is seen no later for that: as soon as one kind is found gone, the others are asked too.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::Instant;

use super::schedule::StepId;
use super::{Flight, Run};
use crate::plan::Task;
use crate::{Action, Fault, FaultClass, Presence, Resource, State};

/// Many deletions are over by then.
const SHORTEST: Duration = Duration::from_millis(700);
const LONGEST: Duration = Duration::from_secs(10);

/// Of more resources than this, only so many are asked about until one has gone. It is what one call takes on EC2.
const SAMPLE: usize = 200;

/// The pause between turns. It grows quickly to 1.5 s, and then with the wait, so that little of a wait is lost to it
/// whatever its length.
fn interval(waited: Duration) -> Duration {
    (waited / 8).clamp(SHORTEST, Duration::from_millis(1500)).max(waited / 32).min(LONGEST)
}

#[derive(Default)]
pub(super) struct Polls {
    kinds: HashMap<Arc<str>, Poll>,
    last_turn: Option<Instant>,
}

/// Where the polling of one kind stands.
struct Poll {
    /// When its newest wait began.
    youngest: Instant,
    /// When its last poll came back.
    answered: Instant,
    /// When it is polled even if it is not its turn.
    early: Option<Instant>,
    under_way: bool,
    /// The last poll found something gone, so the next asks about all.
    moving: bool,
    /// Samples move on, so that some that are stuck do not hide the rest.
    sampled: usize,
}

impl Polls {
    fn of(&mut self, kind: &Arc<str>) -> &mut Poll {
        let now = Instant::now();
        let first = Poll { youngest: now, answered: now, early: None, under_way: false, moving: false, sampled: 0 };
        self.kinds.entry(kind.clone()).or_insert(first)
    }

    /// The wait for one more resource of the kind has begun.
    pub fn begin(&mut self, kind: &Arc<str>, first_of_its_kind: bool) {
        let (poll, now) = (self.of(kind), Instant::now());
        if first_of_its_kind {
            (poll.answered, poll.early) = (now, None);
        }
        poll.youngest = now;
        poll.early.get_or_insert(now + SHORTEST);
    }
}

impl Run<'_> {
    /// Sends the polls that are due, and returns when the next one is.
    pub(super) fn send_polls(&mut self) -> Option<Instant> {
        loop {
            let ((due, kind, in_turn), now) = (self.next_poll()?, Instant::now());
            if due > now {
                return Some(due);
            }
            if in_turn {
                self.polls.last_turn = Some(now);
            }
            self.poll(kind);
        }
    }

    /// When, of which kind, and whether it takes a turn.
    fn next_poll(&mut self) -> Option<(Instant, Arc<str>, bool)> {
        let (mut polls, mut in_line, mut waited) = (Vec::new(), Vec::new(), Duration::MAX);
        for kind in self.schedule.awaited.keys() {
            let poll = self.polls.of(kind);
            // While its deletions still queue, the kind is far from gone.
            let queueing = self.schedule.queued.get(&(Action::Delete, kind.clone())).is_some_and(|it| !it.is_empty());
            if !queueing {
                waited = waited.min(poll.youngest.elapsed());
            }
            match (poll.under_way, queueing) {
                (true, _) => {}
                (_, true) => polls.push((poll.answered + LONGEST, kind, false)),
                _ => {
                    polls.extend(poll.early.map(|due| (due, kind, false)));
                    in_line.push((poll.answered, kind));
                }
            }
        }
        if let Some((answered, kind)) = in_line.into_iter().min() {
            polls.push((answered.max(self.polls.last_turn.unwrap_or(answered)) + interval(waited), kind, true));
        }
        polls.into_iter().min().map(|(due, kind, in_turn)| (due, kind.clone(), in_turn))
    }

    fn poll(&mut self, kind: Arc<str>) {
        let (plan, provider, sent) = (&self.survey.plan, self.provider, Instant::now());
        let poll = self.polls.of(&kind);
        (poll.under_way, poll.early) = (true, None);
        let Some(awaited) = self.schedule.awaited.get(&kind) else { return };
        let count = if poll.moving { awaited.len() } else { awaited.len().min(SAMPLE) };
        let partial = count < awaited.len();
        poll.sampled = if partial { (poll.sampled + count) % awaited.len() } else { 0 };
        let chosen = awaited.iter().cycle().skip(poll.sampled).take(count);
        let resources: Vec<_> = chosen.map(|&at| plan.graph.resources[plan.nodes[at].subject].clone()).collect();
        let flight = async move {
            Flight::Polled { kind, sent, partial, result: provider.refresh(&resources).await, resources }
        };
        self.flights.push(flight.boxed());
    }

    pub(super) fn polled(
        &mut self,
        kind: &Arc<str>,
        sent: Instant,
        partial: bool,
        resources: &[Arc<Resource>],
        result: Result<Vec<Presence>, Fault>,
    ) -> Result<(), Fault> {
        for (at, resource) in resources.iter().enumerate() {
            let (key, wait) = (&resource.key, StepId::new(Task::Await, &resource.key));
            let going = || self.survey.inventory.resources.get(key).is_some_and(|it| it.state == State::Going);
            match result.as_ref().map(|presences| presences.get(at)) {
                Err(fault) if fault.class == FaultClass::Credentials => return Err(fault.clone()),
                Err(fault) => {
                    self.note_failure(&wait, fault.clone(), sent);
                    self.schedule.ready.extend(self.schedule.started(&wait));
                    continue;
                }
                Ok(Some(Presence::Gone)) => self.note_gone(key),
                Ok(Some(Presence::Live)) if going() && self.watch.deleted_before(key, sent) => {
                    self.watch.wrote(key, Presence::Live);
                    self.change(key, |resource| resource.state = State::Live);
                    self.note_undone(&StepId::new(Task::Write(Action::Delete), key));
                    self.stale = true;
                }
                Ok(_) => {}
            }
            self.retries.remove(&wait);
        }
        let (poll, now) = (self.polls.of(kind), Instant::now());
        let moving = result.is_ok_and(|presences| presences.contains(&Presence::Gone));
        (poll.answered, poll.under_way, poll.moving) = (now, false, moving);
        if moving && partial {
            poll.early = Some(now);
        } else if moving && !self.schedule.awaited.contains_key(kind) {
            for other in self.schedule.awaited.keys() {
                let other = self.polls.of(other);
                if !other.under_way {
                    other.early.get_or_insert(now.max(other.answered + SHORTEST));
                }
            }
        }
        Ok(())
    }
}
