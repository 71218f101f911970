//! The SDK's clients, and the one way in which they are called: paced, retried, renewed, and paged to the end.

use std::collections::HashSet;
use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use decom_core::{Fault, FaultClass, Identity, Rate};
use futures::FutureExt;
use futures::future::BoxFuture;

use crate::Settings;
use crate::caller::Caller;
use crate::credentials::Keyring;
use crate::faults::fault;
use crate::kinds::Memo;
use crate::marks::Marks;
use crate::regions::Partition;
use crate::released::Released;

/// For a call that the engine repeats itself, or that the run can do without.
pub(crate) const BRIEF: Duration = Duration::from_secs(2);

tokio::task_local! {
    static PATIENCE: Duration;
}

/// Runs one attempt at a write. Its calls, reads too, are not repeated for long: the plan may have dropped the write
/// meanwhile, and the engine sends it again if not.
pub(crate) async fn one_attempt<T>(write: impl Future<Output = T>) -> T {
    PATIENCE.scope(BRIEF, write).await
}

/// Sends one request. `$action` is the IAM action that it needs.
macro_rules! call {
    ($api:expr, $action:expr, $request:expr) => {
        call!($api, $action, $request, patience = None)
    };
    ($api:expr, $action:expr, $request:expr, patience = $patience:expr) => {{
        let request = $request;
        $api.call($action, $patience, || Box::pin(request.clone().send())).await
    }};
}

/// Sends a request for every page, and returns all its `$items`.
macro_rules! pages {
    ($api:expr, $action:expr, $request:expr, $items:ident) => {
        pages!($api, $action, $request, $items, set_next_token, next_token)
    };
    ($api:expr, $action:expr, $request:expr, $items:ident, $set_token:ident, $next_token:ident) => {
        pages!($api, $action, $request, |page| page.$items().to_vec(), $set_token, $next_token)
    };
    ($api:expr, $action:expr, $request:expr, |$page:ident| $take:expr, $set_token:ident, $next_token:ident) => {
        async {
            let (first, mut all, mut cursor) = ($request, Vec::new(), $crate::api::Cursor::default());
            loop {
                let $page = call!($api, $action, first.clone().$set_token(cursor.token.clone()))?;
                all.extend($take);
                if !cursor.advance($action, $page.$next_token())? {
                    break Ok::<_, decom_core::Fault>(all);
                }
            }
        }
        .await
    };
}

/// Turns any service's list of tags into a map.
macro_rules! tags {
    ($tags:expr) => {{
        use $crate::api::Text;
        $tags.iter().map(|tag| (tag.key().text(), tag.value().text())).collect::<$crate::marks::Tags>()
    }};
}

/// The SDK returns a required field bare and any other as an option.
pub(crate) trait Text {
    fn text(self) -> String;
}

impl Text for &str {
    fn text(self) -> String {
        self.into()
    }
}

impl Text for Option<&str> {
    fn text(self) -> String {
        self.unwrap_or_default().into()
    }
}

/// A listing's place. Only a missing or empty token ends it: a page may be empty long before.
#[derive(Default)]
pub(crate) struct Cursor {
    pub token: Option<String>,
    seen: HashSet<String>,
}

impl Cursor {
    /// Returns whether there is another page.
    pub fn advance(&mut self, action: &str, next: Option<&str>) -> Result<bool, Fault> {
        self.token = next.filter(|token| !token.is_empty()).map(String::from);
        match &self.token {
            Some(token) if !self.seen.insert(token.clone()) => {
                Err(Fault::new(FaultClass::Other, action, "its pages go round in a circle"))
            }
            token => Ok(token.is_some()),
        }
    }
}

/// For a step on the way to a deletion, "not found" means only that this step is done.
pub(crate) fn unless_gone<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(fault) if fault.class == FaultClass::Gone => Ok(None),
        result => result.map(Some),
    }
}

/// Makes calls in one region with one set of keys.
pub(crate) struct Channel {
    pub keyring: Keyring,
    region: String,
}

impl Channel {
    pub fn new(keyring: Keyring, region: &str) -> Self {
        Self { keyring, region: region.into() }
    }

    /// A call that is throttled or fails in passing is repeated for `patience`. The default is a minute, or
    /// [`BRIEF`] within [`one_attempt`].
    pub async fn call<T, E, F>(
        &self,
        action: &str,
        patience: Option<Duration>,
        send: impl Fn() -> F + Sync,
    ) -> Result<T, Fault>
    where
        T: Send + Sync,
        F: Future<Output = Result<T, SdkError<E>>> + Send,
        E: ProvideErrorMetadata + Error + 'static,
    {
        let reply = OnceLock::new();
        let keep = |it| drop(reply.set(it));
        let once = || async { send().await.map(keep).map_err(|error| fault(action, &error)) }.boxed();
        self.repeat(action, patience, &once).await?;
        reply.into_inner().ok_or_else(|| Fault::new(FaultClass::Other, action, "no reply"))
    }

    /// Not generic, or each of the hundreds of calls would add a copy to the build's time and to the program's memory.
    async fn repeat<'a>(
        &self,
        action: &str,
        patience: Option<Duration>,
        send: &(dyn Fn() -> BoxFuture<'a, Result<(), Fault>> + Sync),
    ) -> Result<(), Fault> {
        let once = || {
            tracing::debug!("{action}");
            send()
        };
        let attempt = || async {
            let keys = self.keyring.prepare().await?;
            match once().await {
                Err(refusal) if refusal.class == FaultClass::Credentials => {
                    match self.keyring.replace(keys.as_ref()).await {
                        Ok(()) => once().await,
                        Err(why) => Err(Fault::new(refusal.class, action, format!("{} ({why})", refusal.message))),
                    }
                }
                result => result,
            }
        };
        let (bucket, rate) = limit(action);
        // IAM's bucket is the account's. Route 53's channel is always in one region.
        let bucket = if bucket == "iam" { bucket.into() } else { format!("{} {bucket}", self.region) };
        match patience.or_else(|| PATIENCE.try_with(|it| *it).ok()) {
            Some(patience) => self.keyring.pacer().call_within(patience, &bucket, rate, attempt).await,
            None => self.keyring.pacer().call(&bucket, rate, attempt).await,
        }
    }
}

/// AWS's documented token buckets. Those of IAM and of the smaller services are not published, and are guesses.
fn limit(action: &str) -> (&str, Rate) {
    let (service, name) = action.split_once(':').unwrap_or((action, ""));
    let reads = ["Describe", "List", "Get"].iter().any(|verb| name.starts_with(verb));
    match (service, name) {
        ("ec2", _) if reads => (action, Rate::new(100, 20.0)),
        (
            "ec2",
            "TerminateInstances" | "DeleteVolume" | "DeleteSnapshot" | "DeleteNetworkInterface" | "DeregisterImage",
        ) => (action, Rate::new(100, 5.0)),
        ("ec2", "CreateTags" | "DeleteTags") => (action, Rate::new(100, 10.0)),
        ("ec2", "DeleteNatGateway" | "DeleteVpcEndpointServiceConfigurations" | "RejectVpcEndpointConnections") => {
            (action, Rate::new(10, 1.0))
        }
        ("ec2", "DeleteVpcEndpoints") => (action, Rate::new(4, 0.3)),
        ("ec2", _) => (action, Rate::new(50, 5.0)),
        ("elasticloadbalancing", _) if !reads => (action, Rate::new(20, 3.0)),
        ("elasticloadbalancing", _) => (service, Rate::new(40, 10.0)),
        ("route53", _) => (service, Rate::new(50, 10.0)),
        ("iam", _) => (service, Rate::new(20, 15.0)),
        ("tag", _) => (service, Rate::new(15, 15.0)),
        ("s3", _) => (service, Rate::new(100, 100.0)),
        _ => (service, Rate::new(40, 20.0)),
    }
}

/// Route 53 in one account.
pub(crate) struct Dns {
    pub channel: Channel,
    pub client: aws_sdk_route53::Client,
}

/// All that a kind needs to list and to delete.
pub(crate) struct Api {
    pub identity: Identity,
    pub partition: Partition,
    pub marks: Marks,
    pub settings: Settings,
    pub caller: Arc<Caller>,
    pub memo: Memo,
    pub released: Released,
    pub channel: Channel,
    pub autoscaling: aws_sdk_autoscaling::Client,
    pub cloudformation: aws_sdk_cloudformation::Client,
    pub ec2: aws_sdk_ec2::Client,
    pub efs: aws_sdk_efs::Client,
    pub eks: aws_sdk_eks::Client,
    pub elb: aws_sdk_elasticloadbalancing::Client,
    pub elbv2: aws_sdk_elasticloadbalancingv2::Client,
    pub events: aws_sdk_eventbridge::Client,
    pub iam: aws_sdk_iam::Client,
    pub kms: aws_sdk_kms::Client,
    pub logs: aws_sdk_cloudwatchlogs::Client,
    pub s3: aws_sdk_s3::Client,
    pub secrets: aws_sdk_secretsmanager::Client,
    pub sqs: aws_sdk_sqs::Client,
    pub ssm: aws_sdk_ssm::Client,
    pub tagging: aws_sdk_resourcegroupstagging::Client,
    /// The tag index that has the global kinds, if that is not this region's.
    pub global_tagging: Option<aws_sdk_resourcegroupstagging::Client>,
    pub dns: Dns,
    /// The account that `hostedZoneRole` leads to.
    pub zone_dns: Option<Dns>,
}

impl std::ops::Deref for Api {
    type Target = Channel;

    fn deref(&self) -> &Channel {
        &self.channel
    }
}

impl Api {
    /// The ARN of a regional resource in this account.
    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:{}:{service}:{}:{}:{resource}", self.partition.name, self.identity.region, self.identity.account)
    }
}
