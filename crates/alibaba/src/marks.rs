//! Reads tags and names against the target cluster. Keys, values and names are matched in full.

use std::collections::BTreeMap;

use decom_core::{Claim, Target};

use crate::{Settings, kinds};

const INSTALLER_PREFIX: &str = "kubernetes.io/cluster/";
/// Set by the cloud controller, the ingress controller and the CSI driver. Its value is the cluster's id.
pub(crate) const CONTROLLER_TAG: &str = "ack.aliyun.com";
/// What the controller writes when it has no id, so that it could be any cluster's.
const NO_ID: &str = "clusterid";
/// How much of a cluster's name the installer keeps in an infraID.
const NAME_LIMIT: usize = 21;

type Tags = BTreeMap<String, String>;

/// The cluster that a tag speaks of, and what it says: `owned`, `shared` or anything else.
pub(crate) fn named_by<'a>(key: &'a str, value: &'a str) -> Option<(&'a str, &'a str)> {
    let by_controller = || (key == CONTROLLER_TAG && value != NO_ID).then_some((value, "owned"));
    key.strip_prefix(INSTALLER_PREFIX).map(|id| (id, value)).or_else(by_controller)
}

pub(crate) struct Cluster {
    /// Empty in a listing that is for all clusters.
    pub id: String,
    pub settings: Settings,
}

impl Cluster {
    pub fn new(target: &Target, settings: &Settings) -> Self {
        Self { id: target.cluster.clone(), settings: settings.clone() }
    }

    pub fn installer_tag(&self) -> String {
        format!("{INSTALLER_PREFIX}{}", self.id)
    }

    /// The tags that say `owned`. Filters are ANDed, so each needs a query of its own.
    pub fn marks(&self) -> Vec<(String, String)> {
        let marks = [(self.installer_tag(), "owned".into()), (CONTROLLER_TAG.into(), self.id.clone())];
        marks.into_iter().filter(|_| !self.id.is_empty()).collect()
    }

    /// As [`Cluster::claims`]. A kind that cannot lose the `shared` tag is simply kept by it.
    pub fn claims_on(&self, kind: &str, tags: &Tags) -> Vec<Claim> {
        let can_untag = kinds::find(kind).is_some_and(|(_, kind)| kind.untag.is_some());
        let weigh = |claim| match claim {
            Claim::Shared(tag) if !can_untag => Claim::Keep(format!("tag {tag}=shared")),
            claim => claim,
        };
        self.claims(tags).into_iter().map(weigh).collect()
    }

    pub fn claims(&self, tags: &Tags) -> Vec<Claim> {
        let claim = |(key, value): (&String, &String)| {
            let evidence = || format!("tag {key}={value}");
            match (key.strip_prefix(INSTALLER_PREFIX), value.as_str()) {
                (Some(id), "owned") if id == self.id => Some(Claim::Owned(evidence())),
                (Some(id), "shared") if id == self.id => Some(Claim::Shared(key.clone())),
                (Some(id), "owned") => Some(Claim::OtherOwned(id.into())),
                (Some(id), "shared") => Some(Claim::UsedBy(id.into())),
                _ if key.starts_with("velero.io/") => Some(Claim::Keep(format!("a Velero backup (tag {key})"))),
                _ if key != CONTROLLER_TAG || value.is_empty() => None,
                (_, NO_ID) => (self.id == NO_ID).then(|| Claim::Weak(evidence())),
                (_, id) if id == self.id => Some(Claim::Owned(evidence())),
                (_, id) => Some(Claim::OtherOwned(id.into())),
            }
        };
        tags.iter().filter_map(claim).collect()
    }

    /// Whether the tags say that the cluster owns or uses it.
    pub fn has_marked(&self, tags: &Tags) -> bool {
        self.claims(tags).iter().any(|claim| matches!(claim, Claim::Owned(_) | Claim::Shared(_)))
    }

    /// What follows `ID-` in a name.
    pub fn suffix<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.strip_prefix(&self.id)?.strip_prefix('-')
    }

    /// Whether a domain is the cluster's, or, if that is not known, starts with the name that the id was made from.
    pub fn may_have_domain(&self, domain: &str) -> bool {
        if let Some(known) = &self.settings.cluster_domain {
            return domain == known;
        }
        let Some((label, _)) = domain.split_once('.') else { return false };
        let kept: String = label.chars().take(NAME_LIMIT).collect();
        self.id.rsplit_once('-').is_some_and(|(name, random)| random.len() == 5 && name == kept.trim_end_matches('-'))
    }
}

/// Whether the tags are those of a PersistentVolume or of its snapshot.
pub(crate) fn is_volume(tags: &Tags) -> bool {
    tags.iter().any(|(key, value)| {
        key == "k8s.aliyun.com"
            || key.starts_with("kubernetes.io/created-for/")
            || key.starts_with("csi.alibabacloud.com/")
            || (key == "createdby" && value == "alibabacloud-csi-plugin")
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cluster(id: &str) -> Cluster {
        Cluster::new(&Target::new(id).unwrap(), &Settings::default())
    }

    fn claims(id: &str, key: &str, value: &str) -> Vec<Claim> {
        cluster(id).claims(&Tags::from([(key.into(), value.into())]))
    }

    #[test]
    fn the_controllers_fallback_id_is_nobodys_mark() {
        assert_eq!(claims("a", CONTROLLER_TAG, NO_ID), []);
        assert!(matches!(claims(NO_ID, CONTROLLER_TAG, NO_ID)[..], [Claim::Weak(_)]));
    }

    #[test]
    fn a_domain_is_guessed_from_the_whole_name_only() {
        assert!(cluster("demo-7xk2p").may_have_domain("demo.example.com"));
        assert!(cluster("a-very-long-cluster-n-7xk2p").may_have_domain("a-very-long-cluster-name.example.com"));
        for other in ["old-demo.example.com", "demo-7xk2p.example.com", "demo2.example.com", "demo"] {
            assert!(!cluster("demo-7xk2p").may_have_domain(other), "{other}");
        }
    }

    proptest! {
        #[test]
        fn a_longer_id_is_another_cluster(more in "[a-z0-9-]{1,6}") {
            let other = format!("demo{more}");
            let expected = [Claim::OtherOwned(other.clone())];
            prop_assert_eq!(&claims("demo", &format!("{INSTALLER_PREFIX}{other}"), "owned"), &expected);
            prop_assert_eq!(&claims("demo", CONTROLLER_TAG, &other), &expected);
        }
    }
}
