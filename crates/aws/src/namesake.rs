//! Looks for a cluster of the same name in the other regions, since IAM and DNS are shared between them all.

use aws_config::Region;
use aws_sdk_ec2::types::Filter;
use decom_core::{Fault, FaultClass, Resource};
use futures::{StreamExt, stream};

use crate::api::{Api, Channel, Text};
use crate::marks::Tags;

pub(crate) const READS: &[&str] = &[
    "eks:ListClusters",
    "ec2:DescribeRegions",
    "ec2:DescribeTags",
    "ec2:DescribeInstances",
    "ec2:DescribeSecurityGroups",
];

/// Marks on these show a cluster. Those on copied snapshots and restored volumes do not, and an instance's outlive it.
const SIGNS: [&str; 5] = ["vpc", "subnet", "security-group", "launch-template", "instance"];

/// Why a namesake is not ruled out, if it is not.
pub(crate) async fn look(api: &Api) -> Option<String> {
    let regions = match call!(api, "ec2:DescribeRegions", api.ec2.describe_regions()) {
        Ok(reply) => reply.regions().iter().map(|region| region.region_name().text()).collect::<Vec<_>>(),
        Err(fault) => return Some(format!("a cluster of this name in another region cannot be ruled out ({fault})")),
    };
    let others = regions.into_iter().filter(|region| *region != api.identity.region);
    let answers: Vec<_> = stream::iter(others)
        .map(|region| async { (lives_in(api, &region).await, region) })
        .buffered(40)
        .collect()
        .await;
    let found: Vec<&str> =
        answers.iter().filter(|(answer, _)| *answer == Ok(true)).map(|(_, region)| region.as_str()).collect();
    if !found.is_empty() {
        return Some(format!("a cluster of this name is also in {}", found.join(", ")));
    }
    answers.iter().find_map(|(answer, region)| {
        Some(format!("a cluster of this name in {region} cannot be ruled out ({})", answer.as_ref().err()?))
    })
}

async fn lives_in(api: &Api, region: &str) -> Result<bool, Fault> {
    Ok(marks_ec2(api, region).await? || is_on_eks(api, region).await?)
}

async fn is_on_eks(api: &Api, region: &str) -> Result<bool, Fault> {
    // No EKS cluster's name has a dot, and every kops cluster's does.
    if api.marks.all_names().all(|name| name.contains('.')) {
        return Ok(false);
    }
    let eks =
        aws_sdk_eks::Client::from_conf(api.eks.config().to_builder().region(Region::new(region.to_string())).build());
    let channel = Channel::new(api.keyring.clone(), region);
    match pages!(channel, "eks:ListClusters", eks.list_clusters().max_results(100), clusters) {
        // EKS marks a security group for each cluster, so EC2's answer will do.
        Err(fault) if fault.class == FaultClass::Denied => Ok(false),
        listed => Ok(listed?.iter().any(|name| api.marks.is_ours(name))),
    }
}

async fn marks_ec2(api: &Api, region: &str) -> Result<bool, Fault> {
    let ec2 =
        aws_sdk_ec2::Client::from_conf(api.ec2.config().to_builder().region(Region::new(region.to_string())).build());
    let channel = Channel::new(api.keyring.clone(), region);
    let (keys, values): (Vec<_>, Vec<_>) = api.marks.queries().into_iter().unzip();
    let filter = |name: &str, values: Vec<String>| Filter::builder().name(name).set_values(Some(values)).build();
    let marked = |tags: Tags| {
        let mut resource = Resource::new("", "");
        resource.tags = tags;
        api.marks.read(&mut resource);
        resource.is_marked()
    };
    let request = ec2.describe_tags().filters(filter("key", keys.clone())).filters(filter("value", values.concat()));
    match pages!(channel, "ec2:DescribeTags", request.max_results(1000), tags) {
        Ok(tags) => {
            let ours = tags.iter().filter(|tag| marked(tags!([tag])));
            let signs: Vec<&str> = ours
                .filter_map(|tag| tag.resource_type())
                .map(|kind| kind.as_str())
                .filter(|kind| SIGNS.contains(kind))
                .collect();
            if signs.iter().any(|&kind| kind != "instance") || signs.is_empty() {
                return Ok(!signs.is_empty());
            }
        }
        Err(fault) if fault.class == FaultClass::Denied => {
            let request = ec2.describe_security_groups().filters(filter("tag-key", keys.clone())).max_results(1000);
            if pages!(channel, "ec2:DescribeSecurityGroups", request, security_groups)?
                .iter()
                .any(|group| marked(tags!(group.tags())))
            {
                return Ok(true);
            }
        }
        Err(fault) => return Err(fault),
    }
    let alive = ["pending", "running", "stopping", "stopped"].map(String::from).into();
    let request =
        ec2.describe_instances().filters(filter("tag-key", keys)).filters(filter("instance-state-name", alive));
    let reservations = pages!(channel, "ec2:DescribeInstances", request.max_results(1000), reservations)?;
    Ok(reservations
        .iter()
        .flat_map(|reservation| reservation.instances())
        .any(|instance| marked(tags!(instance.tags()))))
}
