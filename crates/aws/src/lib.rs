//! The AWS provider of decom, on the official SDK.
//!
//! It states facts and carries out single writes. What is whose, and what goes when, is decided in `decom-core`.

// The futures of the SDK nest deeply.
#![recursion_limit = "256"]

#[macro_use]
mod api;
mod answers;
mod caller;
mod credentials;
mod faults;
mod join;
mod kinds;
mod listed;
mod marks;
mod namesake;
mod permissions;
mod prices;
mod provider;
mod regions;
mod released;
mod scan;
mod session;
mod settings;
mod store;
mod usage;

pub use listed::kinds;
pub use permissions::policy;
pub use scan::site;
pub use session::connect;
pub use settings::{Settings, from_metadata};
pub use store::Bucket;
