//! Looks for a cluster of the same name in the other regions, since IAM and DNS are shared between them all.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_config::Region;
use aws_sdk_ec2::types::Filter;
use decom_core::{Claim, Fault, FaultClass, Inventory, Key, Link, Resource};
use futures::{StreamExt, stream};

use crate::api::{Api, Channel, Text, unless_gone};
use crate::kinds::names::{PROFILE, ROLE};
use crate::marks::Tags;
use crate::usage::used_by_eks;

pub(crate) const READS: &[&str] = &[
    "eks:ListClusters",
    "ec2:DescribeRegions",
    "ec2:DescribeTags",
    "ec2:DescribeInstances",
    "ec2:DescribeSecurityGroups",
];

/// Marks on these show a cluster. Those on copied snapshots and restored volumes do not, and an instance's outlive it.
const SIGNS: [&str; 5] = ["vpc", "subnet", "security-group", "launch-template", "instance"];

/// A request to EC2 takes 200 filter values in all, which leaves room for the values of so many keys.
const KEYS_PER_CALL: usize = 30;

/// What the other regions hold of a cluster of our name.
#[derive(Default)]
pub(crate) struct Elsewhere {
    regions: Vec<String>,
    /// Why some region could not be searched.
    unsearched: Option<String>,
    /// Account-wide resources, each with what uses it there.
    in_use: Vec<(Key, String)>,
}

impl Elsewhere {
    pub async fn look(api: &Api) -> Self {
        let doubt =
            |place: &str, fault: &Fault| format!("a cluster of this name in {place} cannot be ruled out ({fault})");
        let regions = match call!(api, "ec2:DescribeRegions", api.ec2.describe_regions()) {
            Ok(reply) => reply.regions().iter().map(|region| region.region_name().text()).collect::<Vec<_>>(),
            Err(fault) => return Self { unsearched: Some(doubt("another region", &fault)), ..Self::default() },
        };
        let others = regions.into_iter().filter(|region| *region != api.identity.region);
        let searches = stream::iter(others).map(|region| async { (search(api, &region).await, region) });
        let mut elsewhere = Self::default();
        for (answer, region) in searches.buffered(40).collect::<Vec<_>>().await {
            match answer {
                Ok(None) => {}
                Ok(Some(in_use)) => {
                    elsewhere.in_use.extend(in_use);
                    elsewhere.regions.push(region);
                }
                Err(fault) => drop(elsewhere.unsearched.get_or_insert_with(|| doubt(&region, &fault))),
            }
        }
        elsewhere
    }

    /// What is known to be in use is held, so that not even `--only-here` takes it. A `unique` name is doubted only
    /// where it was found.
    pub fn apply(&self, unique: bool, inventory: &mut Inventory) {
        let found = format!("a cluster of this name is also in {}", self.regions.join(", "));
        inventory.namesake =
            if self.regions.is_empty() { self.unsearched.clone().filter(|_| !unique) } else { Some(found) };
        inventory.same_name_regions.clone_from(&self.regions);
        for (key, user) in &self.in_use {
            let profile = inventory.resources.get(key).filter(|it| &*it.key.kind == PROFILE);
            let roles: Vec<Key> = profile.into_iter().flat_map(|it| it.linked(Link::Refers)).cloned().collect();
            for key in roles.iter().chain([key]) {
                let Some(resource) = inventory.resources.get_mut(key).map(Arc::make_mut) else { continue };
                let fix = "delete that cluster first, or pass --keep for this".into();
                resource.claims.push(Claim::Held { why: format!("{user} uses it"), fix });
            }
        }
    }
}

/// None if the region has no cluster of our name. Otherwise what that cluster's nodes and control plane use.
async fn search(api: &Api, region: &str) -> Result<Option<Vec<(Key, String)>>, Fault> {
    let (channel, place) = (Channel::new(api.keyring.clone(), region), Region::new(region.to_string()));
    let ec2 = aws_sdk_ec2::Client::from_conf(api.ec2.config().to_builder().region(place.clone()).build());
    let eks = aws_sdk_eks::Client::from_conf(api.eks.config().to_builder().region(place).build());
    let (mut found, mut in_use) = (false, Vec::new());
    for queries in api.marks.queries().chunks(KEYS_PER_CALL) {
        let (keys, values): (Vec<_>, Vec<_>) = queries.iter().cloned().unzip();
        let values = Vec::from_iter(BTreeSet::from_iter(values.concat()));
        let kinds = tagged_kinds(api, &channel, &ec2, &keys, &values).await?;
        let nodes = if kinds.is_empty() { Vec::new() } else { nodes(api, &channel, &ec2, &keys).await? };
        found |= !nodes.is_empty() || kinds.iter().any(|kind| kind != "instance");
        let profiles =
            nodes.into_iter().filter_map(|(id, profile)| Some((profile?, format!("instance {id} in {region}"))));
        in_use.extend(profiles);
    }
    for name in eks_clusters(api, &channel, &eks).await? {
        found = true;
        let used = match unless_gone(used_by_eks(&channel, &eks, &name).await) {
            Err(fault) if fault.class == FaultClass::Denied => None,
            used => used?,
        };
        let roles = used.into_iter().flatten().filter(|key| &*key.kind == ROLE);
        in_use.extend(roles.map(|role| (role, format!("EKS cluster {name} in {region}"))));
    }
    // One user of each is enough to name.
    in_use.sort();
    in_use.dedup_by(|a, b| a.0 == b.0);
    Ok(found.then_some(in_use))
}

async fn eks_clusters(api: &Api, channel: &Channel, eks: &aws_sdk_eks::Client) -> Result<Vec<String>, Fault> {
    // No EKS cluster's name has a dot, and every kops cluster's does.
    if api.marks.unique || api.marks.all_names().all(|name| name.contains('.')) {
        return Ok(Vec::new());
    }
    match pages!(channel, "eks:ListClusters", eks.list_clusters().max_results(100), clusters) {
        // EKS marks a security group for each cluster, so EC2's answer will do.
        Err(fault) if fault.class == FaultClass::Denied => Ok(Vec::new()),
        listed => Ok(listed?.into_iter().filter(|name| api.marks.is_ours(name)).collect()),
    }
}

fn filter(name: &str, values: &[String]) -> Filter {
    Filter::builder().name(name).set_values(Some(values.to_vec())).build()
}

fn is_marked(api: &Api, tags: Tags) -> bool {
    let mut resource = Resource::new("", "");
    resource.tags = tags;
    api.marks.read(&mut resource);
    resource.is_marked()
}

/// The kinds among `SIGNS` that have our tags. Where those cannot be listed, there may always be instances.
async fn tagged_kinds(
    api: &Api,
    channel: &Channel,
    ec2: &aws_sdk_ec2::Client,
    keys: &[String],
    values: &[String],
) -> Result<Vec<String>, Fault> {
    let request = ec2.describe_tags().filters(filter("key", keys)).filters(filter("value", values)).max_results(1000);
    match pages!(channel, "ec2:DescribeTags", request, tags) {
        Ok(tags) => {
            let kinds = tags.iter().filter(|tag| is_marked(api, tags!([tag]))).filter_map(|tag| tag.resource_type());
            Ok(kinds.map(|kind| kind.as_str()).filter(|kind| SIGNS.contains(kind)).map(String::from).collect())
        }
        Err(fault) if fault.class == FaultClass::Denied => {
            let request = ec2.describe_security_groups().filters(filter("tag-key", keys)).max_results(1000);
            let groups = pages!(channel, "ec2:DescribeSecurityGroups", request, security_groups)?;
            let tagged = groups.iter().any(|group| is_marked(api, tags!(group.tags())));
            Ok(vec![if tagged { "security-group" } else { "instance" }.into()])
        }
        Err(fault) => Err(fault),
    }
}

/// Each living instance with our tags, and its instance profile.
async fn nodes(
    api: &Api,
    channel: &Channel,
    ec2: &aws_sdk_ec2::Client,
    keys: &[String],
) -> Result<Vec<(String, Option<Key>)>, Fault> {
    let alive = ["pending", "running", "stopping", "stopped"].map(String::from);
    let request =
        ec2.describe_instances().filters(filter("tag-key", keys)).filters(filter("instance-state-name", &alive));
    let reservations = pages!(channel, "ec2:DescribeInstances", request.max_results(1000), reservations)?;
    let ours = reservations.iter().flat_map(|it| it.instances()).filter(|it| is_marked(api, tags!(it.tags())));
    let describe = |node: &aws_sdk_ec2::types::Instance| {
        let profile = node.iam_instance_profile().and_then(|profile| profile.arn()?.rsplit('/').next());
        (node.instance_id().text(), profile.map(|name| Key::new(PROFILE, name)))
    };
    Ok(ours.map(describe).collect())
}
