//! SSM parameters, CAPA's other store for bootstrap data. No value is ever asked for.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use aws_sdk_ssm::types::{ParameterMetadata, ParameterStringFilter, ResourceTypeForTagging};
use decom_core::{Action, Fault, Presence, Resource, Write};

use super::found::with_arn;
use super::names::PARAMETER;
use super::{Found, Kind, Spec, cannot, malformed, shared_keys, words};
use crate::api::{Api, Text};

/// How CAPA's names begin.
const BOOTSTRAP_DATA: &str = "/cluster.x-k8s.io/";
const LONGEST_TAG_KEY: usize = 128;

pub(super) struct Parameters;

#[async_trait]
impl Kind for Parameters {
    fn spec(&self) -> &'static Spec {
        &Spec {
            kinds: &[PARAMETER],
            reads: &["ssm:DescribeParameters", "ssm:ListTagsForResource"],
            writes: &[
                (PARAMETER, Action::Delete, &["ssm:DeleteParameters"]),
                (PARAMETER, Action::Untag, &["ssm:RemoveTagsFromResource"]),
            ],
            batch: 10,
            ..Spec::PLAIN
        }
    }

    async fn list(&self, api: &Api, found: &mut Found) -> Result<(), Fault> {
        let mut listed = BTreeMap::new();
        if api.marks.is_nobodys() {
            listed.extend(describe(api, "Name", "BeginsWith", vec![BOOTSTRAP_DATA.into()]).await?);
        } else if !api.marks.unique {
            // Filters narrow each other, so only CAPA's key is asked for. The tag index leads to the rest.
            for key in api.marks.capa_keys().filter(|key| key.len() <= LONGEST_TAG_KEY) {
                listed.extend(describe(api, &format!("tag:{key}"), "Equals", vec!["owned".into()]).await?);
            }
        }
        // An ARN does not show whether a name outside any hierarchy has its slash.
        let spellings =
            |name: String| [name.strip_prefix('/').filter(|it| !it.contains('/')).map(String::from), Some(name)];
        let leads = api.memo.leads.of(PARAMETER).into_iter().filter(|name| !listed.contains_key(name));
        let leads: BTreeSet<String> = leads.flat_map(spellings).flatten().collect();
        for some in Vec::from_iter(leads).chunks(50) {
            listed.extend(describe(api, "Name", "Equals", some.into()).await?);
        }
        let parameters = listed.iter().map(|(name, listed)| resource(api, name, listed)).collect();
        let read_tags = |parameter: Resource| async move {
            let request = api.ssm.list_tags_for_resource().resource_type(ResourceTypeForTagging::Parameter);
            Ok(tags!(call!(api, "ssm:ListTagsForResource", request.resource_id(parameter.id()))?.tag_list()))
        };
        found.add_each(api, parameters, read_tags).await
    }

    /// A name that does not exist is reported inside a success, and is gone too.
    async fn delete_many(&self, api: &Api, parameters: &[&Resource]) -> Vec<Result<Presence, Fault>> {
        super::bisect(parameters, &|batch| {
            let request = api.ssm.delete_parameters().set_names(Some(batch.iter().map(|it| it.id().into()).collect()));
            Box::pin(async move { call!(api, "ssm:DeleteParameters", request).map(|_| Presence::Gone) })
        })
        .await
    }

    async fn change(&self, api: &Api, write: &Write) -> Result<(), Fault> {
        if write.action != Action::Untag {
            return Err(cannot(write.action, &write.resource));
        }
        let request = api.ssm.remove_tags_from_resource().resource_type(ResourceTypeForTagging::Parameter);
        let request = request.resource_id(write.resource.id()).set_tag_keys(Some(shared_keys(&write.resource)));
        call!(api, "ssm:RemoveTagsFromResource", request).map(drop)
    }
}

async fn describe(
    api: &Api,
    key: &str,
    option: &str,
    values: Vec<String>,
) -> Result<Vec<(String, ParameterMetadata)>, Fault> {
    let filter = ParameterStringFilter::builder().key(key).option(option).set_values(Some(values)).build();
    let request = api.ssm.describe_parameters().parameter_filters(filter.map_err(malformed)?).max_results(50);
    let listed = pages!(api, "ssm:DescribeParameters", request, parameters)?;
    Ok(listed.into_iter().map(|it| (it.name().text(), it)).collect())
}

fn resource(api: &Api, name: &str, listed: &ParameterMetadata) -> Resource {
    let arn = api.arn("ssm", &format!("parameter/{}", name.trim_start_matches('/')));
    let mut parameter = with_arn(PARAMETER, name, &arn, None);
    // Only its last change has a time.
    parameter.created = listed.last_modified_date().filter(|_| listed.version() <= 1).map(|time| time.secs());
    let show = words("ssm list-tags-for-resource --resource-type Parameter --resource-id", &[name]);
    parameter.details.insert("show", show.join("\n"));
    parameter
}
