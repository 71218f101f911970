//! The inventory as a graph with dense indices, so that planning stays linear in its size.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Inventory, Key, Link, Resource};

pub(crate) struct Graph {
    pub resources: Vec<Arc<Resource>>,
    index: HashMap<Key, usize>,
    /// Links to resources that are in sight. Pointing at an address counts as serving whatever answers on it.
    outgoing: Vec<Vec<(Link, usize)>>,
    incoming: Vec<Vec<(Link, usize)>>,
    answering: HashMap<String, Vec<usize>>,
}

impl Graph {
    pub fn new(inventory: &Inventory) -> Self {
        let resources: Vec<_> = inventory.resources.values().cloned().collect();
        let index: HashMap<_, _> = resources.iter().enumerate().map(|(at, r)| (r.key.clone(), at)).collect();
        let mut answering: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, resource) in resources.iter().enumerate() {
            for address in &resource.addresses {
                answering.entry(address.clone()).or_default().push(at);
            }
        }
        let (mut outgoing, mut incoming) = (vec![Vec::new(); resources.len()], vec![Vec::new(); resources.len()]);
        for (from, resource) in resources.iter().enumerate() {
            let linked = resource.links.iter().filter_map(|(link, key)| Some((*link, *index.get(key)?)));
            let pointed = resource.points_at.iter().filter_map(|address| answering.get(address)).flatten();
            for (link, to) in linked.chain(pointed.map(|&to| (Link::Serves, to))).filter(|&(_, to)| to != from) {
                outgoing[from].push((link, to));
                incoming[to].push((link, from));
            }
        }
        Self { resources, index, outgoing, incoming, answering }
    }

    pub fn indices(&self) -> std::ops::Range<usize> {
        0..self.resources.len()
    }

    pub fn find(&self, key: &Key) -> Option<usize> {
        self.index.get(key).copied()
    }

    pub fn links_from(&self, at: usize) -> &[(Link, usize)] {
        &self.outgoing[at]
    }

    pub fn links_to(&self, at: usize) -> &[(Link, usize)] {
        &self.incoming[at]
    }

    /// What `at` names through any of `links`.
    pub fn targets<'a>(&'a self, at: usize, links: &'a [Link]) -> impl Iterator<Item = usize> + 'a {
        self.outgoing[at].iter().filter(|(link, _)| links.contains(link)).map(|&(_, to)| to)
    }

    /// What would break, or refuse, if `at` went.
    pub fn users(&self, at: usize) -> impl Iterator<Item = usize> + '_ {
        let uses = |link: &Link| matches!(link, Link::Uses | Link::InGroup | Link::ReliesOn);
        self.incoming[at].iter().filter(move |(link, _)| uses(link)).map(|&(_, from)| from)
    }

    /// Whether `part` can go only after its `owner`, as an image's snapshot does.
    pub fn outlives(&self, part: usize, owner: usize) -> bool {
        self.incoming[part].contains(&(Link::Uses, owner))
    }

    pub fn answering(&self, address: &str) -> &[usize] {
        self.answering.get(address).map_or(&[], Vec::as_slice)
    }

    pub fn networks(&self, at: usize) -> impl Iterator<Item = usize> + '_ {
        self.resources[at].networks.iter().filter_map(|key| self.find(key))
    }
}

impl std::ops::Index<usize> for Graph {
    type Output = Resource;

    fn index(&self, at: usize) -> &Resource {
        &self.resources[at]
    }
}

/// The links by which a resource belongs to another.
pub(crate) const BELONGING: [Link; 4] = [Link::GoesWith, Link::DiesWith, Link::PartOf, Link::MemberOf];
