//! The account's own managed policies, and OIDC providers.

use async_trait::async_trait;
use aws_sdk_iam::types::{PolicyScopeType, PolicyUsageType};
use decom_core::{Action, Fault, Key, Link, Presence, Resource, Write};

use super::iam_principals::{iam_pages, iam_resource};
use super::names::{OIDC_PROVIDER, POLICY, ROLE, USER, USER_GROUP};
use super::{Found, Kind, Spec, cannot, shared_keys};
use crate::api::{Api, Text, unless_gone};

/// A policy's id is its ARN, since that is how roles and users name it.
pub(super) struct Policies;

#[async_trait]
impl Kind for Policies {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[POLICY],
            reads: &["iam:ListPolicies", "iam:ListPolicyTags", "iam:ListEntitiesForPolicy"],
            writes: &[
                (POLICY, Action::Delete, &["iam:ListPolicyVersions", "iam:DeletePolicy"]),
                (POLICY, Action::Untag, &["iam:UntagPolicy"]),
            ],
            sometimes: &["iam:DeletePolicyVersion"],
            show: "iam list-entities-for-policy --policy-arn",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let listed = iam_pages!(
            api,
            "iam:ListPolicies",
            api.iam.list_policies().scope(PolicyScopeType::Local).max_items(1000),
            policies
        )?;
        let policies = listed.iter().map(|listed| {
            let (name, arn) = (listed.policy_name().text(), listed.arn().text());
            let mut policy = iam_resource(POLICY, &arn, &arn, listed.create_date());
            policy.aliases = vec![name];
            if listed.permissions_boundary_usage_count().is_some_and(|count| count > 0) {
                policy.details.insert("boundary", "true".into());
            }
            policy
        });
        let read_tags = |policy: Resource| async move {
            Ok(tags!(iam_pages!(api, "iam:ListPolicyTags", api.iam.list_policy_tags().policy_arn(policy.id()), tags)?))
        };
        found.add_each(api, policies.collect(), read_tags).await?;
        let ours = found.resources.iter().filter(|policy| policy.is_marked());
        for (policy, bounds) in
            ours.map(|policy| (policy.key.clone(), policy.details.contains_key("boundary"))).collect::<Vec<_>>()
        {
            // Taking a permissions boundary away would widen its holder's rights, so that is no reference to unlink.
            let boundary = bounds.then_some((PolicyUsageType::PermissionsBoundary, Link::Uses));
            for (usage, link) in [(PolicyUsageType::PermissionsPolicy, Link::Refers)].into_iter().chain(boundary) {
                match holders(api, &policy.id, usage).await {
                    Ok(holders) => found.links.extend(holders.into_iter().map(|holder| (holder, link, policy.clone()))),
                    Err(fault) => found.unreadable(&policy, fault)?,
                }
            }
        }
        Ok(())
    }

    async fn delete(&self, api: &Api, policy: &Resource) -> Result<Presence, Fault> {
        let versions = iam_pages!(
            api,
            "iam:ListPolicyVersions",
            api.iam.list_policy_versions().policy_arn(policy.id()),
            versions
        )?;
        for version in versions.into_iter().filter(|version| !version.is_default_version) {
            let request = api.iam.delete_policy_version().policy_arn(policy.id()).set_version_id(version.version_id);
            unless_gone(call!(api, "iam:DeletePolicyVersion", request))?;
        }
        call!(api, "iam:DeletePolicy", api.iam.delete_policy().policy_arn(policy.id())).map(|_| Presence::Gone)
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        if write.action != Action::Untag {
            return Err(cannot(write.action, &write.resource));
        }
        let request =
            api.iam.untag_policy().policy_arn(write.resource.id()).set_tag_keys(Some(shared_keys(&write.resource)));
        call!(api, "iam:UntagPolicy", request).map(drop)
    }
}

async fn holders(api: &Api, policy: &str, usage: PolicyUsageType) -> Result<Vec<Key>, Fault> {
    pages!(
        api,
        "iam:ListEntitiesForPolicy",
        api.iam.list_entities_for_policy().policy_arn(policy).policy_usage_filter(usage),
        |page| {
            let roles = page.policy_roles().iter().map(|role| Key::new(ROLE, &role.role_name().text()));
            let users = page.policy_users().iter().map(|user| Key::new(USER, &user.user_name().text()));
            roles
                .chain(users)
                .chain(page.policy_groups().iter().map(|group| Key::new(USER_GROUP, &group.group_name().text())))
        },
        set_marker,
        marker
    )
}

/// Roles that trust a provider do not hold it: they stay, and can no longer be assumed through it.
pub(super) struct OidcProviders;

#[async_trait]
impl Kind for OidcProviders {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[OIDC_PROVIDER],
            reads: &["iam:ListOpenIDConnectProviders", "iam:ListOpenIDConnectProviderTags"],
            writes: &[
                (OIDC_PROVIDER, Action::Delete, &["iam:DeleteOpenIDConnectProvider"]),
                (OIDC_PROVIDER, Action::Untag, &["iam:UntagOpenIDConnectProvider"]),
            ],
            show: "iam get-open-id-connect-provider --open-id-connect-provider-arn {arn}",
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let reply = call!(api, "iam:ListOpenIDConnectProviders", api.iam.list_open_id_connect_providers())?;
        let arns = reply.open_id_connect_provider_list().iter().filter_map(|provider| provider.arn());
        let providers = arns
            .map(|arn| iam_resource(OIDC_PROVIDER, arn.split_once('/').map_or(arn, |(_, issuer)| issuer), arn, None));
        let read_tags = |provider: Resource| async move {
            let request =
                api.iam.list_open_id_connect_provider_tags().open_id_connect_provider_arn(provider.detail("arn"));
            Ok(tags!(iam_pages!(api, "iam:ListOpenIDConnectProviderTags", request, tags)?))
        };
        found.add_each(api, providers.collect(), read_tags).await?;
        // An EKS cluster's issuer says which region it is in.
        for provider in found.resources.iter_mut().filter(|provider| provider.is_marked()) {
            let region = provider.id().strip_prefix("oidc.eks.").and_then(|host| host.split('.').next());
            if let Some(region) = region.filter(|region| *region != api.identity.region) {
                provider.claims = vec![api.marks.namesake_in(region)];
            }
        }
        Ok(())
    }

    async fn delete(&self, api: &Api, provider: &Resource) -> Result<Presence, Fault> {
        let request = api.iam.delete_open_id_connect_provider().open_id_connect_provider_arn(provider.detail("arn"));
        call!(api, "iam:DeleteOpenIDConnectProvider", request).map(|_| Presence::Gone)
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        if write.action != Action::Untag {
            return Err(cannot(write.action, &write.resource));
        }
        let request =
            api.iam.untag_open_id_connect_provider().open_id_connect_provider_arn(write.resource.detail("arn"));
        call!(api, "iam:UntagOpenIDConnectProvider", request.set_tag_keys(Some(shared_keys(&write.resource)))).map(drop)
    }
}
