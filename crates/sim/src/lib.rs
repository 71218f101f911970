//! A cloud in memory, with slow deletions, lagging reads, faults and things that come back.
//!
//! It stands behind `decom demo` and the engine's tests. It refuses and cascades by the links that its resources have,
//! and knows nothing of what the planner makes of them.

mod cloud;
mod cluster;
mod provider;
#[cfg(test)]
mod tests;

use std::time::Duration;

use decom_core::{Link, Provider};

use crate::cloud::{Cloud, Pace};
use crate::cluster::Blueprint;
use crate::provider::Sim;

/// The name of the cluster in [`demo`].
pub const DEMO_CLUSTER: &str = "shop";

/// An account with a cluster to destroy and a neighbour. The cluster has an untagged route table, and a node that comes
/// back while it is being deleted.
pub fn demo() -> Box<dyn Provider> {
    let seconds = Duration::from_secs;
    let mut cloud =
        Cloud::new(1, Pace { node: seconds(4), gateway: seconds(6), linger: seconds(3), comeback: seconds(2) });
    let shared = cluster::public_zone(&mut cloud);
    for name in [DEMO_CLUSTER, "shop-staging"] {
        Blueprint::new(name).build(&mut cloud, &shared);
    }
    Box::new(Sim::new(cloud))
}

/// An account with about so many resources, nearly all of them [`DEMO_CLUSTER`]'s: nodes, each with an interface, a root
/// disk, and a volume that needs a call of its own. Deletions take as long as on AWS, so run it on a paused clock.
pub fn sized(resources: usize) -> Box<dyn Provider> {
    let mut cloud = Cloud::new(1, Pace::AWS);
    let shared = cluster::public_zone(&mut cloud);
    Blueprint::new("shop-staging").build(&mut cloud, &shared);
    let ours = Blueprint { workers: resources / 4, ..Blueprint::new(DEMO_CLUSTER) };
    for node in ours.build(&mut cloud, &shared).nodes {
        let volume = ours.put(&mut cloud, "volume", &[], &[]);
        if let Some(mut node) = cloud.resources.remove(&node) {
            node.link(Link::Uses, volume);
            cloud.add(node);
        }
    }
    Box::new(Sim::new(cloud))
}
