//! Reads a resource's tags as claims. All mark families are read together, as one cluster, and matched exactly.
//!
//! Selectors (`karpenter.sh/discovery`, `kubernetes.io/role/*`, `ebs.csi.aws.com/cluster`) are not marks, and neither is
//! a cluster's key with any value but `owned` or `shared`. `other_tools` reads what else names the cluster.

mod other_tools;
pub(crate) mod signs;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use decom_core::{Claim, Resource, Target, Trait};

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

/// How the keys that mark a backup begin.
const BACKUP_KEYS: [(&str, &str); 5] = [
    ("velero.io/backup", "Velero"),
    ("ark.heptio.com/backup", "Velero"),
    ("aws:backup:", "AWS Backup"),
    ("aws:dlm:", "Data Lifecycle Manager"),
    ("dlm:managed", "Data Lifecycle Manager"),
];

/// The detail of the default VPC, and of the subnets and gateway that AWS made with it.
pub(crate) const OF_DEFAULT_VPC: &str = "of-default-vpc";

/// The detail that holds, a line each, the keys to remove from a shared resource.
pub(crate) const OUR_TAGS: &str = "our-tags";

/// Gardener writes `1` for `owned`, and its clusters' names all begin alike.
fn meaning<'a>(name: &str, value: &'a str) -> &'a str {
    if value == "1" && name.starts_with("shoot--") { "owned" } else { value }
}

/// Takes back what our tags claim, and has the resource listed with the reason. Returns that text, if it had such a tag.
pub(crate) fn disown(resource: &mut Resource, why: &str) -> Option<String> {
    let tag = |claim: &Claim| match claim {
        Claim::Owned(tag) | Claim::OwnedByMaker(tag) | Claim::Weak(tag) => Some(tag.clone()),
        _ => None,
    };
    resource.mention = Some(format!("it has the {}, but {why}", resource.claims.iter().find_map(tag)?));
    resource.claims.retain(|claim| tag(claim).is_none());
    resource.mention.clone()
}

pub(crate) fn disown_default(resource: &mut Resource) {
    let why = "it is the default VPC or a part of it, which decom never deletes";
    disown(resource, why);
    resource.claims.push(Claim::Stranger(why.into()));
    resource.traits.insert(Trait::Borrowed);
    resource.details.insert(OF_DEFAULT_VPC, String::new());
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

fn is_shared(claim: &Claim) -> bool {
    matches!(claim, Claim::Shared(_))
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

    /// Adds the claims and traits that follow from the resource's tags.
    pub fn read(&self, resource: &mut Resource) {
        let kind = &*resource.key.kind;
        let (mut claims, mut our_tags) = (Vec::new(), Vec::new());
        for (key, value) in &resource.tags {
            let claim = self.claim(resource, key, value).or_else(|| self.other_tools_claim(resource, key, value));
            let ours = matches!(claim, Some(Claim::Shared(_) | Claim::Owned(_) | Claim::Weak(_)));
            our_tags.extend((ours || (key == LEGACY && self.is_ours(value))).then_some(key.as_str()));
            claims.extend(claim);
        }
        let our_tags = our_tags.join("\n");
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
        self.weigh_names(resource, &mut claims);
        self.weigh_shared(resource, &mut claims);
        // The plan shows the first claim, so the mark that everybody knows comes first.
        claims.sort_by_key(|claim| !matches!(claim, Claim::Owned(text) if text.contains(KUBERNETES)));
        if [names::SNAPSHOT, names::IMAGE].contains(&kind) {
            let backup = BACKUP_KEYS.iter().find(|(start, _)| resource.tags.keys().any(|key| key.starts_with(start)));
            claims.extend(backup.map(|(_, maker)| Claim::Keep(format!("a backup made by {maker}"))));
        }
        let has_data_tag = || resource.tags.keys().any(|key| means_data(key));
        if kind == names::FILE_SYSTEM || ([names::VOLUME, names::SNAPSHOT].contains(&kind) && has_data_tag()) {
            resource.traits.insert(Trait::Data);
        }
        resource.details.extend(claims.iter().any(is_shared).then_some((OUR_TAGS, our_tags)));
        resource.claims.extend(claims);
        if !resource.is_marked() && !resource.is_another_clusters() {
            resource.mention = self.mentioned_in(resource);
        }
        if resource.details.contains_key(OF_DEFAULT_VPC) {
            disown_default(resource);
        }
        if let Some(region) = served_region(resource).filter(|_| resource.is_marked()).map(String::from)
            && resource.traits.remove(&Trait::AccountWide)
            && region != self.region
        {
            resource.claims = vec![self.namesake_in(&region)];
        }
    }

    /// Adds what a service's own naming says, and drops the tags that mean nothing on EKS's kinds and on stacks.
    ///
    /// People put `shared` among a module's default tags, and so on the cluster itself.
    fn weigh_names(&self, resource: &Resource, claims: &mut Vec<Claim>) {
        let (kind, cluster) = (&*resource.key.kind, resource.detail("cluster"));
        let of_eks = [names::EKS_CLUSTER, names::NODE_GROUP, names::FARGATE_PROFILE].contains(&kind);
        if kind == names::STACK && claims.iter().any(is_shared) {
            claims.retain(|claim| !is_shared(claim) && !matches!(claim, Claim::Owned(_)));
        } else if of_eks {
            // What EKS says is part of our cluster can be no other cluster's.
            let disputes = |claim: &Claim| self.is_ours(cluster) && matches!(claim, Claim::OtherOwned(_));
            claims.retain(|claim| !is_shared(claim) && !disputes(claim));
        }
        let evidence = || match kind {
            names::EKS_CLUSTER => format!("its name{}", self.as_second_name(cluster)),
            _ if of_eks => format!("part of {} {cluster}", names::EKS_CLUSTER),
            _ => format!("the name that AWS gives it for cluster {cluster}"),
        };
        claims.extend(match cluster {
            "" => None,
            _ if self.is_ours(cluster) => Some(Claim::Owned(evidence())),
            _ if self.partial_names.iter().any(|partial| partial == cluster) => Some(Claim::Weak(evidence())),
            _ => Some(Claim::OtherOwned(cluster.into())),
        });
    }

    /// Where taking our tags off would leave a part of the cluster running unseen, or would leave its name as evidence.
    fn weigh_shared(&self, resource: &Resource, claims: &mut Vec<Claim>) {
        let (kind, owned) = (&*resource.key.kind, claims.iter().any(|claim| matches!(claim, Claim::Owned(_))));
        if !claims.iter().any(is_shared) || claims.iter().any(|claim| matches!(claim, Claim::OwnedByMaker(_))) {
            return;
        }
        // KubeOne writes `shared` on its own nodes, and Tectonic on the VPC that it made.
        let named_after_us = |name: &String| self.all_names().any(|ours| name.starts_with(&format!("{ours}-")));
        let by_kubeone = resource.tags.get("Cluster").is_some_and(|name| self.is_ours(name))
            || resource.name.as_ref().is_some_and(named_after_us);
        let runs = [names::INSTANCE, names::SCALING_GROUP].contains(&kind);
        if (runs && (owned || by_kubeone)) || (owned && resource.tags.contains_key(ID_KEYS[1])) {
            claims.retain(|claim| !is_shared(claim) && !matches!(claim, Claim::Owned(_)));
            claims
                .push(Claim::Lookalike("one tag says that it is shared, and another that it is the cluster's".into()));
        } else if self.is_ours(resource.detail("cluster")) {
            claims.push(Claim::Keep(
                "it is tagged as shared; without that tag its name would make it the cluster's".into(),
            ));
        }
    }

    /// What to add to evidence that rests on `name`.
    fn as_second_name(&self, name: &str) -> String {
        let given = self.names.first().filter(|_| self.learnt_name() == Some(name));
        given.map(|given| format!(" (CAPA's other name for {given})")).unwrap_or_default()
    }

    /// The claim of a cluster that has our name in another region.
    pub fn namesake_in(&self, region: &str) -> Claim {
        Claim::OtherOwned(format!("{} in {region}", self.names.first().map_or("", String::as_str)))
    }

    fn claim(&self, resource: &Resource, key: &str, value: &str) -> Option<Claim> {
        let tag = || format!("tag {key}={value}{}", self.as_second_name(split(key).map_or(value, |(_, name)| name)));
        let partial = |name: &str| self.partial_names.iter().any(|partial| partial == name);
        if let Some((prefix, name)) = split(key) {
            return match (meaning(name, value), self.is_ours(name)) {
                ("owned", true) if prefix == KUBERNETES => Some(Claim::Owned(tag())),
                ("owned", true) => Some(Claim::OwnedByMaker(tag())),
                ("shared", true) => Some(Claim::Shared(key.into())),
                _ if self.is_alias(resource, prefix, name) => None,
                ("owned", false) if partial(name) => Some(Claim::Weak(tag())),
                ("owned", false) => Some(Claim::OtherOwned(name.into())),
                // The cloud controller takes its key with any value to mean that the cluster uses the resource.
                (_, false) if !partial(name) && (value == "shared" || prefix == KUBERNETES) => {
                    Some(Claim::UsedBy(name.into()))
                }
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
        let by_eksctl = EKSCTL.contains(&key);
        // EKS writes these only on what it makes, and nobody can remove a key that begins with `aws:`.
        let by_eks = key.starts_with("aws:")
            || (key == "eks:cluster-name" && [names::INSTANCE, names::SCALING_GROUP].contains(&kind));
        let made_by_stack = kind == names::STACK
            || resource
                .tags
                .get("aws:cloudformation:stack-name")
                .is_some_and(|it| it.starts_with(&format!("eksctl-{value}-")));
        let weak = match key {
            // A stack may hold a whole network, and of these writers only eksctl makes stacks.
            _ if kind == names::STACK => !by_eksctl,
            LEGACY => names::NETWORK_AND_GATEWAYS.contains(&kind),
            // Users put this tag on their own volumes, to let the cluster attach them.
            AUTO_MODE => [names::VOLUME, names::SNAPSHOT].contains(&kind),
            _ => false,
        };
        match self.is_ours(value) {
            true if weak => Some(Claim::Weak(tag())),
            true if by_eks || (by_eksctl && made_by_stack) => Some(Claim::OwnedByMaker(tag())),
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
            ("instance", vec![("kubernetes.io/cluster/shop", "member")], vec!["Lookalike"]),
            ("instance", vec![("kubernetes.io/cluster/shoot--a--b", "1")], vec!["OtherOwned"]),
            ("instance", vec![("kubernetes.io/cluster/shop", "shared"), ("Cluster", "shop")], vec!["Lookalike"]),
            ("iam-role", vec![("owned-by.kubermatic.k8c.io/shop", "")], vec!["Owned"]),
            ("iam-role", vec![("rosa_cluster_name", "shop"), ("env", "shop")], vec!["Lookalike"]),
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
    fn eksctl_and_eks_outrank_a_shared_tag_on_what_they_made() {
        let (eksctl, shared) = ((EKSCTL[0], "shop"), ("kubernetes.io/cluster/shop", "shared"));
        let made = ("aws:cloudformation:stack-name", "eksctl-shop-cluster");
        for (kind, tags, expected) in [
            ("subnet", vec![eksctl, shared], vec!["Owned", "Shared"]),
            ("subnet", vec![eksctl, shared, made], vec!["OwnedByMaker", "Shared"]),
            ("stack", vec![eksctl, shared], vec!["OwnedByMaker"]),
            ("stack", vec![shared, ("kubernetes.io/cluster/other", "1")], vec!["UsedBy"]),
            ("stack", vec![("KubernetesCluster", "shop")], vec!["Weak"]),
            ("eks-cluster", vec![shared], vec![]),
        ] {
            assert_eq!(claims(&Settings::default(), kind, &tags), expected, "{kind} {tags:?}");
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
