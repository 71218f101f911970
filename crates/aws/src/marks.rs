//! Reads a resource's tags as claims. All mark families are read together, as one cluster, and matched exactly.
//!
//! Selectors (`karpenter.sh/discovery`, `kubernetes.io/role/*`, `ebs.csi.aws.com/cluster`) are not marks, and neither is
//! a cluster's key with any value but `owned` or `shared`.

pub(crate) mod signs;

use std::collections::BTreeMap;

use decom_core::{Claim, Resource, Target, Trait};

use crate::Settings;
use crate::kinds::names;

pub(crate) type Tags = BTreeMap<String, String>;

const KUBERNETES: &str = "kubernetes.io/cluster/";
const CAPA: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";
const VPC_OPERATOR: &str = "github.com/giantswarm/aws-vpc-operator/";
const LEGACY: &str = "KubernetesCluster";
const AUTO_MODE: &str = "eks:eks-cluster-name";

/// Keys that end in the cluster's name, and hold `owned` or `shared`.
const PREFIXES: [&str; 3] = [KUBERNETES, CAPA, VPC_OPERATOR];

/// Keys that hold the name of the cluster that owns the resource.
const NAME_KEYS: [&str; 11] = [
    LEGACY,
    "elbv2.k8s.aws/cluster",
    AUTO_MODE,
    "alpha.eksctl.io/cluster-name",
    "eks:cluster-name",
    "aws:eks:cluster-name",
    "eksctl.cluster.k8s.io/v1alpha1/cluster-name",
    "ingress.k8s.aws/cluster",
    "ebs.csi.aws.com/cluster-name",
    "cluster.k8s.amazonaws.com/name",
    "karpenter.sh/managed-by",
];

/// Keys that hold the UUID of the OpenShift cluster that owns the resource.
const ID_KEYS: [&str; 2] = ["openshiftClusterID", "tectonicClusterID"];

/// How the keys that mark a backup begin.
const BACKUP_KEYS: [(&str, &str); 5] = [
    ("velero.io/backup", "Velero"),
    ("ark.heptio.com/backup", "Velero"),
    ("aws:backup:", "AWS Backup"),
    ("aws:dlm:", "Data Lifecycle Manager"),
    ("dlm:managed", "Data Lifecycle Manager"),
];

/// The cluster that a tag marks as the owner.
pub(crate) fn cluster_named_by<'a>(key: &'a str, value: &'a str) -> Option<&'a str> {
    match split(key) {
        Some((_, name)) => (value == "owned").then_some(name),
        None => (NAME_KEYS.contains(&key) || ID_KEYS.contains(&key)).then_some(value),
    }
}

fn split(key: &str) -> Option<(&'static str, &str)> {
    PREFIXES.iter().find_map(|&prefix| Some((prefix, key.strip_prefix(prefix)?)))
}

/// Whether a tag says that a PersistentVolume or a CSI driver stands behind the resource.
pub(crate) fn means_data(key: &str) -> bool {
    ["CSIVolume", "kubernetes.io/created-for/", "ebs.csi.aws.com/", "efs.csi.aws.com/", "velero.io/pv"]
        .iter()
        .any(|prefix| key.starts_with(prefix))
}

/// The marks of one cluster.
#[derive(Debug)]
pub(crate) struct Marks {
    /// The names whose marks make a resource ours. The first is the one that decom itself writes.
    pub names: Vec<String>,
    /// Names that `metadata.json` gives only together with other tags, or not as an identifier at all.
    partial_names: Vec<String>,
    ids: Vec<String>,
    identifiers: Vec<Tags>,
    /// The name has a random part.
    pub unique: bool,
    region: String,
}

impl Marks {
    pub fn new(target: &Target, settings: &Settings, region: &str) -> Self {
        let named = |tags: &Tags, by_id: bool| -> Vec<String> {
            let wanted = tags.iter().filter(|(key, _)| ID_KEYS.contains(&key.as_str()) == by_id);
            wanted.filter_map(|(key, value)| cluster_named_by(key, value)).map(String::from).collect()
        };
        // The tags of one identifier count only together, so one of several gives no name by itself.
        let (single, joint): (Vec<&Tags>, Vec<&Tags>) = settings.identifiers.iter().partition(|tags| tags.len() == 1);
        let mut partial_names: Vec<String> =
            joint.iter().flat_map(|tags| [named(tags, false), named(tags, true)].concat()).collect();
        let mut names = Vec::new();
        if (settings.identifiers.is_empty() || settings.infra_id.is_some()) && !partial_names.contains(&target.cluster)
        {
            names.push(target.cluster.clone());
        }
        for name in single.iter().flat_map(|tags| named(tags, false)) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let mut ids: Vec<String> = single.iter().flat_map(|tags| named(tags, true)).collect();
        ids.extend(settings.cluster_id.clone().filter(|id| !partial_names.contains(id) && !ids.contains(id)));
        partial_names.push(target.cluster.clone());
        Self {
            names,
            partial_names,
            ids,
            identifiers: settings.identifiers.clone(),
            unique: target.unique,
            region: region.into(),
        }
    }

    pub fn is_ours(&self, name: &str) -> bool {
        self.names.iter().any(|ours| ours == name)
    }

    /// The tag that decom gives to what would otherwise lose its evidence.
    pub fn own_tag(&self) -> Option<(String, String)> {
        Some((format!("{KUBERNETES}{}", self.names.first()?), "owned".into()))
    }

    /// The tags to ask an index for, each key with the values that mark the cluster.
    pub fn queries(&self) -> Vec<(String, Vec<String>)> {
        let mut queries: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut ask = |key: String, value: &str| {
            let values = queries.entry(key).or_default();
            if !values.iter().any(|known| known == value) {
                values.push(value.into());
            }
        };
        // The other families mark only kinds that have a listing of their own. An infraID is no EKS cluster's name.
        let name_keys = &NAME_KEYS[..if self.unique { 2 } else { 5 }];
        for name in &self.names {
            for prefix in [KUBERNETES, CAPA] {
                ask(format!("{prefix}{name}"), "owned");
                ask(format!("{prefix}{name}"), "shared");
            }
            name_keys.iter().for_each(|key| ask(key.to_string(), name));
        }
        for (key, value) in
            self.identifiers.iter().flatten().filter(|(key, value)| cluster_named_by(key, value).is_some())
        {
            ask(key.clone(), value);
        }
        queries.into_iter().collect()
    }

    /// Adds the claims and traits that follow from the resource's tags.
    pub fn read(&self, resource: &mut Resource) {
        let kind = &*resource.key.kind;
        let mut claims: Vec<Claim> =
            resource.tags.iter().filter_map(|(key, value)| self.claim(resource, key, value)).collect();
        let joint = self
            .identifiers
            .iter()
            .find(|tags| tags.len() > 1 && tags.iter().all(|(k, v)| resource.tags.get(k) == Some(v)));
        claims.extend(joint.map(|tags| {
            Claim::Owned(format!(
                "tags {}",
                tags.iter().map(|(k, v)| format!("{k}={v}")).collect::<Vec<_>>().join(" and ")
            ))
        }));
        // The plan shows the first claim, so the mark that everybody knows comes first.
        claims.sort_by_key(|claim| !matches!(claim, Claim::Owned(text) if text.contains(KUBERNETES)));
        if [names::SNAPSHOT, names::IMAGE].contains(&kind) {
            let backup = BACKUP_KEYS.iter().find(|(start, _)| resource.tags.keys().any(|key| key.starts_with(start)));
            claims.extend(backup.map(|(_, maker)| Claim::Keep(format!("a backup made by {maker}"))));
        }
        if [names::VOLUME, names::SNAPSHOT, names::FILE_SYSTEM].contains(&kind)
            && resource.tags.keys().any(|key| means_data(key))
        {
            resource.traits.insert(Trait::Data);
        }
        resource.claims.extend(claims);
        // Karpenter says which region an instance profile serves.
        if let Some(region) = resource.tags.get("topology.kubernetes.io/region").filter(|_| resource.is_marked())
            && resource.traits.remove(&Trait::AccountWide)
            && *region != self.region
        {
            resource.claims = vec![self.namesake_in(region)];
        }
    }

    /// The claim of a cluster that has our name in another region.
    pub fn namesake_in(&self, region: &str) -> Claim {
        Claim::OtherOwned(format!("{} in {region}", self.names.first().map_or("", String::as_str)))
    }

    fn claim(&self, resource: &Resource, key: &str, value: &str) -> Option<Claim> {
        let tag = || format!("tag {key}={value}");
        let partial = |name: &str| self.partial_names.iter().any(|partial| partial == name);
        if let Some((prefix, name)) = split(key) {
            return match (value, self.is_ours(name)) {
                ("owned", true) if prefix == KUBERNETES => Some(Claim::Owned(tag())),
                ("owned", true) => Some(Claim::OwnedByMaker(tag())),
                ("shared", true) => Some(Claim::Shared(key.into())),
                _ if self.is_alias(resource, prefix, name) => None,
                ("owned", false) if partial(name) => Some(Claim::Weak(tag())),
                ("owned", false) => Some(Claim::OtherOwned(name.into())),
                ("shared", false) if !partial(name) => Some(Claim::UsedBy(name.into())),
                _ => None,
            };
        }
        if ID_KEYS.contains(&key) {
            // Without an id of our own, another's cannot be told from it.
            return match self.ids.iter().any(|id| id == value) {
                true => Some(Claim::Owned(tag())),
                false if self.ids.is_empty() || value.is_empty() || partial(value) => None,
                false => Some(Claim::OtherOwned(value.into())),
            };
        }
        // The legacy tag also sits on what a cluster only uses, so the newer key overrules it whatever its value.
        if !NAME_KEYS.contains(&key)
            || value.is_empty()
            || (key == LEGACY && resource.tags.contains_key(&format!("{KUBERNETES}{value}")))
        {
            return None;
        }
        let kind = &*resource.key.kind;
        let weak = match key {
            LEGACY => names::NETWORK_AND_GATEWAYS.contains(&kind),
            // Users put this tag on their own volumes, to let the cluster attach them.
            AUTO_MODE => [names::VOLUME, names::SNAPSHOT].contains(&kind),
            _ => false,
        };
        match self.is_ours(value) {
            true if weak => Some(Claim::Weak(tag())),
            true => Some(Claim::Owned(tag())),
            false if partial(value) => Some(Claim::Weak(tag())),
            false if self.is_alias(resource, KUBERNETES, value) => None,
            false => Some(Claim::OtherOwned(value.into())),
        }
    }

    /// CAPA names an EKS cluster `<namespace>_<name>` or `capa_<hash>`, and puts both names on one resource.
    fn is_alias(&self, resource: &Resource, prefix: &str, name: &str) -> bool {
        let owned = |prefix: &str, name: &str| {
            resource.tags.get(&format!("{prefix}{name}")).is_some_and(|value| value == "owned")
        };
        self.names.iter().any(|ours| match prefix {
            KUBERNETES => owned(CAPA, ours) && signs::is_eks_name_of(name, ours),
            _ => owned(KUBERNETES, ours) && signs::is_eks_name_of(ours, name),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(settings: &Settings, kind: &str, tags: &[(&str, &str)]) -> Vec<String> {
        let mut resource = Resource::new(kind, "x");
        resource.tags = tags.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        Marks::new(&Target::new("shop").unwrap(), settings, "r").read(&mut resource);
        resource.claims.iter().map(|claim| format!("{claim:?}").split('(').next().unwrap().to_string()).collect()
    }

    #[test]
    fn marks_are_matched_exactly() {
        let capa = format!("{CAPA}shop");
        for (kind, tags, expected) in [
            ("vpc", vec![("kubernetes.io/cluster/shop", "owned")], vec!["Owned"]),
            ("vpc", vec![("kubernetes.io/cluster/shop2", "owned")], vec!["OtherOwned"]),
            ("vpc", vec![("kubernetes.io/cluster/shop", "Owned")], vec![]),
            ("vpc", vec![("KubernetesCluster", "shop")], vec!["Weak"]),
            ("volume", vec![("KubernetesCluster", "shop")], vec!["Owned"]),
            ("volume", vec![("KubernetesCluster", "shop"), ("kubernetes.io/cluster/shop", "1")], vec![]),
            ("volume", vec![("eks:eks-cluster-name", "shop")], vec!["Weak"]),
            ("subnet", vec![("karpenter.sh/discovery", "shop"), ("ebs.csi.aws.com/cluster", "true")], vec![]),
            ("subnet", vec![(&capa, "owned"), ("kubernetes.io/cluster/team_shop", "shared")], vec!["OwnedByMaker"]),
            (
                "subnet",
                vec![(&capa, "owned"), ("kubernetes.io/cluster/blog", "shared")],
                vec!["UsedBy", "OwnedByMaker"],
            ),
        ] {
            assert_eq!(claims(&Settings::default(), kind, &tags), expected, "{tags:?}");
        }
    }

    #[test]
    fn the_tags_of_one_identifier_count_only_together() {
        let both = [("kubernetes.io/cluster/shop", "owned"), ("env", "ci")];
        let identifiers = vec![both.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()];
        let settings = Settings { identifiers, infra_id: Some("shop".into()), ..Settings::default() };
        assert!(claims(&settings, "volume", &both).contains(&"Owned".into()));
        assert_eq!(claims(&settings, "volume", &both[..1]), ["Weak"]);
    }
}
