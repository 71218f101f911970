//! What AWS itself makes: the default VPC, and every VPC's default security group, route table and network ACL.
//!
//! Guides tell people to put a cluster's tag on these. No installer makes them, so there the tag shows nothing.

use std::collections::HashSet;

use decom_core::{Key, Link};

use super::{Resources, of_kind};
use crate::kinds::names;
use crate::marks::{OF_DEFAULT_VPC, disown, disown_default};

pub(super) fn ignore_tags(resources: &mut Resources) {
    let vpcs = || of_kind(resources, names::VPC);
    let not_ours: HashSet<Key> = vpcs().filter(|vpc| !vpc.is_marked()).map(|vpc| vpc.key.clone()).collect();
    let default = vpcs().find(|vpc| vpc.details.contains_key(OF_DEFAULT_VPC)).cloned();
    for resource in resources.values_mut() {
        let is_gateway = &*resource.key.kind == names::INTERNET_GATEWAY;
        let of_default = default.as_ref().is_some_and(|vpc| {
            (is_gateway && resource.networks.contains(&vpc.key)) || vpc.linked(Link::Uses).any(|it| *it == resource.key)
        });
        if of_default {
            disown_default(resource);
        } else if resource.linked(Link::GoesWith).any(|owner| not_ours.contains(owner)) {
            disown(resource, "it is one of the defaults of a VPC that is not the cluster's");
        }
    }
}
