//! Finds the region and the credentials, asks AWS who we are, and builds the clients.

use std::sync::Arc;
use std::time::Duration;

use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use decom_core::{Access, Error, Identity, Provider, Target, UsageError};

use crate::Settings;
use crate::answers::CheckAnswer;
use crate::api::{Api, Channel, Dns};
use crate::caller::Caller;
use crate::credentials::{Keyring, Source};
use crate::kinds::Memo;
use crate::marks::Marks;
use crate::provider::Aws;
use crate::regions::{Partition, REGIONS};
use crate::released::Released;

/// Checks the input, then makes the first call, which only asks who the caller is.
pub async fn connect(target: &Target, settings: &Settings, access: &Access) -> Result<Box<dyn Provider>, Error> {
    let session = Session::open(settings, access).await?;
    let marks = Marks::new(target, settings, &session.region);
    Ok(Box::new(Aws::new(session.api(&session.region, marks))))
}

/// One account's keys. All clients that are made from it share them, and their rate limits.
pub(crate) struct Session {
    /// The region that it was opened in.
    pub region: String,
    config: SdkConfig,
    settings: Settings,
    arn: String,
    account: String,
    caller: Arc<Caller>,
    keyring: Keyring,
    zone_keyring: Option<Keyring>,
}

/// The builder of a service's configuration. An endpoint in the user's own settings outranks one in metadata.json.
macro_rules! configure {
    ($config:expr, $settings:expr, $sdk:ident, $service:expr, $region:expr) => {{
        let mut builder =
            $sdk::config::Builder::from($config).region(Region::new($region.to_string())).interceptor(CheckAnswer);
        if let Some(url) = endpoint($config, $settings, $service) {
            builder = builder.endpoint_url(url);
        }
        builder
    }};
}

fn endpoint<'a>(config: &SdkConfig, settings: &'a Settings, service: &str) -> Option<&'a String> {
    settings.endpoints.get(service).filter(|_| config.endpoint_url().is_none())
}

impl Session {
    pub async fn open(settings: &Settings, access: &Access) -> Result<Self, Error> {
        settings.check()?;
        for role in access.role_arn.iter().chain(&settings.zone_role) {
            if !role.starts_with("arn:") || !role.contains(":role/") {
                return Err(UsageError::new(format!("{role:?} is not the ARN of a role")).into());
            }
        }
        let config = load_config(access).await;
        let any = || access.all_regions.then(|| Partition::home_of(access.role_arn.as_deref()).into());
        let Some(region) = config.region().map(ToString::to_string).or_else(any) else {
            return Err(UsageError::new("no region is set; pass --region, or set AWS_REGION").into());
        };
        [&region].into_iter().chain(&access.more_regions).try_for_each(|it| access.check_region(it, REGIONS))?;
        let is_http = |url: &&str| url.starts_with("http://") || url.starts_with("https://");
        if let Some(url) = config.endpoint_url().filter(|url| !is_http(url)) {
            return Err(UsageError::new(format!("the endpoint {url:?} must start with https:// or http://")).into());
        }
        let sts = configure!(&config, settings, aws_sdk_sts, "sts", region).build();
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
        let zone_role = settings.zone_role.as_ref().filter(|role| role.split(':').nth(4) != Some(&account));
        Ok(Self {
            zone_keyring: zone_role.map(|role| Keyring::new(source(Some(role)), None)),
            keyring: Keyring::new(own, Some((keys, account.clone()))),
            caller: Arc::new(caller),
            settings: settings.clone(),
            region,
            config,
            arn,
            account,
        })
    }

    pub fn api(&self, region: &str, marks: Marks) -> Api {
        let (config, settings, partition) = (&self.config, &self.settings, Partition::of(region));
        macro_rules! client {
            ($sdk:ident, $service:expr, $region:expr) => {
                client!($sdk, configure!(config, settings, $sdk, $service, $region); self.keyring)
            };
            ($sdk:ident, $builder:expr; $keyring:expr) => {
                $sdk::Client::from_conf($builder.credentials_provider($keyring.clone()).build())
            };
        }
        // The global services are given their own region, which with an endpoint override the SDK would not sign for.
        let dns = |keyring: &Keyring| Dns {
            client: client!(
                aws_sdk_route53, configure!(config, settings, aws_sdk_route53, "route53", partition.dns); keyring
            ),
            channel: Channel::new(keyring.clone(), partition.dns),
        };
        let path_style = config.endpoint_url().is_some()
            || endpoint(config, settings, "s3").is_some()
            || std::env::var_os("AWS_ENDPOINT_URL_S3").is_some();
        let s3 = configure!(config, settings, aws_sdk_s3, "s3", region).force_path_style(path_style);
        // A private endpoint serves one region, and stands for a network that reaches no other.
        let other_index = partition.dns != region && endpoint(config, settings, "tagging").is_none();
        Api {
            identity: Identity::new("aws", &self.account, region, &self.arn),
            partition,
            marks,
            settings: settings.clone(),
            caller: self.caller.clone(),
            memo: Memo::default(),
            released: Released::default(),
            autoscaling: client!(aws_sdk_autoscaling, "autoscaling", region),
            cloudformation: client!(aws_sdk_cloudformation, "cloudformation", region),
            ec2: client!(aws_sdk_ec2, "ec2", region),
            efs: client!(aws_sdk_efs, "elasticfilesystem", region),
            eks: client!(aws_sdk_eks, "eks", region),
            elb: client!(aws_sdk_elasticloadbalancing, "elasticloadbalancing", region),
            elbv2: client!(aws_sdk_elasticloadbalancingv2, "elasticloadbalancing", region),
            events: client!(aws_sdk_eventbridge, "events", region),
            iam: client!(aws_sdk_iam, "iam", partition.iam),
            kms: client!(aws_sdk_kms, "kms", region),
            logs: client!(aws_sdk_cloudwatchlogs, "logs", region),
            s3: client!(aws_sdk_s3, s3; self.keyring),
            secrets: client!(aws_sdk_secretsmanager, "secretsmanager", region),
            sqs: client!(aws_sdk_sqs, "sqs", region),
            ssm: client!(aws_sdk_ssm, "ssm", region),
            tagging: client!(aws_sdk_resourcegroupstagging, "tagging", region),
            global_tagging: other_index.then(|| client!(aws_sdk_resourcegroupstagging, "tagging", partition.dns)),
            dns: dns(&self.keyring),
            zone_dns: self.zone_keyring.as_ref().map(dns),
            channel: Channel::new(self.keyring.clone(), region),
        }
    }
}

pub(crate) async fn load_config(access: &Access) -> SdkConfig {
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
