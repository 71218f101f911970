//! Disks. One that is set to be released with its instance goes with it whoever owns it, so it is detached first.

use async_trait::async_trait;
use decom_core::{Action, Claim, Fault, Link, Presence, Resource, Trait, Write};

use super::instance::UNTAG;
use super::{Cloud, DISK, Family, INSTANCE, Kind, SNAPSHOT, not_yet, unsupported};
use crate::client::{Api, List, Lookup, Paging, Params, Product::Ecs};
use crate::fields::{Fields, Row};
use crate::marks::{CONTROLLER_TAG, is_volume};
use crate::world::{World, link, traits};

const LIST: List = List {
    api: Api::read(Ecs, "DescribeDisks"),
    kind: DISK,
    items: "Disks.Disk",
    id: "DiskId",
    name: "DiskName",
    paging: Paging::Token("MaxResults", 500),
    lookup: Lookup::Json("DiskIds", 100),
};
const GONE: &[&str] = &["InvalidDiskId.NotFound"];
const DELETE: Api = Api::write(Ecs, "DeleteDisk").gone(GONE);
const DETACH: Api = Api::write(Ecs, "DetachDisk").gone(GONE);

pub(super) struct Disks;

/// Succeeds only once a fresh read shows that the instance can no longer take the disk along.
async fn spare(cloud: &Cloud, id: &str, instance: &str) -> Result<Presence, Fault> {
    let Some(disk) = cloud.one(&LIST, id).await?.filter(|disk| disk.text("InstanceId") == instance) else {
        return Ok(Presence::Live);
    };
    if disk.status() == "In_use" {
        cloud.client.call(&DETACH, Params::one("DiskId", id).with("InstanceId", instance)).await?;
    }
    Err(not_yet(&DETACH, "it is being detached"))
}

#[async_trait]
impl Family for Disks {
    fn kinds(&self) -> &'static [Kind] {
        const KIND: Kind =
            Kind { volatile: true, held_by: &[INSTANCE], untag: Some((UNTAG, "disk")), ..Kind::of(&LIST) };
        &[KIND]
    }

    fn calls(&self) -> &'static [Api] {
        &[DELETE, DETACH]
    }

    fn describe(&self, row: &Row, it: &mut Resource, world: &mut World<'_>) {
        let host = row.text("InstanceId");
        let bound = row.is("DeleteWithInstance") && !host.is_empty();
        let fixed = row.text("Type") == "system" || row.flag("Portable") == Some(false);
        let data = is_volume(&it.tags) || (!bound && !fixed && it.tags.contains_key(CONTROLLER_TAG));
        it.traits = traits([(Trait::Data, data)]);
        // Once its snapshot is gone, a disk can no longer be reset.
        link(it, Link::ReliesOn, SNAPSHOT, row.text("SourceSnapshotId"));
        if bound {
            link(it, if fixed { Link::GoesWith } else { Link::DiesWith }, INSTANCE, host);
        } else {
            let shared = row.list("Attachments.Attachment").iter().map(|attachment| attachment.text("InstanceId"));
            shared.chain([host]).for_each(|host| world.link_from(INSTANCE, host, Link::Uses, &it.key));
        }
        let inseparable = bound && fixed;
        if !it.is_marked() && !inseparable {
            it.remark = Some("it lacks the cluster's mark, so it is only detached".into());
            // A disk that is made with an instance gets the instance's tags.
            if data || world.is_marked(INSTANCE, host) {
                it.claims.push(Claim::Stranger("it was not made with its instance".into()));
            }
        }
    }

    async fn write(&self, cloud: &Cloud, write: &Write) -> Result<Presence, Fault> {
        match (write.action, &write.other) {
            (Action::Delete, _) => {
                cloud.send(&DELETE, Params::one("DiskId", write.resource.id()), Presence::Going).await
            }
            (Action::Unlink, Some(instance)) => spare(cloud, write.resource.id(), &instance.id).await,
            _ => Err(unsupported(write)),
        }
    }
}
