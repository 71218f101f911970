//! EC2 instances, in every state short of `terminated`.

use async_trait::async_trait;
use aws_sdk_ec2::types::{AttributeBooleanValue, Filter, Instance, InstanceAttributeName};
use aws_smithy_types::DateTime;
use decom_core::{Action, Fault, Key, Link, Presence, Price, Resource, State, Trait, Write};

use super::ec2::{Linking, UNTAG, retag, state_of};
use super::names::{self, INSTANCE};
use super::{Found, Kind, Spec, bisect, cannot, scaling};
use crate::api::{Api, Text};
use crate::prices;

pub(super) struct Instances;

#[async_trait]
impl Kind for Instances {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[INSTANCE],
            reads: &["ec2:DescribeInstances", "ec2:DescribeInstanceAttribute"],
            writes: &[
                (INSTANCE, Action::Delete, &["ec2:TerminateInstances"]),
                (INSTANCE, Action::Unprotect, &["ec2:ModifyInstanceAttribute"]),
                (INSTANCE, Action::Unlink, &["autoscaling:UpdateAutoScalingGroup", "autoscaling:DetachInstances"]),
                (INSTANCE, Action::Untag, UNTAG),
            ],
            show: "ec2 describe-instances --instance-ids",
            volatile: true,
            hides: &[Trait::Workload, Trait::Node],
            filters_by_id: true,
            batch: 1000,
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        // The dead stay listed for an hour, and in a busy account they outnumber the living.
        let alive = ["pending", "running", "shutting-down", "stopping", "stopped"].map(String::from).into();
        let request = api.ec2.describe_instances().include_managed_resources(true);
        let request = request.set_filters(found.id_filter("instance-id").or_else(|| found.vpc_filter()));
        let request = request.filters(Filter::builder().name("instance-state-name").set_values(Some(alive)).build());
        // Each page is turned into resources at once, since the SDK's form of an instance is large.
        let mut take = |instance: &Instance| {
            if let Some(state) = state_of(instance.state().and_then(|state| state.name()).map(|name| name.as_str())) {
                add(api, found, instance, state);
            }
        };
        pages!(
            api,
            "ec2:DescribeInstances",
            request.max_results(1000),
            |page| [page.reservations().iter().flat_map(|reservation| reservation.instances()).for_each(&mut take)],
            set_next_token,
            next_token
        )
        .map(drop)
    }

    async fn delete_many(&self, api: &Api, resources: &[&Resource]) -> Vec<Result<Presence, Fault>> {
        bisect(resources, &|batch| {
            let ids = batch.iter().map(|instance| instance.id().to_string()).collect();
            let request = api.ec2.terminate_instances().set_instance_ids(Some(ids));
            Box::pin(async move { call!(api, "ec2:TerminateInstances", request).map(|_| Presence::Going) })
        })
        .await
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        let id = write.resource.id();
        match (write.action, &write.other) {
            (Action::Unprotect, _) => {
                let off = AttributeBooleanValue::builder().value(false).build();
                let request = api.ec2.modify_instance_attribute().instance_id(id).disable_api_termination(off);
                call!(api, "ec2:ModifyInstanceAttribute", request).map(drop)
            }
            (Action::Unlink, Some(group)) if &*group.kind == names::SCALING_GROUP => {
                scaling::detach(api, &group.id, id).await
            }
            (Action::Unlink, _) => Err(cannot(write.action, &write.resource)),
            _ => retag(api, write).await,
        }
    }
}

fn add(api: &Api, found: &mut Found, instance: &Instance, state: State) {
    let node = found.add_ec2(api, INSTANCE, "instance", instance.instance_id(), instance.tags());
    node.state = state;
    node.created = instance.launch_time().map(DateTime::secs);
    node.price = match instance.state().and_then(|state| state.name()).map(|name| name.as_str()) {
        Some("stopped" | "shutting-down") => Price::Monthly(0),
        _ if instance.instance_lifecycle().is_some() => Price::Unknown,
        _ => prices::instance(instance.instance_type().map_or("", |it| it.as_str())),
    };
    node.traits.extend([Trait::Node, Trait::Workload]);
    if is_control_plane(node) {
        node.traits.insert(Trait::ControlPlane);
    }
    node.locate(instance.vpc_id());
    node.link_to(Link::Uses, names::SUBNET, instance.subnet_id());
    for group in instance.security_groups() {
        node.link_to(Link::InGroup, names::SECURITY_GROUP, group.group_id());
    }
    node.link_to(Link::Uses, names::PLACEMENT_GROUP, instance.placement().and_then(|placement| placement.group_name()));
    let profile = instance.iam_instance_profile().and_then(|profile| profile.arn()?.rsplit('/').next());
    node.link_to(Link::ReliesOn, names::PROFILE, profile);
    node.addresses.extend(
        [instance.public_ip_address(), instance.public_dns_name()]
            .map(Text::text)
            .into_iter()
            .filter(|it| !it.is_empty()),
    );
    node.details.insert("private-ip", instance.private_ip_address().text());
    node.details.insert("key-pair", instance.key_name().text());
    node.details.insert("root-device", instance.root_device_name().text());
    // A line for each disk: its id, its device, and whether it is deleted on termination.
    let disks = instance.block_device_mappings().iter().filter_map(|mapping| {
        let disk = mapping.ebs()?;
        Some(format!(
            "{} {} {}\n",
            disk.volume_id()?,
            mapping.device_name()?,
            disk.delete_on_termination() == Some(true)
        ))
    });
    node.details.insert("disks", disks.collect());
    // The warm pool's members are not in their group's own list.
    if let Some(group) = node.tags.get("aws:autoscaling:groupName") {
        node.link(Link::MemberOf, Key::new(names::SCALING_GROUP, group));
    }
}

fn is_control_plane(node: &Resource) -> bool {
    let tag = |key: &str| node.tags.get(key).map_or("", String::as_str);
    ["k8s.io/role/master", "k8s.io/role/control-plane"].iter().any(|key| node.tags.contains_key(*key))
        || tag("sigs.k8s.io/cluster-api-provider-aws/role") == "control-plane"
        || tag("Name").contains("-master-")
        || tag("Name").ends_with("-bootstrap")
}

pub(crate) async fn is_termination_protected(api: &Api, id: &str) -> Result<bool, Fault> {
    let request =
        api.ec2.describe_instance_attribute().instance_id(id).attribute(InstanceAttributeName::DisableApiTermination);
    let reply = call!(api, "ec2:DescribeInstanceAttribute", request)?;
    Ok(reply.disable_api_termination().and_then(AttributeBooleanValue::value) == Some(true))
}
