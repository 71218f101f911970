//! One line of a provider's table of kinds.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Action;

/// A kind that a provider lists.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct KindInfo {
    /// As reports and `--keep KIND:ID` name it.
    pub kind: String,
    /// What the provider can do to one. Without [`Action::Delete`] it goes only with its owner, or is reported.
    pub actions: BTreeSet<Action>,
}

impl KindInfo {
    pub fn new(kind: &str, actions: impl IntoIterator<Item = Action>) -> Self {
        Self { kind: kind.into(), actions: actions.into_iter().collect() }
    }
}
