//! The Kubernetes provider of decom: what Fleet, Rancher and Cluster API keep of a cluster in its management cluster.
//!
//! Each kind is listed once and joined in memory. What belongs to a cluster that is gone or going is handed to the
//! engine of `decom-core`, which orders the deletions and proves the result.

mod acting;
mod catalog;
mod client;
mod cloud;
mod config;
mod facts;
mod finalizers;
mod joined;
mod judge;
mod keeps;
mod listed;
mod listing;
mod look;
mod lots;
mod mentions;
mod near;
mod newcomers;
mod object;
mod options;
mod pace;
mod permissions;
mod provider;
mod site;
mod summary;
mod throttle;
mod webhooks;

pub use cloud::Cloud;
pub use joined::{CloudRecord, CloudSide};
pub use listed::kinds;
pub use options::Options;
pub use pace::Pace;
pub use permissions::policy;
pub use provider::Management;
pub use summary::{ClusterState, ClusterSummary, Family};
