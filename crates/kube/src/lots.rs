//! Hands the findings to the engine. Each object is a resource, until there are so many that alike ones go in lots.

use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use decom_core::{Claim, Link, Resource, State};

use crate::judge::{Findings, Status};
use crate::listing::World;

/// The engine spends some kilobytes on each resource, and plans afresh whenever it learns anything.
const SINGLY: usize = 2000;
const LOT: usize = 250;

pub(crate) struct Lot {
    pub resource: Arc<Resource>,
    pub items: Vec<usize>,
}

/// With `dated`, a single object's resource says when it was made. A plan then keeps an older one that it lacks.
pub(crate) fn pack(world: &World, findings: &Findings, dated: bool) -> Vec<Lot> {
    let shown: Vec<usize> = findings.cases.iter().flat_map(|case| &case.items).copied().collect();
    let shown: Vec<usize> = shown.into_iter().filter(|&at| findings.items[at].status != Status::Skipped).collect();
    let (depths, bulk) = (depths(findings), shown.len() > SINGLY);
    let (mut groups, mut filling): (Vec<Vec<usize>>, HashMap<_, usize>) = Default::default();
    let mut group_of = vec![None; findings.items.len()];
    for at in shown {
        let item = &findings.items[at];
        let hold = if let Status::Held(hold) = &item.status { Some(hold) } else { None };
        let alike = (
            &world.objects[item.object].kind.label,
            (depths[at], item.evidence, item.finalizer.is_some()),
            (std::mem::discriminant(&item.status), hold),
        );
        let group = match filling.get(&alike) {
            Some(&group) if bulk && item.status.is_left() && groups[group].len() < LOT => group,
            _ => {
                filling.insert(alike, groups.len());
                groups.push(Vec::new());
                groups.len() - 1
            }
        };
        groups[group].push(at);
        group_of[at] = Some(group);
    }
    let mut links = BTreeSet::new();
    for (at, item) in findings.items.iter().enumerate().filter(|(_, item)| item.status.is_left()) {
        links.extend(findings.later(at).filter_map(|later| group_of[at].zip(group_of[later])));
        if let Status::Behind(holder) = item.status {
            links.extend(group_of[holder].zip(group_of[at]));
        }
    }
    let mut resources: Vec<Resource> =
        groups.iter().map(|items| describe(world, findings, items, dated && !bulk)).collect();
    for (from, to) in links.into_iter().filter(|(from, to)| from != to) {
        let to = resources[to].key.clone();
        resources[from].links.push((Link::Uses, to));
    }
    resources.into_iter().zip(groups).map(|(resource, items)| Lot { resource: Arc::new(resource), items }).collect()
}

/// How many items must go, one after another, before each. Lots of one depth cannot wait for each other in a circle.
fn depths(findings: &Findings) -> Vec<usize> {
    let count = findings.items.len();
    let (mut depths, mut waits) = (vec![0; count], vec![0_usize; count]);
    (0..count).flat_map(|at| findings.later(at)).for_each(|later| waits[later] += 1);
    let mut free: Vec<usize> = (0..count).filter(|&at| waits[at] == 0).collect();
    while let Some(at) = free.pop() {
        for later in findings.later(at) {
            depths[later] = depths[later].max(depths[at] + 1);
            waits[later] -= 1;
            free.extend((waits[later] == 0).then_some(later));
        }
    }
    depths
}

fn describe(world: &World, findings: &Findings, items: &[usize], dated: bool) -> Resource {
    let item = &findings.items[items[0]];
    let object = &world.objects[item.object];
    let more = if items.len() > 1 { format!(" and {} more", items.len() - 1) } else { String::new() };
    let mut resource = match &item.finalizer {
        Some(finalizer) => Resource::new("finalizer", &format!("{finalizer} on {}{more}", object.key())),
        None => Resource::new(&object.kind.label, &format!("{}{more}", object.id())),
    };
    if items.len() == 1 {
        (resource.name, resource.stamp) = (Some(object.name.to_string()), Some(object.uid.to_string()));
        resource.aliases = vec![object.uid.to_string(), object.id()];
        resource.created = Some(object.created).filter(|&time| dated && time != i64::MAX);
        resource.claims.push(Claim::Owned(format!("{}: {}", findings.cases[item.case].id, item.evidence)));
    } else {
        let mut hasher = DefaultHasher::new();
        items.iter().for_each(|&at| world.objects[findings.items[at].object].uid.hash(&mut hasher));
        resource.stamp = Some(format!("{:016x}", hasher.finish()));
        resource.claims.push(Claim::Owned(format!("of each, {}", item.evidence)));
    }
    match &item.status {
        Status::Going => resource.state = State::Going,
        Status::Kept(why) | Status::Shared(why) => resource.claims.push(Claim::Keep(why.to_string())),
        Status::Held(hold) => resource.claims.push(hold.claim()),
        _ => {}
    }
    resource
}
