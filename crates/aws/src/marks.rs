//! The tags that name a cluster, and one cluster's names. All tagging conventions are read together, as one cluster, and
//! matched exactly. `claims` judges a resource by them.
//!
//! Selectors (`karpenter.sh/discovery`, `kubernetes.io/role/*`, `ebs.csi.aws.com/cluster`) are not marks, and neither is
//! a cluster's key with any value but `owned` or `shared`. `other_tools` reads what else names the cluster.

mod claims;
mod other_tools;
pub(crate) mod signs;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use decom_core::{Claim, Resource, Target};

pub(crate) use self::claims::{disown, disown_default};
pub(crate) use self::other_tools::CCOCTL;
use crate::Settings;
use crate::kinds::names;

pub(crate) type Tags = BTreeMap<String, String>;

pub(crate) const KUBERNETES: &str = "kubernetes.io/cluster/";
pub(crate) const CAPA: &str = "sigs.k8s.io/cluster-api-provider-aws/cluster/";
const VPC_OPERATOR: &str = "github.com/giantswarm/aws-vpc-operator/";
const LEGACY: &str = "KubernetesCluster";
const AUTO_MODE: &str = "eks:eks-cluster-name";
const EKSCTL: [&str; 2] = ["alpha.eksctl.io/cluster-name", "eksctl.cluster.k8s.io/v1alpha1/cluster-name"];

/// Keys that end in the cluster's name, and hold `owned` or `shared`.
const PREFIXES: [&str; 3] = [KUBERNETES, CAPA, VPC_OPERATOR];

/// Keys that hold the name of the cluster that owns the resource.
const NAME_KEYS: [&str; 12] = [
    LEGACY,
    "elbv2.k8s.aws/cluster",
    AUTO_MODE,
    EKSCTL[0],
    "eks:cluster-name",
    "aws:eks:cluster-name",
    EKSCTL[1],
    "ingress.k8s.aws/cluster",
    "ebs.csi.aws.com/cluster-name",
    "cluster.k8s.amazonaws.com/name",
    "karpenter.sh/managed-by",
    "karpenter.k8s.aws/cluster",
];

/// How the commonest keys begin, for a filter that takes ten prefixes.
pub(crate) const KEY_STARTS: [&str; 10] = [
    KUBERNETES,
    CAPA,
    LEGACY,
    "elbv2.k8s.aws/",
    "eks",
    "aws:eks:",
    "alpha.eksctl.io/",
    "cluster.k8s.amazonaws.com/",
    "karpenter.",
    ID_KEYS[0],
];

/// Keys that hold the UUID of the OpenShift cluster that owns the resource.
pub(crate) const ID_KEYS: [&str; 2] = ["openshiftClusterID", "tectonicClusterID"];

/// The detail of the default VPC, and of the subnets and gateway that AWS made with it.
pub(crate) const OF_DEFAULT_VPC: &str = "of-default-vpc";

/// The detail that holds, a line each, the keys to remove from a shared resource.
pub(crate) const OUR_TAGS: &str = "our-tags";

/// Gardener writes `1` for `owned`, and its clusters' names all begin alike.
fn meaning<'a>(name: &str, value: &'a str) -> &'a str {
    if value == "1" && name.starts_with("shoot--") { "owned" } else { value }
}

/// The cluster that a tag marks as the owner.
pub(crate) fn cluster_named_by<'a>(key: &'a str, value: &'a str) -> Option<&'a str> {
    match split(key) {
        Some((_, name)) => (meaning(name, value) == "owned").then_some(name),
        None => (NAME_KEYS.contains(&key) || ID_KEYS.contains(&key)).then_some(value),
    }
}

/// Whether some tag marks a cluster as an owner or a user.
pub(crate) fn names_a_cluster(tags: &Tags) -> bool {
    tags.iter()
        .any(|(key, value)| cluster_named_by(key, value).is_some() || (split(key).is_some() && value == "shared"))
}

pub(crate) fn is_eksctls(tags: &Tags) -> bool {
    EKSCTL.iter().any(|key| tags.contains_key(*key))
}

/// CAPA names an EKS cluster `<namespace>_<name>`, after a control plane that its templates name `<name>-control-plane`.
pub(crate) fn is_default_eks_name(eks: &str, capa: &str) -> bool {
    let rest = eks.split_once('_').and_then(|(_, name)| name.strip_prefix(&capa.replace('.', "_")));
    matches!(rest, Some("" | "-control-plane"))
}

/// The region that an account-wide resource says it serves: by Karpenter's tag, by its stack, or as an EKS issuer.
pub(crate) fn served_region(resource: &Resource) -> Option<&str> {
    let tag = |key: &str| resource.tags.get(key).map(String::as_str);
    let issuer = resource.id().strip_prefix("oidc.eks.").filter(|_| &*resource.key.kind == names::OIDC_PROVIDER);
    tag("topology.kubernetes.io/region")
        .or_else(|| tag("aws:cloudformation:stack-id")?.split(':').nth(3))
        .or_else(|| issuer?.split('.').next())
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

/// The `shop` of `shop-x7k2p`.
fn stem(infra_id: &str) -> Option<&str> {
    infra_id.rsplit_once('-').filter(|(_, random)| random.len() == 5).map(|(stem, _)| stem)
}

/// The names that CAPA marks one EKS cluster's resources with.
#[derive(Debug)]
pub(crate) struct TwoNames {
    pub eks: String,
    pub capa: String,
}

/// The marks of one cluster.
#[derive(Debug)]
pub(crate) struct Marks {
    /// The target's name.
    pub cluster: String,
    /// The names whose marks make a resource ours. The first is the one that decom itself writes.
    pub names: Vec<String>,
    /// Names that `metadata.json` gives only together with other tags, or not as an identifier at all.
    partial_names: Vec<String>,
    ids: Vec<String>,
    /// What people call an OpenShift cluster: its infraID without the random part, and the first label of its domain.
    short_names: Vec<String>,
    identifiers: Vec<Tags>,
    /// The name has a random part.
    pub unique: bool,
    region: String,
    /// The VPC that tells it from its namesakes.
    pub network: Option<String>,
    /// One of them is in `names`. The other was learnt from a listing.
    two_names: OnceLock<TwoNames>,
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
        let stems = names.iter().filter_map(|name| stem(name));
        let label = settings.domain.as_deref().and_then(|domain| domain.split('.').next());
        Self {
            short_names: stems.chain(label).filter(|it| !it.is_empty()).map(String::from).collect(),
            cluster: target.cluster.clone(),
            names,
            partial_names,
            ids,
            identifiers: settings.identifiers.clone(),
            unique: target.unique,
            region: region.into(),
            network: target.network.clone(),
            two_names: OnceLock::new(),
        }
    }

    pub fn is_ours(&self, name: &str) -> bool {
        self.all_names().any(|ours| ours == name)
    }

    pub fn is_our_id(&self, id: &str) -> bool {
        self.ids.iter().any(|ours| ours == id)
    }

    /// Every name and id of the cluster, also those that are no evidence.
    pub fn every_name(&self) -> impl Iterator<Item = &str> {
        self.all_names().chain(self.short_names.iter().chain(&self.ids).map(String::as_str))
    }

    pub fn goes_by(&self, name: &str) -> bool {
        self.every_name().any(|ours| ours == name)
    }

    /// Whether an infraID is of another installation under our cluster's name.
    pub fn is_reinstalled_as(&self, other: &str) -> bool {
        stem(other).is_some_and(|stem| self.short_names.iter().any(|ours| ours == stem))
    }

    /// `names`, and the one that was learnt.
    pub fn all_names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str).chain(self.learnt_name())
    }

    fn learnt_name(&self) -> Option<&str> {
        let TwoNames { eks, capa } = self.two_names.get()?;
        Some(if self.names.contains(eks) { capa } else { eks })
    }

    pub fn two_names(&self) -> Option<&TwoNames> {
        self.two_names.get()
    }

    /// The name for which a second may still be learnt. Whoever gives identifiers has given them all.
    pub fn name_to_widen(&self) -> Option<&str> {
        let open = self.identifiers.is_empty() && !self.unique && self.two_names.get().is_none();
        self.names.first().map(String::as_str).filter(|_| open)
    }

    /// Returns whether they were new.
    pub fn learn(&self, names: TwoNames) -> bool {
        self.two_names.set(names).is_ok()
    }

    /// Whether the listing is for all clusters at once.
    pub fn is_nobodys(&self) -> bool {
        self.names.is_empty() && self.identifiers.is_empty()
    }

    pub fn may_be_eks_name(&self, eks: &str) -> bool {
        self.is_ours(eks) || self.name_to_widen().is_some_and(|capa| is_default_eks_name(eks, capa))
    }

    pub fn capa_keys(&self) -> impl Iterator<Item = String> {
        self.all_names().map(|name| format!("{CAPA}{name}"))
    }

    /// Whether the tags mark us as an owner or a user.
    pub fn concern(&self, tags: &Tags) -> bool {
        let mut resource = Resource::new("", "");
        resource.tags = tags.clone();
        self.read(&mut resource);
        resource.is_marked() || resource.claims.iter().any(|claim| matches!(claim, Claim::Shared(_)))
    }

    /// The tag that decom gives to what would otherwise lose its evidence.
    pub fn own_tag(&self) -> Option<(String, String)> {
        let name = self.two_names().map(|names| &names.eks).or(self.names.first())?;
        Some((format!("{KUBERNETES}{name}"), "owned".into()))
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
        for name in self.all_names() {
            for prefix in [KUBERNETES, CAPA] {
                ask(format!("{prefix}{name}"), "owned");
                ask(format!("{prefix}{name}"), "shared");
            }
            if meaning(name, "1") == "owned" {
                ask(format!("{KUBERNETES}{name}"), "1");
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
}
