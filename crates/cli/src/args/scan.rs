//! The flags of `orphans` and `sweep`, and those for a management cluster.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use decom_core::Keep;

use super::{AccessArgs, duration};

/// What the commands on all clusters take.
#[derive(Debug, Args)]
pub struct Scan {
    /// How long an orphan, or a deletion, is left alone [default: 1h in a management cluster]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub min_age: Option<Duration>,
    /// Spare a resource, or all that have a tag, label or annotation. May be repeated
    #[arg(long, value_name = "ID|tag:KEY[=VALUE]")]
    pub keep: Vec<Keep>,
    /// The run's deadline
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration)]
    pub timeout: Duration,
    /// The quiet time that the proof needs [default: none in a management cluster]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub settle: Option<Duration>,
    #[command(flatten)]
    pub access: AccessArgs,
    #[command(flatten)]
    pub kube: KubeArgs,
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
