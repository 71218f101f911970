//! The Alibaba Cloud provider of decom.
//!
//! Every kind is listed from its own product's API. The Tag service and Resource Manager only reveal kinds that are
//! not known here; nothing is taken to be absent on their word.
//!
//! # Caveats
//! It was tested on an emulator only, never on a real account.

mod client;
mod credentials;
mod fields;
mod kinds;
mod listed;
mod marks;
mod namesake;
mod policy;
mod prices;
mod provider;
mod scan;
mod settings;
mod tagging;
mod world;

pub use listed::kinds;
pub use policy::policy;
pub use provider::connect;
pub use scan::site;
pub use settings::{Settings, from_metadata};
