//! Lets the server leave out other VPCs when a kind is listed again during a run.
//!
//! Neither the first listing nor the proof is ever narrowed.

use std::collections::{BTreeSet, HashSet};

use aws_sdk_ec2::types::Filter;
use decom_core::{Key, Link, Resource, Scope};

use super::Found;

/// The most values that an EC2 filter takes.
const MOST_VPCS: usize = 200;

#[derive(Default)]
pub(super) struct Within {
    /// Empty if the listing must be whole.
    vpcs: BTreeSet<Key>,
    /// The listing has asked for them alone.
    narrowed: bool,
}

/// A route has no VPC of its own, and is listed with its table.
fn table_of(resource: &Resource) -> Option<&Key> {
    resource.linked(Link::PartOf).find(|owner| &*owner.kind == crate::kinds::names::ROUTE_TABLE)
}

impl Found {
    /// A listing that may be narrowed, if the scope allows it and the `earlier` one can stand in for the rest.
    pub fn within(scope: &Scope, earlier: Option<&Self>) -> Self {
        let placed = |it: &Resource| !it.networks.is_empty() || table_of(it).is_some();
        let whole = || earlier.is_some_and(|it| it.gaps.is_empty() && it.resources.iter().all(placed));
        let vpcs = match scope {
            Scope::Within { networks, .. } if networks.len() <= MOST_VPCS && whole() => networks.clone(),
            _ => BTreeSet::new(),
        };
        Self { within: Within { vpcs, narrowed: false }, ..Self::default() }
    }

    /// The filter for a kind of which each resource is in one VPC. Whoever asks for it must send it.
    pub(in crate::kinds) fn vpc_filter(&mut self) -> Option<Vec<Filter>> {
        let ids: Vec<String> = self.within.vpcs.iter().map(|vpc| vpc.id.to_string()).collect();
        self.within.narrowed = !ids.is_empty();
        self.within.narrowed.then(|| vec![Filter::builder().name("vpc-id").set_values(Some(ids)).build()])
    }

    /// Adds what was left out, as it was last seen.
    pub fn complete_from(&mut self, earlier: Self) {
        if !self.within.narrowed {
            return;
        }
        let fresh: HashSet<&Key> = self.resources.iter().map(|it| &it.key).collect();
        let left_out =
            |it: &&Resource| it.networks.iter().any(|vpc| !self.within.vpcs.contains(vpc)) && !fresh.contains(&it.key);
        let kept: HashSet<Key> = earlier.resources.iter().filter(left_out).map(|it| it.key.clone()).collect();
        self.resources
            .extend(earlier.resources.into_iter().filter(|it| kept.contains(table_of(it).unwrap_or(&it.key))));
        self.links.extend(earlier.links.into_iter().filter(|(_, _, to)| kept.contains(to)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(tables: &[(&str, &str)]) -> Found {
        let mut found = Found::default();
        for (id, vpc) in tables {
            let (mut table, mut route) = (Resource::new("route-table", id), Resource::new("route", &format!("{id}/0")));
            table.networks.push(Key::new("vpc", vpc));
            route.link(Link::PartOf, table.key.clone());
            found.links.push((Key::new("subnet", id), Link::Uses, table.key.clone()));
            found.resources.extend([table, route]);
        }
        found
    }

    #[test]
    fn only_what_the_filter_left_out_is_carried_over() {
        for (filtered, expected) in [(true, vec!["new", "new/0", "theirs", "theirs/0"]), (false, vec!["new", "new/0"])]
        {
            let mut found = listing(&[("new", "ours")]);
            found.within.vpcs.insert(Key::new("vpc", "ours"));
            assert!(!filtered || found.vpc_filter().is_some());

            found.complete_from(listing(&[("gone", "ours"), ("theirs", "other")]));

            assert_eq!(found.resources.iter().map(Resource::id).collect::<Vec<_>>(), expected);
            assert_eq!(found.links.len(), expected.len() / 2);
        }
    }

    #[test]
    fn a_listing_of_everything_is_never_narrowed() {
        assert!(Found::within(&Scope::Everything, Some(&listing(&[("a", "ours")]))).vpc_filter().is_none());
    }
}
