//! The flags of `orphans` and `sweep`, and those for a management cluster.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use decom_core::Keep;

use super::{AccessArgs, Data, duration};
use crate::providers::ProviderName;

/// What the commands on all clusters take.
#[derive(Debug, Args)]
pub struct Scan {
    /// How long an orphan, or a deletion, is left alone [default: 24h in a cloud, 1h in a management cluster]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub min_age: Option<Duration>,
    /// Spare a resource, or all that have a tag, label or annotation. May be repeated
    #[arg(long, value_name = "ID|tag:KEY[=VALUE]")]
    pub keep: Vec<Keep>,
    /// The run's deadline
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration)]
    pub timeout: Duration,
    /// The quiet time that the proof needs [default: 30s in a cloud, none in a management cluster]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle: Option<Duration>,
    /// Write the result's figures to this file, as Prometheus text
    #[arg(long, value_name = "FILE")]
    pub metrics_file: Option<PathBuf>,
    #[command(flatten)]
    pub places: Places,
    #[command(flatten)]
    pub bounds: Bounds,
    #[command(flatten)]
    pub kube: KubeArgs,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Where")]
pub struct Places {
    #[arg(long, value_enum, default_value = "aws")]
    pub provider: ProviderName,
    /// One region or several. May be repeated [default: the provider's usual settings]
    #[arg(long, value_name = "REGION", num_args = 1.., value_delimiter = ',')]
    pub region: Vec<String>,
    /// Every region that the account has enabled
    #[arg(long, conflicts_with = "region")]
    pub all_regions: bool,
    /// Accept a region that is newer than this decom
    #[arg(long)]
    pub any_region: bool,
    /// Refuse to run in any other account. May be repeated
    #[arg(long, value_name = "ID")]
    pub account: Vec<String>,
    /// The profile to take credentials from
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// A role to assume. May be repeated, with one role for each account
    #[arg(long, value_name = "ARN")]
    pub role_arn: Vec<String>,
    /// Take only part I of N of the accounts and regions. I counts from 0
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    pub shard: Shard,
}

impl Places {
    /// For a management cluster, where the last of a repeated flag counts.
    pub fn single(&self) -> AccessArgs {
        AccessArgs {
            provider: Some(self.provider),
            region: self.region.last().cloned(),
            any_region: self.any_region,
            account: self.account.last().cloned(),
            profile: self.profile.clone(),
            role_arn: self.role_arn.last().cloned(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers.filter(|(index, count)| index < count).map(|(index, count)| Self { index, count });
        shard.ok_or("give I/N with I from 0 to N-1, such as 0/4")
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "In a cloud")]
pub struct Bounds {
    /// Only clusters whose whole name matches; * and ? are wildcards. May be repeated
    #[arg(long = "match", value_name = "GLOB", value_parser = glob)]
    pub matching: Vec<String>,
    /// No cluster that has a name or id that matches. May be repeated
    #[arg(long, value_name = "GLOB", value_parser = glob)]
    pub exclude: Vec<String>,
    /// Sweep at most this many clusters
    #[arg(long, value_name = "N")]
    pub max_clusters: Option<NonZeroUsize>,
    /// Also take live clusters whose control plane is this old. Needs --match
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "matching")]
    pub expire_after: Option<Duration>,
    /// What to do with workload data. There is no default
    #[arg(long, value_enum)]
    pub data: Option<Data>,
    /// Lift deletion protection that a person switched on
    #[arg(long)]
    pub override_protection: bool,
    /// Remove other people's references to a cluster's resources, and nothing else of theirs
    #[arg(long)]
    pub unlink_foreign: bool,
}

/// A pattern that can match no name would make `--exclude` protect nothing.
fn glob(text: &str) -> Result<String, &'static str> {
    let foreign = |c: char| c.is_whitespace() || c.is_control() || "[]{}$\\\"',|^".contains(c);
    match text.is_empty() || text.contains(foreign) {
        true => Err("give one name, with * and ? as the only wildcards; repeat the flag for several"),
        false => Ok(text.into()),
    }
}

impl Scan {
    /// The first flag that was given and that only a cloud takes.
    pub fn cloud_flag(&self) -> Option<&'static str> {
        let Bounds { matching, exclude, max_clusters, data, override_protection, unlink_foreign, .. } = &self.bounds;
        let flags = [
            (self.places.all_regions, "--all-regions"),
            (self.places.shard.count > 1, "--shard"),
            (!matching.is_empty(), "--match"),
            (!exclude.is_empty(), "--exclude"),
            (max_clusters.is_some(), "--max-clusters"),
            (data.is_some(), "--data"),
            (*override_protection, "--override-protection"),
            (*unlink_foreign, "--unlink-foreign"),
        ];
        flags.into_iter().find_map(|(given, flag)| given.then_some(flag))
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "With --provider kubernetes")]
pub struct KubeArgs {
    /// [default: KUBECONFIG, else ~/.kube/config, else the pod's service account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace of the Cluster object
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Release known finalizers, one at a time, once what each guards is shown to be gone
    #[arg(long)]
    pub release_finalizers: bool,
    /// The most calls a second to the API server
    #[arg(long, value_name = "N")]
    pub qps: Option<f64>,
}

impl KubeArgs {
    /// The first of these flags that was given.
    pub fn given(&self) -> Option<&'static str> {
        let flags = [
            (self.kubeconfig.is_some(), "--kubeconfig"),
            (self.context.is_some(), "--context"),
            (self.namespace.is_some(), "--namespace"),
            (self.release_finalizers, "--release-finalizers"),
            (self.qps.is_some(), "--qps"),
        ];
        flags.into_iter().find_map(|(given, flag)| given.then_some(flag))
    }
}
