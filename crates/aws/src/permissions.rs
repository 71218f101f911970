//! The IAM actions that decom needs: as a policy, and checked against the caller's before any write.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aws_sdk_iam::types::{ContextEntry, ContextKeyTypeEnum, PolicyEvaluationDecisionType};
use decom_core::{Action, Fault, FaultClass, Write};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use crate::api::Api;
use crate::kinds::{self, KINDS, names};
use crate::marks::Tags;
use crate::{namesake, scan, usage};

const SIMULATE: &str = "iam:SimulatePrincipalPolicy";

/// Reads that the policy names by a pattern, since a managed policy holds only 6,144 characters.
///
/// They cover no write, and nothing that holds data or secrets: `ec2:Describe*` would add the keys of VPN connections.
#[rustfmt::skip]
const READ_PATTERNS: &[&str] = &[
    "autoscaling:Describe*", "cloudformation:ListStack*", "ec2:Describe*Gateways", "ec2:DescribeNetwork*",
    "ec2:DescribeSecurityGroup*", "ec2:DescribeVpc*", "eks:List*", "elasticfilesystem:Describe*",
    "elasticloadbalancing:Describe*", "events:List*", "iam:List*", "route53:List*", "sqs:ListQueue*",
];

/// The action as the policy names it.
fn in_policy(action: &'static str) -> &'static str {
    let covers = |pattern: &&str| {
        pattern.split_once('*').is_some_and(|(start, end)| action.starts_with(start) && action.ends_with(end))
    };
    READ_PATTERNS.iter().copied().find(covers).unwrap_or(action)
}

/// The IAM policy for every command or, with `read_only`, for all but `destroy` and `sweep`.
///
/// `sts:AssumeRole` is for `hostedZoneRole`, so it reaches only other accounts, whose roles must trust the caller too.
pub fn policy(read_only: bool) -> Value {
    let specs = || KINDS.iter().map(|kind| kind.spec());
    let always = [SIMULATE, "iam:GetRole", "sts:GetCallerIdentity"];
    let reads: BTreeSet<&str> = specs()
        .flat_map(|spec| spec.reads)
        .chain(namesake::READS)
        .chain(scan::READS)
        .chain(usage::READS)
        .chain(&always)
        .copied()
        .map(in_policy)
        .collect();
    let writes = specs().flat_map(|spec| spec.writes.iter().flat_map(|(_, _, actions)| *actions).chain(spec.sometimes));
    let writes: BTreeSet<&str> =
        writes.chain(scan::WRITES).copied().map(in_policy).filter(|action| !reads.contains(action)).collect();
    let statement = |name: &str, actions| json!({"Sid": name, "Effect": "Allow", "Action": actions, "Resource": "*"});
    let mut zone_role = statement("ReachZonesInOtherAccounts", ["sts:AssumeRole"].into());
    zone_role["Condition"] = json!({"StringNotEquals": {"aws:ResourceAccount": "${aws:PrincipalAccount}"}});
    let statements: Vec<Value> = [statement("Look", reads), zone_role]
        .into_iter()
        .chain((!read_only).then(|| statement("Destroy", writes)))
        .collect();
    json!({"Version": "2012-10-17", "Statement": statements})
}

/// One simulation: these actions on a resource with these tags.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Question {
    actions: Vec<&'static str>,
    /// Empty where the id is random, so that one answer serves all that are alike.
    arn: String,
    tags: Tags,
}

pub(crate) async fn missing(api: &Api, writes: &[Write]) -> Result<Vec<Vec<String>>, Fault> {
    let Some(principal) = principal(api).await? else { return Ok(vec![Vec::new(); writes.len()]) };
    let asked: Vec<_> = writes.iter().map(|write| questions(api, write)).collect();
    let distinct: BTreeMap<Question, String> = asked.iter().flatten().cloned().collect();
    let principal = &principal;
    let ask = |(question, arn): (Question, String)| async move {
        simulate(api, principal, &question, &arn).await.map(|denied| (question, denied))
    };
    let answers: BTreeMap<Question, Vec<String>> =
        stream::iter(distinct).map(ask).buffer_unordered(8).try_collect().await?;
    let denied = |questions: &Vec<(Question, String)>| {
        questions.iter().filter_map(|(it, _)| answers.get(it)).flatten().cloned().collect()
    };
    Ok(asked.iter().map(denied).collect())
}

/// What must be asked about one write, each with the ARN to ask about.
fn questions(api: &Api, write: &Write) -> Vec<(Question, String)> {
    let (resource, arn) = (&write.resource, write.resource.detail("arn"));
    // A zone in another account is written to as another principal.
    let Some(kind) = kinds::named(&resource.key.kind).ok().filter(|_| resource.detail(kinds::VIA_ZONE_ROLE).is_empty())
    else {
        return Vec::new();
    };
    let own =
        kind.spec().writes.iter().find(|(kind, action, _)| **kind == *resource.key.kind && *action == write.action);
    let mut by_arn: BTreeMap<String, Vec<&'static str>> = BTreeMap::new();
    for &action in own.map(|&(_, _, actions)| actions).unwrap_or_default() {
        by_arn.entry(arn_for(api, write, action)).or_default().push(action);
    }
    for &action in kind.contents_permissions(resource).iter().filter(|_| write.action == Action::Delete) {
        by_arn.entry(format!("{arn}/*")).or_default().push(action);
    }
    let question = |(arn, actions): (String, _)| {
        let tags =
            resource.tags.iter().filter(|(key, _)| *key != "Name").map(|(key, value)| (key.clone(), value.clone()));
        (
            Question {
                actions,
                arn: if arn.contains(":ec2:") { String::new() } else { arn.clone() },
                tags: tags.collect(),
            },
            arn,
        )
    };
    by_arn.into_iter().map(question).collect()
}

/// What IAM checks an action against, or nothing if it takes no resource. An ARN of another type can be denied even to
/// an administrator.
fn arn_for(api: &Api, write: &Write, action: &str) -> String {
    let (arn, kind) = (write.resource.detail("arn"), &*write.resource.key.kind);
    match &write.other {
        _ if action.starts_with("ec2:Describe") || action.starts_with("tag:") => String::new(),
        Some(group) if &*group.kind == names::SCALING_GROUP => {
            api.arn("autoscaling", &format!("autoScalingGroup:*:autoScalingGroupName/{}", group.id))
        }
        _ if [names::SNAPSHOT, names::IMAGE].contains(&kind) => {
            arn.replace(&format!(":{}:", api.identity.account), "::")
        }
        _ => arn.into(),
    }
}

/// The user or role whose policies apply. The account's root has none.
async fn principal(api: &Api) -> Result<Option<String>, Fault> {
    let arn = &api.identity.caller;
    let Some(role) = arn.split_once(":assumed-role/").and_then(|(_, rest)| rest.split('/').next()) else {
        return Ok((!arn.ends_with(":root")).then(|| arn.clone()));
    };
    // A session's ARN lacks the role's path.
    match call!(api, "iam:GetRole", api.iam.get_role().role_name(role)) {
        Ok(reply) => Ok(reply.role.map(|role| role.arn)),
        Err(fault) if fault.class == FaultClass::Credentials => Err(fault),
        Err(_) => Ok(Some(format!("arn:{}:iam::{}:role/{role}", api.partition.name, api.identity.account))),
    }
}

async fn simulate(api: &Api, principal: &str, question: &Question, arn: &str) -> Result<Vec<String>, Fault> {
    let entry = |key: String, value: &str| {
        ContextEntry::builder()
            .context_key_name(key)
            .context_key_values(value)
            .context_key_type(ContextKeyTypeEnum::String)
            .build()
    };
    let service = question.actions.first().and_then(|action| action.split(':').next()).unwrap_or_default();
    let tags = question
        .tags
        .iter()
        .flat_map(|(key, value)| ["aws", service].map(|scope| entry(format!("{scope}:ResourceTag/{key}"), value)));
    let region = match service {
        "iam" => api.partition.iam,
        "route53" => api.partition.dns,
        _ => &api.identity.region,
    };
    let request = api
        .iam
        .simulate_principal_policy()
        .policy_source_arn(principal)
        .set_action_names(Some(question.actions.iter().map(ToString::to_string).collect()))
        .set_resource_arns((!arn.is_empty()).then(|| vec![arn.into()]))
        .set_context_entries(Some(tags.chain([entry("aws:RequestedRegion".into(), region)]).collect()));
    // A plan is worth more than this check, so it is not held up for long. A few actions fit on any page.
    let results =
        call!(api, SIMULATE, request, patience = Some(Duration::from_secs(8)))?.evaluation_results.unwrap_or_default();
    // An action that the answer leaves out is not known to be allowed.
    let allowed = |action: &str| {
        let mut decisions =
            results.iter().filter(|result| result.eval_action_name().eq_ignore_ascii_case(action)).peekable();
        decisions.peek().is_some()
            && decisions.all(|result| *result.eval_decision() == PolicyEvaluationDecisionType::Allowed)
    };
    Ok(question.actions.iter().filter(|action| !allowed(action)).map(ToString::to_string).collect())
}
