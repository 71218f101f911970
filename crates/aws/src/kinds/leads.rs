//! Resources that the tag index or a stack names, of kinds whose listing is narrow or is skipped to save calls.
//!
//! A lead is only a question for the owning service. What that service does not confirm is not listed.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use decom_core::{Inventory, Key, Scope};

use super::names::{EKS_CLUSTER, LOG_GROUP, PARAMETER, PROFILE, ROLE, SECRET, STACK};

#[derive(Default)]
pub(crate) struct Leads(Mutex<Known>);

#[derive(Default)]
struct Known {
    all: BTreeSet<Key>,
    fresh: Vec<Key>,
    /// ARNs that are never given out again, of what this run has deleted.
    dead: BTreeSet<String>,
}

impl Leads {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes an entry of the tag index, and returns whether it is of one of these kinds.
    pub fn note_indexed(&self, arn: &str, region: &str) -> bool {
        let Some((key, its_region)) = key_of(arn) else { return false };
        let dead = self.known().dead.contains(arn);
        if its_region == region && !dead {
            self.add(key);
        }
        true
    }

    pub(super) fn add(&self, key: Key) {
        let mut known = self.known();
        if known.all.insert(key.clone()) {
            known.fresh.push(key);
        }
    }

    /// Spares the questions that the lagging index would raise about what was just deleted.
    pub(super) fn bury(&self, key: &Key, unique_arn: &str) {
        let mut known = self.known();
        known.all.remove(key);
        known.dead.insert(unique_arn.into());
    }

    /// The ids to ask about.
    pub(super) fn of(&self, kind: &str) -> BTreeSet<String> {
        self.known().all.iter().filter(|key| &*key.kind == kind).map(|key| key.id.to_string()).collect()
    }

    /// A node leads to its instance profile, and profiles and roles lead to each other.
    fn note_unlisted_iam(&self, inventory: &Inventory) {
        let denied = |kind: &&str| inventory.gaps.iter().any(|gap| gap.denied && gap.kinds.iter().any(|it| it == kind));
        let is_ours = |key: &Key| inventory.resources.get(key).is_some_and(|it| it.is_marked());
        for kind in [PROFILE, ROLE].into_iter().filter(denied) {
            for (from, to) in inventory.resources.values().flat_map(|it| it.links.iter().map(|(_, to)| (&it.key, to))) {
                let ends = [(from, to), (to, from)].into_iter();
                ends.filter(|(known, lead)| &*lead.kind == kind && is_ours(known))
                    .for_each(|(_, it)| self.add(it.clone()));
            }
        }
    }

    /// The kinds to list again, because leads have turned up that their listings did not know of.
    pub fn unfollowed(&self, inventory: &Inventory) -> Option<Scope> {
        self.note_unlisted_iam(inventory);
        // An EKS cluster is always listed, but described only on a lead.
        let unseen = |key: &Key| inventory.resources.get(key).is_none_or(|it| it.detail("arn").is_empty());
        let fresh = std::mem::take(&mut self.known().fresh);
        let kinds: BTreeSet<_> = fresh.into_iter().filter(unseen).map(|key| key.kind).collect();
        (!kinds.is_empty()).then_some(Scope::Kinds(kinds))
    }
}

/// What an ARN leads to, and its region. All that EKS has below a cluster leads to the cluster.
pub(super) fn key_of(arn: &str) -> Option<(Key, &str)> {
    let [_, _, service, region, _, resource] = arn.splitn(6, ':').collect::<Vec<_>>()[..] else { return None };
    let (kind, rest) = resource.split_once(['/', ':'])?;
    let first = rest.split('/').next().unwrap_or(rest);
    let key = match (service, kind) {
        ("eks", "eks-anywhere-subscription") => return None,
        ("eks", _) => Key::new(EKS_CLUSTER, first),
        ("cloudformation", "stack") => Key::new(STACK, first),
        ("logs", "log-group") => Key::new(LOG_GROUP, rest.trim_end_matches(":*")),
        // The service adds a hyphen and six random characters to the name.
        ("secretsmanager", "secret") => Key::new(SECRET, rest.rsplit_once('-')?.0),
        ("ssm", "parameter") => Key::new(PARAMETER, &format!("/{}", rest.trim_start_matches('/'))),
        _ => return None,
    };
    Some((key, region))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_arn_leads_to_the_name_that_its_service_lists() {
        for (arn, expected) in [
            ("arn:aws:eks:r:1:cluster/shop", Some("eks-cluster shop")),
            ("arn:aws:eks:r:1:addon/shop/vpc-cni/1a", Some("eks-cluster shop")),
            ("arn:aws:cloudformation:r:1:stack/eksctl-shop-cluster/1a", Some("stack eksctl-shop-cluster")),
            ("arn:aws:cloudformation:r:1:stackset/all:1a", None),
            ("arn:aws:logs:r:1:log-group:/aws/eks/shop/cluster:*", Some("log-group /aws/eks/shop/cluster")),
            ("arn:aws:secretsmanager:r:1:secret:a/b-0-Xy12Zq", Some("secret a/b-0")),
            ("arn:aws:ssm:r:1:parameter/cluster.x-k8s.io/a/0", Some("parameter /cluster.x-k8s.io/a/0")),
            ("arn:aws:ssm:r:1:document/a", None),
            ("nonsense", None),
        ] {
            assert_eq!(key_of(arn).map(|(key, _)| key.to_string()).as_deref(), expected, "{arn}");
        }
    }
}
