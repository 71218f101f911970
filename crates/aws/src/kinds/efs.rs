//! EFS file systems, with their mount targets and access points.

use async_trait::async_trait;
use aws_sdk_efs::types::ReplicationConfigurationDescription;
use decom_core::{Action, Fault, FaultClass, Key, Link, Presence, Resource, Write};
use futures::future::join_all;

use super::ec2::{Linking, state_of};
use super::found::with_arn;
use super::held::hold;
use super::names::{self, ACCESS_POINT, FILE_SYSTEM, MOUNT_TARGET};
use super::{Found, Kind, Spec, cannot, shared_keys, words};
use crate::api::{Api, BRIEF, Cursor, Text};
use crate::marks::Tags;

const DESCRIBE_TARGETS: &str = "elasticfilesystem:DescribeMountTargets";
const DESCRIBE_REPLICATION: &str = "elasticfilesystem:DescribeReplicationConfigurations";
const UNTAG: &str = "elasticfilesystem:UntagResource";

pub(super) struct FileSystems;

#[async_trait]
impl Kind for FileSystems {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[FILE_SYSTEM, MOUNT_TARGET, ACCESS_POINT],
            reads: &[
                "elasticfilesystem:DescribeFileSystems",
                "elasticfilesystem:DescribeAccessPoints",
                DESCRIBE_TARGETS,
                DESCRIBE_REPLICATION,
            ],
            writes: &[
                (FILE_SYSTEM, Action::Delete, &["elasticfilesystem:DeleteFileSystem"]),
                (FILE_SYSTEM, Action::Untag, &[UNTAG]),
                (MOUNT_TARGET, Action::Delete, &["elasticfilesystem:DeleteMountTarget"]),
                (ACCESS_POINT, Action::Delete, &["elasticfilesystem:DeleteAccessPoint"]),
                (ACCESS_POINT, Action::Untag, &[UNTAG]),
            ],
            show: "efs describe-file-systems --file-system-id",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let request = api.efs.describe_file_systems().max_items(100);
        let systems =
            pages!(api, "elasticfilesystem:DescribeFileSystems", request, file_systems, set_marker, next_marker)?;
        if systems.is_empty() {
            return Ok(());
        }
        let points = pages!(
            api,
            "elasticfilesystem:DescribeAccessPoints",
            api.efs.describe_access_points().max_results(100),
            access_points
        )?;
        let targets = join_all(systems.iter().map(|system| async {
            let request = api.efs.describe_mount_targets().file_system_id(system.file_system_id());
            pages!(api, DESCRIBE_TARGETS, request, mount_targets, set_marker, next_marker)
        }));
        for (listed, targets) in systems.iter().zip(targets.await) {
            let Some(state) = state_of(Some(listed.life_cycle_state().as_str())) else { continue };
            let (id, arn) = (listed.file_system_id(), listed.file_system_arn().text());
            let system = found.add(api, with_arn(FILE_SYSTEM, id, &arn, None), tags!(listed.tags()));
            system.state = state;
            let key = system.key.clone();
            let part = |kind: &str, part: &str, arn: &str| {
                let mut part = with_arn(kind, part, arn, None);
                part.link(Link::PartOf, key.clone());
                part.details.insert("show", words(self.spec().show, &[id]).join("\n"));
                part
            };
            for point in points.iter().filter(|point| point.file_system_id() == Some(id)) {
                let Some(state) = state_of(point.life_cycle_state().map(|state| state.as_str())) else { continue };
                let resource = part(ACCESS_POINT, &point.access_point_id().text(), &point.access_point_arn().text());
                found.add(api, resource, tags!(point.tags())).state = state;
            }
            for listed in targets.or_else(|fault| found.unreadable(&key, fault).map(|()| Vec::new()))? {
                let Some(state) = state_of(Some(listed.life_cycle_state().as_str())) else { continue };
                // IAM knows a mount target only by its file system's ARN, which is no alias of its own.
                let target = found.add(api, part(MOUNT_TARGET, listed.mount_target_id(), &arn), Tags::new());
                target.aliases.clear();
                target.state = state;
                target.locate(listed.vpc_id());
                target.link_to(Link::Uses, names::SUBNET, Some(listed.subnet_id()));
                let target = target.key.clone();
                found.links.extend(
                    listed.network_interface_id().map(|id| (Key::new(names::INTERFACE, id), Link::GoesWith, target)),
                );
            }
        }
        hold_replicated(api, found).await
    }

    async fn delete(&self, api: &Api, resource: &Resource) -> Result<Presence, Fault> {
        let (efs, id) = (&api.efs, resource.id());
        match &*resource.key.kind {
            MOUNT_TARGET => {
                call!(api, "elasticfilesystem:DeleteMountTarget", efs.delete_mount_target().mount_target_id(id))
                    .map(drop)
            }
            ACCESS_POINT => {
                call!(api, "elasticfilesystem:DeleteAccessPoint", efs.delete_access_point().access_point_id(id))
                    .map(drop)
            }
            _ => {
                call!(api, "elasticfilesystem:DeleteFileSystem", efs.delete_file_system().file_system_id(id)).map(drop)
            }
        }
        .map(|()| Presence::Going)
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        if write.action != Action::Untag {
            return Err(cannot(write.action, &write.resource));
        }
        call!(
            api,
            UNTAG,
            api.efs.untag_resource().resource_id(write.resource.id()).set_tag_keys(Some(shared_keys(&write.resource)))
        )
        .map(drop)
    }
}

/// EFS refuses to delete either end of a replication. To end one changes the other file system, so that is left to the user.
async fn hold_replicated(api: &Api, found: &mut Found) -> Result<(), Fault> {
    if found.only.is_some() || !found.resources.iter().any(Resource::is_marked) {
        return Ok(());
    }
    let replications = match replications(api).await {
        Err(fault) if fault.class == FaultClass::Credentials => return Err(fault),
        // "None" is an error too. Any other is learnt from the refusal.
        listed => listed.unwrap_or_default(),
    };
    for replication in &replications {
        let (source, region) = (replication.source_file_system_id(), replication.source_file_system_region());
        for copy in replication.destinations() {
            let why = format!("EFS replicates {source} in {region} to {} in {}", copy.file_system_id(), copy.region());
            let fix = format!("run `aws efs delete-replication-configuration --source-file-system-id {source}`");
            for system in found.resources.iter_mut().filter(|it| [source, copy.file_system_id()].contains(&it.id())) {
                hold(system, why.clone(), &fix);
            }
        }
    }
    Ok(())
}

async fn replications(api: &Api) -> Result<Vec<ReplicationConfigurationDescription>, Fault> {
    let (mut all, mut cursor) = (Vec::new(), Cursor::default());
    loop {
        let request = api.efs.describe_replication_configurations().set_next_token(cursor.token.clone());
        let page = call!(api, DESCRIBE_REPLICATION, request, patience = Some(BRIEF))?;
        all.extend_from_slice(page.replications());
        if !cursor.advance(DESCRIBE_REPLICATION, page.next_token())? {
            return Ok(all);
        }
    }
}
