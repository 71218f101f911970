//! Instance profiles. Installers left them untagged for years, so their full names count as evidence.

use async_trait::async_trait;
use decom_core::{Action, Claim, Fault, Key, Link, Presence, Resource, Write};

use super::iam_principals::{iam_pages, iam_resource};
use super::names::{PROFILE, ROLE};
use super::{Found, Kind, Spec, cannot, shared_keys, words};
use crate::api::{Api, unless_gone};

const GET: &str = "iam:GetInstanceProfile";
const REMOVE_ROLE: &str = "iam:RemoveRoleFromInstanceProfile";

pub(super) struct Profiles;

#[async_trait]
impl Kind for Profiles {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[PROFILE],
            reads: &[GET, "iam:ListInstanceProfiles", "iam:ListInstanceProfileTags"],
            writes: &[
                (PROFILE, Action::Delete, &[GET, REMOVE_ROLE, "iam:DeleteInstanceProfile"]),
                (PROFILE, Action::Unlink, &[GET, REMOVE_ROLE]),
                (PROFILE, Action::Untag, &["iam:UntagInstanceProfile"]),
            ],
            show: "iam get-instance-profile --instance-profile-name",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let listed = iam_pages!(
            api,
            "iam:ListInstanceProfiles",
            api.iam.list_instance_profiles().max_items(1000),
            instance_profiles
        );
        let read = |name| async move {
            Ok(call!(api, GET, api.iam.get_instance_profile().instance_profile_name(name))?.instance_profile)
        };
        let listed = found.or_leads(api, PROFILE, listed, read).await?;
        let profiles = listed.iter().map(|listed| {
            let mut profile =
                iam_resource(PROFILE, listed.instance_profile_name(), listed.arn(), Some(listed.create_date()));
            listed.roles().iter().for_each(|role| profile.link(Link::Refers, Key::new(ROLE, role.role_name())));
            if api.marks.names.iter().any(|cluster| is_installers(profile.id(), cluster)) {
                profile.claims.push(Claim::Named("the name that the installer gives an instance profile".into()));
            }
            profile
        });
        let read_tags = |profile: Resource| async move {
            let request = api.iam.list_instance_profile_tags().instance_profile_name(profile.id());
            Ok(tags!(iam_pages!(api, "iam:ListInstanceProfileTags", request, tags)?))
        };
        found.add_each(api, profiles.collect(), read_tags).await
    }

    async fn delete(&self, api: &Api, profile: &Resource) -> Result<Presence, Fault> {
        for role in profile.linked(Link::Refers) {
            unless_gone(remove_role(api, profile, role).await)?;
        }
        call!(api, "iam:DeleteInstanceProfile", api.iam.delete_instance_profile().instance_profile_name(profile.id()))
            .map(|_| Presence::Gone)
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        match (write.action, &write.other) {
            (Action::Unlink, Some(role)) => remove_role(api, &write.resource, role).await,
            (Action::Untag, _) => {
                let request = api.iam.untag_instance_profile().instance_profile_name(write.resource.id());
                call!(api, "iam:UntagInstanceProfile", request.set_tag_keys(Some(shared_keys(&write.resource))))
                    .map(drop)
            }
            (action, _) => Err(cannot(action, &write.resource)),
        }
    }

    fn unlink_command(&self, profile: &Resource, role: &Key) -> Option<Vec<String>> {
        Some(words(
            "iam remove-role-from-instance-profile --instance-profile-name",
            &[profile.id(), "--role-name", &role.id],
        ))
    }
}

/// IAM does not say what removing a role twice does, so the call is never repeated without a fresh look.
async fn remove_role(api: &Api, profile: &Resource, role: &Key) -> Result<(), Fault> {
    let reply = call!(api, GET, api.iam.get_instance_profile().instance_profile_name(profile.id()))?;
    if !reply.instance_profile().iter().flat_map(|profile| profile.roles()).any(|it| it.role_name() == &*role.id) {
        return Ok(());
    }
    let request = api.iam.remove_role_from_instance_profile().instance_profile_name(profile.id()).role_name(&*role.id);
    call!(api, REMOVE_ROLE, request, patience = Some(std::time::Duration::ZERO)).map(drop)
}

fn is_installers(name: &str, cluster: &str) -> bool {
    let openshift = ["master", "worker", "bootstrap"].iter().any(|role| name == format!("{cluster}-{role}-profile"));
    // A kops cluster's name is a domain.
    openshift
        || (cluster.contains('.')
            && ["masters", "nodes", "bastions"].iter().any(|role| name == format!("{role}.{cluster}")))
}
