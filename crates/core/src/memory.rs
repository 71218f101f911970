//! What earlier listings and refusals taught, in this run or, through the ledger, in an earlier one.
//!
//! Memory only stands in for evidence that decom itself destroys. A mark is never remembered as evidence: whoever
//! removes one means to save the resource.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::saved::Binding;
use crate::{Key, Reason};

/// A resource that was once judged to be ours.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Remembered {
    #[serde(flatten)]
    pub key: Key,
    pub stamp: Option<String>,
    pub evidence: String,
    /// The evidence still counts once its source is gone.
    pub lasting: bool,
    /// The resource that the evidence came from.
    pub via: Option<Key>,
    /// Its host names. Unlike IP addresses, these are never given to anyone else.
    pub hosts: Vec<String>,
}

/// Why a resource of ours cannot go, on its own account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub reason: Reason,
    pub detail: String,
    /// The step was given up on a time-out, a server's error or throttling.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub temporary: bool,
}

impl Cause {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), temporary: false }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub ours: HashMap<Key, Remembered>,
    /// The stamps of what has lost our `shared` tag. That tag outranked its other marks, and still must.
    pub disowned: HashMap<Key, Option<String>>,
    /// Steps that were given up, by the resource that they were for.
    pub setbacks: HashMap<Key, Cause>,
    /// Protection that the listing does not show.
    pub protected: HashSet<Key>,
    /// The one network that the cluster was in when the run began.
    pub home: Option<Key>,
    /// The reviewed plan that the run must keep to.
    pub binding: Option<Binding>,
}
