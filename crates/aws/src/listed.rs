//! The table of kinds, as `decom kinds` shows it.

use decom_core::KindInfo;

use crate::kinds::KINDS;

/// Every kind that is listed, with what can be done to it.
pub fn kinds() -> Vec<KindInfo> {
    let mut all = Vec::new();
    for spec in KINDS.iter().map(|kind| kind.spec()) {
        let actions = |kind| spec.writes.iter().filter(move |(of, ..)| of == kind).map(|&(_, action, _)| action);
        all.extend(spec.kinds.iter().map(|kind| KindInfo::new(kind, actions(kind))));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_the_table_is_shown_once_with_every_write() {
        let shown = kinds();
        for spec in KINDS.iter().map(|kind| kind.spec()) {
            for kind in spec.kinds {
                assert_eq!(shown.iter().filter(|it| it.kind == *kind).count(), 1, "{kind}");
            }
            for (kind, action, _) in spec.writes {
                assert!(shown.iter().any(|it| it.kind == *kind && it.actions.contains(action)), "{action} {kind}");
            }
        }
    }
}
