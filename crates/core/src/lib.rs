//! The provider-neutral heart of decom: whose a resource is, what goes in which order, and the loop that does it.
//!
//! A provider describes what it sees as [`Resource`]s and carries out single [`Action`]s. [`Survey`] looks once and
//! plans, without any way to write. [`destroy`] takes a survey and works until the proof holds or nothing more can go.
//! Both end in a [`Report`].

mod cost;
mod engine;
mod explain;
mod fault;
mod input;
mod inventory;
mod kept;
mod kind_info;
mod ledger;
mod memory;
mod metadata;
mod model;
mod near;
mod pacer;
mod plan;
mod policy;
mod provider;
mod report;
mod saved;
pub mod scan;
mod survey;
mod text;

pub use cost::Cost;
pub use engine::{Event, Timing, Wait, destroy};
pub use explain::{Blocker, Fix, Hop};
pub use fault::{Error, Fault, FaultClass, UsageError};
pub use input::{InputError, read_text};
pub use inventory::{Gap, Inventory};
pub use kind_info::KindInfo;
pub use ledger::Ledger;
pub use metadata::Metadata;
pub use model::{Claim, Key, Link, Price, Resource, State, Trait};
pub use near::near_names;
pub use pacer::{Pacer, Rate};
pub use plan::{Reason, Verdict};
pub use policy::{DataChoice, Keep, Policy, Target};
pub use provider::{Access, Action, Advice, Identity, Observe, Presence, Provider, Scope, Write};
pub use report::{Dependency, Entry, Fate, Named, Outcome, Report, Step, Tie};
pub use saved::SavedPlan;
pub use survey::Survey;
pub use text::{printable, shell_command};
