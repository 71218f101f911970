//! The command line.

mod dialect;
mod display;
mod familiar;
mod help;
mod scan;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use decom_core::Keep;

pub use self::display::{Display, Output};
pub use self::familiar::{Cleanup, DeleteWhat, DestroyWhat, Installer, Kops};
pub use self::help::{command, parse};
pub use self::scan::{Bounds, KubeArgs, Places, Scan, Shard};
use crate::providers::ProviderName;
use crate::schema::SchemaName;

const AFTER_HELP: &str = "\
Examples:
  decom demo
  decom plan --dir ./install --out plan.json
  decom destroy --plan plan.json
  decom destroy --cluster dev.example.com --region eu-west-2 --yes --data keep
  decom why --dir ./install

Coming from openshift-install, kops or fleet:
  decom destroy cluster --dir ./install --yes
  decom delete cluster dev.example.com --state s3://acme-kops --yes
  decom cleanup clusterregistration --yes

Exit status: 0 clean, 1 could not run, 2 bad usage or input, 3 something is left,
4 nothing is known to be left but there are gaps, 130 interrupted.";

/// Tears a Kubernetes cluster down completely, and proves that nothing is left.
#[derive(Debug, Parser)]
#[command(name = "decom", version, after_help = AFTER_HELP, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub display: Display,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show what would go, in what order and on what evidence, and what stays. Changes nothing
    Plan {
        #[command(flatten)]
        common: Common,
        /// Take the cluster and the flags from a saved plan, to make a new one
        #[arg(long, value_name = "FILE", group = "target")]
        plan: Option<PathBuf>,
        /// Save the plan, for `destroy --plan`
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Ask the cloud which of the writes it would deny, and exit 3 if there are any
        #[arg(long)]
        check_permissions: bool,
    },
    /// Show the plan, ask, delete, and prove that nothing is left
    #[command(args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
    Destroy {
        #[command(subcommand)]
        what: Option<DestroyWhat>,
        #[command(flatten)]
        common: Common,
        /// Keep to a plan that `plan --out` saved
        #[arg(long, value_name = "FILE", group = "target")]
        plan: Option<PathBuf>,
        /// With --plan: delete and change nothing outside the plan, not even what the cluster has created since
        #[arg(long)]
        exact: bool,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Look afresh for anything that is left. Changes nothing
    Verify {
        #[command(flatten)]
        common: Common,
    },
    /// Show the root blockers of what is left, each with its fix. Changes nothing
    Why {
        #[command(flatten)]
        common: Common,
        /// Show only what holds this resource
        id: Option<String>,
    },
    /// Show the clusters that are gone but left things behind. Changes nothing
    Orphans {
        #[command(flatten)]
        scan: Scan,
    },
    /// Show those orphans, ask, and remove what they left
    Sweep {
        #[command(flatten)]
        scan: Scan,
        /// Do not ask
        #[arg(long, short, help_heading = None::<&str>)]
        yes: bool,
    },
    /// As `kops delete`: destroy a cluster on AWS, then remove its state
    #[command(subcommand, disable_help_subcommand = true)]
    Delete(DeleteWhat),
    /// As `fleet cleanup`: remove Fleet's outdated registrations, and what its deleted clusters left
    Cleanup(Cleanup),
    /// Run the real engine on a simulated cloud. Needs no account
    Demo,
    /// Print the least permissions that decom needs
    Policy {
        provider: ProviderName,
        /// Only those of plan, verify, why and orphans
        #[arg(long)]
        read_only: bool,
    },
    /// Print the JSON Schema of a result or of a saved plan
    Schema { name: SchemaName },
    /// List the kinds of resource that decom knows, and what it can do to each
    Kinds {
        /// [default: all]
        #[arg(long, value_enum)]
        provider: Option<ProviderName>,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Data {
    Keep,
    Delete,
}

/// What every command on one cluster takes.
#[derive(Debug, Args)]
pub struct Common {
    #[command(flatten)]
    pub target: TargetArgs,
    #[command(flatten)]
    pub access: AccessArgs,
    #[command(flatten)]
    pub kube: KubeArgs,
    #[command(flatten)]
    pub decisions: Decisions,
    /// Exit 1 if nothing of the cluster was ever seen
    #[arg(long)]
    pub require_found: bool,
    /// The run's deadline
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = duration)]
    pub timeout: Duration,
    /// The quiet time that destroy's proof needs after the last creator ran or anything new appeared
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    pub settle: Duration,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Which cluster")]
pub struct TargetArgs {
    /// The folder that holds OpenShift's metadata.json
    #[arg(long, value_name = "DIR", group = "target")]
    pub dir: Option<PathBuf>,
    /// OpenShift's metadata.json
    #[arg(long, value_name = "FILE", group = "target")]
    pub metadata: Option<PathBuf>,
    /// The name in the cluster's tags; for OpenShift, the infraID
    #[arg(long, value_name = "NAME", group = "target")]
    pub cluster: Option<String>,
    /// The VPC of the cluster that is meant, if its name is not unique
    #[arg(long, value_name = "ID")]
    pub vpc: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Where")]
pub struct AccessArgs {
    /// [default: the one that the file names, else aws]
    #[arg(long, value_enum)]
    pub provider: Option<ProviderName>,
    /// [default: the one that the file names, else the provider's usual settings]
    #[arg(long, value_name = "REGION")]
    pub region: Option<String>,
    /// Accept a region that is newer than this decom
    #[arg(long)]
    pub any_region: bool,
    /// Refuse to run in any other account
    #[arg(long, value_name = "ID")]
    pub account: Option<String>,
    /// The profile to take credentials from
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// A role to assume
    #[arg(long, value_name = "ARN")]
    pub role_arn: Option<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Decisions")]
pub struct Decisions {
    /// What to do with workload data. There is no default
    #[arg(long, value_enum)]
    pub data: Option<Data>,
    /// Spare a resource, or all that have a tag. May be repeated
    #[arg(long, value_name = "ID|tag:KEY[=VALUE]")]
    pub keep: Vec<Keep>,
    /// Declare a suspect to be the cluster's. May be repeated
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub adopt: Vec<String>,
    /// Lift deletion protection that a person switched on
    #[arg(long)]
    pub override_protection: bool,
    /// Remove other people's references to the cluster's resources, and nothing else of theirs
    #[arg(long)]
    pub unlink_foreign: bool,
    /// Take account-wide resources without ruling out a cluster of this name in another region
    #[arg(long)]
    pub only_here: bool,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = if text == "0" { Ok(jiff::Span::new()) } else { text.parse::<jiff::Span>() };
    let length = span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    length.and_then(Duration::try_from).map_err(|_| "give a length of time with its unit, such as 30s, 5m or 1h30m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_needs_its_unit() {
        let seconds = |text| duration(text).map(|length| length.as_secs_f64()).ok();
        assert_eq!(
            ["0", "0s", "500ms", "1.5s", "1h30m", "2d"].map(seconds),
            [0.0, 0.0, 0.5, 1.5, 5400.0, 172_800.0].map(Some)
        );
        assert_eq!(["30", "-1s", "soon", "", "1 month"].map(seconds), [None; 5]);
    }
}
