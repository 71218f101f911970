//! The table of kinds, as `decom kinds` shows it.

use decom_core::{Action, KindInfo};

use crate::kinds::{DOMAIN, FAMILIES, Kind, OTHER};

/// Every kind that is listed, with whether it can be deleted and untagged.
pub fn kinds() -> Vec<KindInfo> {
    let info = |kind: &Kind| {
        let delete = (![DOMAIN, OTHER].contains(&kind.name)).then_some(Action::Delete);
        KindInfo::new(kind.name, delete.into_iter().chain(kind.untag.map(|_| Action::Untag)))
    };
    FAMILIES.iter().flat_map(|family| family.kinds()).map(info).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_the_table_is_shown_once() {
        let shown = kinds();
        for kind in FAMILIES.iter().flat_map(|family| family.kinds()) {
            assert_eq!(shown.iter().filter(|it| it.kind == kind.name).count(), 1, "{}", kind.name);
        }
    }
}
