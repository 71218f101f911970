//! Resources that AWS will refuse to delete, which must be known before their parts and their network are touched.

use decom_core::{Claim, Resource};

/// One that is only shared with the cluster is not to be deleted, and can still lose its tag.
pub(super) fn hold(resource: &mut Resource, why: String, fix: &str) {
    if !resource.claims.iter().any(|claim| matches!(claim, Claim::Shared(_))) {
        resource.claims.push(Claim::Held { why, fix: format!("{fix}, then run again") });
    }
}
