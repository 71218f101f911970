//! Finds what a `--keep` was probably meant for, when it misses by a letter or by its case.

use wildmatch::WildMatch;

use crate::{Keep, Resource, UsageError};

/// Values that people use for the same answer.
const YES: [&str; 5] = ["yes", "true", "1", "on", "y"];

impl Keep {
    /// Refuses a near miss on any of `doomed`, the resources that would be deleted.
    ///
    /// If it `matches_something`, it is no typo, and only the same text in another letter case counts as a near miss.
    pub fn check_near_miss<'a>(
        &self,
        matches_something: bool,
        doomed: impl IntoIterator<Item = &'a Resource>,
    ) -> Result<(), UsageError> {
        let typed = self.to_string().to_lowercase();
        let near = |spelling: &String| {
            let spelling = spelling.to_lowercase();
            spelling == typed || (!matches_something && is_typo(&typed, &spelling))
        };
        let mut missed = doomed.into_iter().filter(|resource| !self.matches(resource));
        match missed.find_map(|resource| Some((resource, spellings(resource).find(near)?))) {
            Some((resource, meant)) => Err(UsageError::new(format!(
                "--keep {self} does not match {}, which would be deleted. Did you mean --keep {meant}?",
                resource.key
            ))),
            None => Ok(()),
        }
    }
}

/// Every `--keep` that would match the resource.
fn spellings(resource: &Resource) -> impl Iterator<Item = String> {
    let tags = resource.tags.iter().flat_map(|(key, value)| [format!("tag:{key}={value}"), format!("tag:{key}")]);
    tags.chain([resource.id().to_string()]).chain(resource.name.clone())
}

fn is_typo(typed: &str, spelling: &str) -> bool {
    let Some(tag) = spelling.strip_prefix("tag:") else { return is_near(typed, spelling) };
    let typed = typed.strip_prefix("tag:").unwrap_or(typed);
    match (typed.split_once('='), tag.split_once('=')) {
        (Some((typed_key, typed_value)), Some((key, value))) => {
            let (typed_value, both_yes) = (typed_value.trim(), [typed_value.trim(), value].map(|it| YES.contains(&it)));
            is_near(typed_key.trim(), key) && (is_near(typed_value, value) || both_yes == [true; 2])
        }
        (None, Some(_)) => typed.replace([':', ' '], "=") == tag.replace([':', ' '], "="),
        (None, None) => is_near(typed, tag),
        (Some(_), None) => false,
    }
}

/// `--keep` takes no wildcards and no quotes, but people type them.
fn is_near(typed: &str, text: &str) -> bool {
    let typed = typed.trim_matches(['"', '\'']);
    let slips = (typed.len() / 3).min(2);
    (typed.len().abs_diff(text.len()) <= slips && strsim::damerau_levenshtein(typed, text) <= slips)
        || (typed.contains('*') && WildMatch::new(typed).matches(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_refused_and_other_tags_are_not() {
        let mut volume = Resource::new("volume", "vol-0a1b2c");
        volume.tags.insert("backup".into(), "yes".into());
        for (typed, matches_something, refused) in [
            ("tag:Backup=yes", false, true),
            ("tag:Backup=yes", true, true),
            ("tag:bakup", false, true),
            ("tag:bakup", true, false),
            ("tag:backup=true", false, true),
            ("tag:backup = yes", false, true),
            ("tag:backup:yes", false, true),
            ("tag:backup=*", false, true),
            ("backup=yes", false, true),
            ("vol-0a1b2d", false, true),
            ("tag:backup=yes", true, false),
            ("tag:backup=no", false, false),
            ("tag:team", false, false),
        ] {
            let result = typed.parse::<Keep>().unwrap().check_near_miss(matches_something, [&volume]);
            assert_eq!(result.is_err(), refused, "{typed} {matches_something}");
        }
    }
}
