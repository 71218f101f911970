//! Ties one cluster's EKS resources and stacks to what the other listings have found, and finds what other clusters
//! need of it and what it would leave dangling. No I/O.
//!
//! It follows the join, and only for a named cluster: a scan reads neither a stack's members nor a cluster's details.

mod dangling;
mod doubts;
mod eks;
mod other_clusters;
pub(crate) mod second_name;
mod stacks;

use std::collections::BTreeMap;
use std::sync::Arc;

use decom_core::{Claim, Gap, Inventory, Key, Resource};

pub(crate) use self::stacks::IndexedMembers;
use crate::api::Api;

type Resources = BTreeMap<Key, Resource>;

pub(crate) fn tie(api: &Api, inventory: &mut Inventory) {
    let listed = std::mem::take(&mut inventory.resources).into_iter();
    let mut resources: Resources = listed.map(|(key, it)| (key, Arc::unwrap_or_clone(it))).collect();
    doubts::weigh(&api.marks, &mut resources);
    stacks::tie(api, &mut resources, &inventory.gaps);
    eks::tie(&api.marks, &mut resources, &inventory.gaps);
    other_clusters::tie(&api.identity.region, &mut resources);
    dangling::tie(&mut resources);
    second_name::anchor(&api.marks, &mut resources);
    inventory.resources = resources.into_iter().map(|(key, it)| (key, Arc::new(it))).collect();
}

fn of_kind<'a>(resources: &'a Resources, kind: &'a str) -> impl Iterator<Item = &'a Resource> {
    resources.range(Key::new(kind, "")..).map(|(_, it)| it).take_while(move |it| &*it.key.kind == kind)
}

/// Whether a resource that is not listed may exist all the same.
fn may_be_unseen(gaps: &[Gap], key: &Key) -> bool {
    let hides_kind = |gap: &Gap| gap.kinds.iter().any(|hidden| **hidden == *key.kind);
    gaps.iter().any(|gap| gap.subject.as_ref().map_or_else(|| hides_kind(gap), |subject| subject == key))
}

/// A part that its owner would take along. One whose tags cannot be read may be kept, and so holds the owner.
fn part_of<'a>(resources: &'a mut Resources, gaps: &[Gap], key: &Key, owner: &Resource) -> Option<&'a mut Resource> {
    if !resources.contains_key(key) && may_be_unseen(gaps, key) {
        let mut implied = Resource::new(&key.kind, &key.id);
        implied.details.insert("implied", "true".into());
        resources.insert(key.clone(), implied);
    }
    let part = resources.get_mut(key)?;
    if part.details.contains_key("implied") {
        let why = format!("it would go with {}, and its tags cannot be read", owner.key);
        part.claims.push(Claim::Held { why, fix: "allow the listing of its kind, then run again".into() });
    }
    Some(part)
}
