//! Finds the region and the credentials, asks AWS who we are, and builds the clients.

use std::time::Duration;

use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use decom_core::{Access, Error, Identity, Provider, Target, UsageError};

use crate::Settings;
use crate::api::{Api, Channel, Dns};
use crate::caller::Caller;
use crate::credentials::{Keyring, Source};
use crate::kinds::Memo;
use crate::marks::Marks;
use crate::provider::Aws;
use crate::regions::{Partition, REGIONS};

/// Checks the input, then makes the first call, which only asks who the caller is.
pub async fn connect(target: &Target, settings: &Settings, access: &Access) -> Result<Box<dyn Provider>, Error> {
    settings.check()?;
    for role in access.role_arn.iter().chain(&settings.zone_role) {
        if !role.starts_with("arn:") || !role.contains(":role/") {
            return Err(UsageError::new(format!("{role:?} is not the ARN of a role")).into());
        }
    }
    let config = load_config(access).await;
    let Some(region) = config.region().map(ToString::to_string) else {
        return Err(UsageError::new("no region is set; pass --region, or set AWS_REGION").into());
    };
    access.check_region(&region, REGIONS)?;
    if let Some(url) = config.endpoint_url().filter(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
        return Err(UsageError::new(format!("the endpoint {url:?} must start with https:// or http://")).into());
    }
    let partition = Partition::of(&region);

    // An endpoint in the user's own settings outranks one in metadata.json.
    let endpoint = |service: &str| settings.endpoints.get(service).filter(|_| config.endpoint_url().is_none());
    macro_rules! configure {
        ($sdk:ident, $service:expr, $region:expr) => {{
            let mut builder = $sdk::config::Builder::from(&config).region(Region::new($region.to_string()));
            if let Some(url) = endpoint($service) {
                builder = builder.endpoint_url(url);
            }
            builder
        }};
    }
    let sts = configure!(aws_sdk_sts, "sts", region).build();
    let source = |more: Option<&String>| Source {
        profile: access.profile.clone(),
        roles: access.role_arn.iter().chain(more).cloned().collect(),
        sts: sts.clone(),
    };
    let own = source(None);
    let base = own.base().await?;
    let keys = own.assume_roles(base.clone()).await?;
    let (arn, account) = own.who(&keys).await?;
    let mut caller = Caller::from_profiles(access.profile.as_deref()).await;
    caller.add(&arn, &account);
    if access.role_arn.is_some() {
        caller.add(&own.who(&base).await?.0, &account);
    }
    caller.add_chain(settings.zone_role.as_deref(), &account);

    let keyring = Keyring::new(own, Some((keys, account.clone())));
    macro_rules! client {
        ($sdk:ident, $service:expr, $region:expr) => {
            client!($sdk, configure!($sdk, $service, $region).credentials_provider(keyring.clone()))
        };
        ($sdk:ident, $builder:expr) => {
            $sdk::Client::from_conf($builder.build())
        };
    }
    // The global services are given their own region, which with an endpoint override the SDK would not sign for.
    let dns = |keyring: Keyring| Dns {
        client: client!(
            aws_sdk_route53,
            configure!(aws_sdk_route53, "route53", partition.dns).credentials_provider(keyring.clone())
        ),
        channel: Channel::new(keyring),
    };
    let elsewhere = |role: &&String| role.split(':').nth(4) != Some(&account);
    let path_style = config.endpoint_url().is_some()
        || endpoint("s3").is_some()
        || std::env::var_os("AWS_ENDPOINT_URL_S3").is_some();
    // A private endpoint serves one region, and stands for a network that reaches no other.
    let other_index = partition.dns != region && endpoint("tagging").is_none();
    let api = Api {
        identity: Identity::new("aws", &account, &region, &arn),
        partition,
        marks: Marks::new(target, settings, &region),
        settings: settings.clone(),
        caller,
        memo: Memo::default(),
        autoscaling: client!(aws_sdk_autoscaling, "autoscaling", region),
        cloudformation: client!(aws_sdk_cloudformation, "cloudformation", region),
        ec2: client!(aws_sdk_ec2, "ec2", region),
        efs: client!(aws_sdk_efs, "elasticfilesystem", region),
        eks: client!(aws_sdk_eks, "eks", region),
        elb: client!(aws_sdk_elasticloadbalancing, "elasticloadbalancing", region),
        elbv2: client!(aws_sdk_elasticloadbalancingv2, "elasticloadbalancing", region),
        events: client!(aws_sdk_eventbridge, "events", region),
        iam: client!(aws_sdk_iam, "iam", partition.iam),
        logs: client!(aws_sdk_cloudwatchlogs, "logs", region),
        s3: client!(
            aws_sdk_s3,
            configure!(aws_sdk_s3, "s3", region).credentials_provider(keyring.clone()).force_path_style(path_style)
        ),
        secrets: client!(aws_sdk_secretsmanager, "secretsmanager", region),
        sqs: client!(aws_sdk_sqs, "sqs", region),
        ssm: client!(aws_sdk_ssm, "ssm", region),
        tagging: client!(aws_sdk_resourcegroupstagging, "tagging", region),
        global_tagging: other_index.then(|| client!(aws_sdk_resourcegroupstagging, "tagging", partition.dns)),
        dns: dns(keyring.clone()),
        zone_dns: settings.zone_role.as_ref().filter(elsewhere).map(|role| dns(Keyring::new(source(Some(role)), None))),
        channel: Channel::new(keyring.clone()),
    };
    Ok(Box::new(Aws::new(api)))
}

async fn load_config(access: &Access) -> SdkConfig {
    // The SDK has no read time-out of its own. Its retries and its cache of keys are off, since decom does both.
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(5))
        .operation_attempt_timeout(Duration::from_secs(45));
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .no_credentials()
        .timeout_config(timeouts.build())
        .retry_config(RetryConfig::disabled())
        .identity_cache(IdentityCache::no_cache());
    if let Some(profile) = &access.profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = &access.region {
        loader = loader.region(Region::new(region.clone()));
    }
    loader.load().await
}
