//! The least RAM policy, built from the table of kinds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::kinds::FAMILIES;
use crate::{namesake, provider, tagging};

/// The RAM policy that `destroy` needs, or with `read_only`, the one for `plan`, `verify`, `why` and `orphans`.
pub fn policy(read_only: bool) -> Value {
    let kinds = || FAMILIES.iter().flat_map(|family| family.kinds());
    let calls = (FAMILIES.iter().flat_map(|family| family.calls()).copied())
        .chain(kinds().filter_map(|kind| Some(kind.list?.api)))
        .chain(kinds().filter_map(|kind| Some(kind.untag?.0)))
        .chain([provider::IDENTITY, namesake::REGIONS.api])
        .chain(tagging::TAG);
    let actions: BTreeSet<String> =
        calls.filter(|api| !(read_only && api.writes)).map(|api| api.permission()).collect();
    json!({"Version": "1", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fields::Fields;

    #[test]
    fn the_read_only_policy_allows_nothing_but_reads() {
        let policy = policy(true);
        let actions: Vec<_> = policy["Statement"][0].texts("Action").collect();
        assert!(actions.contains(&"ecs:DescribeInstances"));
        for action in actions {
            assert!([":Describe", ":List", ":Get"].iter().any(|verb| action.contains(verb)), "{action}");
        }
    }

    #[test]
    fn the_full_policy_fits_rams_limit() {
        assert!(serde_json::to_string_pretty(&policy(false)).unwrap().len() <= 6144);
    }
}
