//! The limits of a saved plan. They bound the memory that reading one takes, which its size alone does not: two bytes of
//! JSON can take hundreds once they are parsed.

use super::SavedPlan;
use crate::{Target, UsageError};

pub(super) const SIZE: u64 = 128 << 20;
const VALUES: usize = 4_000_000;
const OBJECTS_AND_ARRAYS: usize = 400_000;
const DEPTH: usize = 32;

/// Of each of `other_ids`, `keep` and `adopt`.
const LIST_ENTRIES: usize = 5_000;
const LIST_BYTES: usize = 1 << 20;

/// A cloud's settings come from a `metadata.json`, which has half of this at most.
const SETTINGS_BYTES: usize = 2 << 20;

/// Checks a plan's text without parsing it. Whether it is valid JSON is left to the parser.
pub(super) fn check_text(text: &[u8]) -> Result<(), String> {
    if text.len() as u64 > SIZE {
        return Err(format!("the plan is too large: the limit is {} MiB", SIZE >> 20));
    }
    let (mut values, mut containers, mut depth, mut in_string, mut escaped) = (1, 0, 0_usize, false, false);
    for &byte in text {
        match byte {
            _ if escaped => escaped = false,
            b'"' => in_string = !in_string,
            _ if in_string => escaped = byte == b'\\',
            b',' => values += 1,
            b'{' | b'[' => (values, containers, depth) = (values + 1, containers + 1, depth + 1),
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEPTH {
            return Err(format!("the plan is nested too deeply: the limit is {DEPTH} levels"));
        } else if values > VALUES || containers > OBJECTS_AND_ARRAYS {
            return Err(format!(
                "the plan is too large: the limit is {VALUES} JSON values, of which {OBJECTS_AND_ARRAYS} may be objects \
                 or arrays"
            ));
        }
    }
    Ok(())
}

impl SavedPlan {
    /// Refuses a cluster name that could match others, and lists past their limits. [`SavedPlan::read`] does this, so it
    /// is needed only for a plan that was deserialised in another way.
    pub fn check(&self) -> Result<(), UsageError> {
        check_list("other_ids", self.target.other_ids.iter().map(String::len))?;
        check_list("keep", self.policy.keep.iter().map(|keep| keep.to_string().len()))?;
        check_list("adopt", self.policy.adopt.iter().map(String::len))?;
        // A management cluster's settings hold the whole plan of its cloud side.
        if self.identity.provider != "kubernetes" && self.settings.to_string().len() > SETTINGS_BYTES {
            let limit = SETTINGS_BYTES >> 20;
            return Err(UsageError::new(format!("the plan's `settings` are too large: the limit is {limit} MiB")));
        }
        [&self.target.cluster].into_iter().chain(&self.target.other_ids).try_for_each(|name| Target::check_name(name))
    }
}

fn check_list(name: &str, lengths: impl ExactSizeIterator<Item = usize>) -> Result<(), UsageError> {
    if lengths.len() > LIST_ENTRIES || lengths.sum::<usize>() > LIST_BYTES {
        let limit = format!("{LIST_ENTRIES} entries and {} MiB", LIST_BYTES >> 20);
        return Err(UsageError::new(format!("the plan's `{name}` is too long: the limit is {limit}")));
    }
    Ok(())
}
