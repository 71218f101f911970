//! Looks for a cluster of the same name in the other regions, which could own what the regions share.

use std::time::Duration;

use decom_core::{Fault, FaultClass};
use futures::future::join_all;
use tokio::time::timeout;

use crate::client::{Api, List, Lookup, Paging, Params, Product};
use crate::fields::Fields;
use crate::kinds::{Cloud, INSTANCES};

pub(crate) const REGIONS: List = List {
    api: Api::read(Product::Ecs, "DescribeRegions"),
    kind: "region",
    items: "Regions.Region",
    id: "RegionId",
    name: "",
    paging: Paging::PlainToken,
    lookup: Lookup::None,
};
const PATIENCE: Duration = Duration::from_secs(20);

async fn has_nodes(cloud: &Cloud, region: &str) -> Result<bool, Fault> {
    for (key, value) in cloud.cluster.marks() {
        let filter = Params::one("Tag.1.Key", key).with("Tag.1.Value", value);
        let nodes = cloud.client.list_in(region, &INSTANCES, filter).await?;
        if nodes.iter().any(|node| cloud.cluster.has_marked(&node.tags())) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Why a namesake is not ruled out, if it is not.
pub(crate) async fn doubt(cloud: &Cloud) -> Result<Option<String>, Fault> {
    let mut regions = match cloud.client.list(&REGIONS, Params::none()).await {
        Err(fault) if fault.class == FaultClass::Credentials => return Err(fault),
        Err(fault) => return Ok(Some(format!("the regions could not be listed: {fault}"))),
        Ok(regions) => regions,
    };
    regions.retain(|region| region.id != cloud.client.region);
    let answers = join_all(regions.iter().map(|region| timeout(PATIENCE, has_nodes(cloud, &region.id)))).await;
    Ok(regions.iter().zip(answers).find_map(|(region, answer)| match answer {
        Ok(Ok(false)) => None,
        Ok(Ok(true)) => Some(format!("a cluster of this name has instances in {}", region.id)),
        Ok(Err(fault)) => Some(format!("{} could not be searched: {fault}", region.id)),
        Err(_) => Some(format!("{} did not answer in time", region.id)),
    }))
}
