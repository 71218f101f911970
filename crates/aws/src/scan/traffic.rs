//! Whether a cluster's balancers still lead anywhere. A controller that was given another name than its cluster's
//! marks them with a name that no node has, so they would read as an orphan.

use std::sync::Arc;

use decom_core::{Fault, Inventory, Key, Named, Resource};
use futures::future::try_join_all;

use crate::api::{Api, Text, unless_gone};
use crate::kinds::names::{CLASSIC_BALANCER, INSTANCE, TARGET_GROUP};

pub(super) const TARGET_HEALTH: &str = "elasticloadbalancing:DescribeTargetHealth";

/// The states of a target by address that is not known to be dead. The last is that of one without a health check.
const SERVING: [&str; 3] = ["healthy", "initial", "unavailable"];

pub(super) async fn look(api: &Api, ours: &[Arc<Resource>], all: &Inventory) -> Result<Option<String>, Fault> {
    let leads = try_join_all(ours.iter().map(|it| living_target(api, it, all))).await?;
    let lead =
        |(it, target): (&Arc<Resource>, Option<String>)| Some(format!("{} leads to {}", Named::from(&**it), target?));
    Ok(ours.iter().zip(leads).find_map(lead))
}

async fn living_target(api: &Api, resource: &Resource, all: &Inventory) -> Result<Option<String>, Fault> {
    let exists = |id: &str| all.resources.contains_key(&Key::new(INSTANCE, id));
    match &*resource.key.kind {
        CLASSIC_BALANCER => Ok(resource.detail("targets").lines().find(|id| exists(id)).map(String::from)),
        TARGET_GROUP => {
            let request = api.elbv2.describe_target_health().target_group_arn(resource.detail("arn"));
            let reply = unless_gone(call!(api, TARGET_HEALTH, request))?;
            Ok(reply.iter().flat_map(|reply| reply.target_health_descriptions()).find_map(|listed| {
                let id = listed.target()?.id().text();
                let healthy =
                    listed.target_health().and_then(|it| it.state()).is_some_and(|it| SERVING.contains(&it.as_str()));
                (if id.starts_with("i-") { exists(&id) } else { healthy }).then_some(id)
            }))
        }
        _ => Ok(None),
    }
}
