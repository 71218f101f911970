//! Adds and removes tags of ECS, VPC and SLB resources.

use decom_core::{Fault, FaultClass, Resource};

use crate::client::{Api, Params, Product};
use crate::kinds::{self, Cloud};

const GONE: &[&str] = &["InvalidResourceId.NotFound"];

/// For each product whose kinds can lose a tag, the call that sets one.
pub(crate) const TAG: [Api; 3] = [
    Api::write(Product::Ecs, "TagResources").gone(GONE),
    Api::write(Product::Vpc, "TagResources").gone(GONE),
    Api::write(Product::Slb, "TagResources").gone(GONE),
];

fn untaggable() -> Fault {
    Fault::new(FaultClass::Other, "TagResources", "decom cannot change the tags of this kind")
}

/// The call that untags the resources, which are of one kind, and the parameters that name them.
fn naming(resources: &[&Resource]) -> Result<(Api, Params), Fault> {
    let untag = resources.first().and_then(|it| kinds::find(&it.key.kind)?.1.untag);
    let (untag, resource_type) = untag.ok_or_else(untaggable)?;
    let ids = resources.iter().map(|it| it.id());
    Ok((untag, Params::one("ResourceType", resource_type).with_each("ResourceId", ids)))
}

pub(crate) async fn add(cloud: &Cloud, resources: &[&Resource], key: &str, value: &str) -> Result<(), Fault> {
    let (untag, params) = naming(resources)?;
    let tag = TAG.iter().find(|tag| tag.product == untag.product).ok_or_else(untaggable)?;
    cloud.client.call(tag, params.with("Tag.1.Key", key).with("Tag.1.Value", value)).await.map(drop)
}

pub(crate) async fn remove(cloud: &Cloud, resources: &[&Resource], keys: &[&str]) -> Result<(), Fault> {
    let (untag, params) = naming(resources)?;
    cloud.client.call(&untag, params.with_each("TagKey", keys)).await.map(drop)
}
