"""Clusters that other tools tag in their own way, and a metadata.json that is only partly right."""

from .. import extras, parts
from ..clusters import owned
from ..world import World, scenario
from .field import all_ids, deleted_or_named, doomed_minimal, installed, minimal
from .stage import blocked


@scenario
def gardener_tag_is_one(world: World) -> None:
    """Gardener writes `1` as the value. Only the cloud controller's load balancer says `owned`. All is deleted."""
    world.cluster = name = "shoot--team--dev"
    minimal(world, "shoot--team--prod", {"kubernetes.io/cluster/shoot--team--prod": "1"})
    with world.doomed():
        cluster = minimal(world, name, {f"kubernetes.io/cluster/{name}": "1"})
        group = parts.security_group(world, cluster.network, "k8s-elb-a1", owned(name))
        parts.classic_balancer(world, "a1", cluster.network.public, group, owned(name))
    world.must_name = [cluster.network.vpc, cluster.masters[0]]


@scenario
def ccoctl_roles_and_issuer(world: World) -> None:
    """ccoctl made a role, an OIDC provider and its bucket under the cluster's name. They are deleted or named."""
    installed(world)
    tags, iam = {"openshift.io/cloud-credential-operator/shop": "owned", "Name": "shop"}, world.client("iam")
    role, url = (
        "shop-openshift-ingress-operator-cloud-credentials",
        f"https://shop-oidc.s3.{world.region}.amazonaws.com",
    )

    def build() -> None:
        parts.role(world, role, tags)
        parts.bucket(world, "shop-oidc", tags, 2)
        iam.create_open_id_connect_provider(Url=url, ThumbprintList=["0" * 40], Tags=parts.pairs(tags))

    deleted_or_named(world, build, role, "shop-oidc")
    world.exits = {3}


@scenario
def ccoctl_serves_the_next_installation(world: World) -> None:
    """The cluster was installed again under the same name. ccoctl's role is listed, and not offered for `--adopt`."""
    minimal(world, "shop-b4n9q")
    installed(world)
    parts.role(world, "shop-ingress", {"openshift.io/cloud-credential-operator/shop": "owned"})
    world.must_name, world.must_not_name = ["shop-ingress"], ["--adopt"]


@scenario
def tags_that_are_proof(world: World) -> None:
    """Kubermatic, early Karpenter, the first ALB ingress controller and Cilium. Other tags are only mentioned."""
    net = parts.network(world, {}, zones=1)
    corporate = parts.security_group(world, net, "corporate", {})

    def furnish(name: str) -> None:
        parts.role(world, f"kubernetes-{name}", {f"owned-by.kubermatic.k8c.io/{name}": ""})
        parts.instances(world, net.private[0], corporate, {f"karpenter.sh/cluster/{name}": "owned"})
        ingress = {"kubernetes.io/cluster-name": name, "kubernetes.io/ingress-name": "web"}
        parts.security_group(world, net, f"alb-{name}", ingress)
        cilium = {"io.cilium/cluster-name": name, "io.cilium/cilium-managed": "true"}
        extras.interface(world, net.private[0], [corporate], cilium, "Cilium-CNI (i-0123456789abcdef0)")

    furnish("prod-2")
    doomed_minimal(world, "prod", net)
    with world.doomed():
        furnish("prod")
    parts.role(world, "KarpenterNodeRole-prod", {})
    world.must_name = ["KarpenterNodeRole-prod", parts.volume(world, {"example.com/cluster": "prod"})]
    world.must_name.append(parts.tag(world, net.private[0], {"kubernetes.io/cluster/prod": ""}))
    world.must_not_name = [parts.volume(world, {"env": "prod"})]


@scenario
def tags_that_are_suspect(world: World) -> None:
    """kubespray's and KubeOne's running nodes, and a role of ROSA's. None is changed, and the run is not clean."""
    net = parts.network(world, {}, zones=1)
    group, key = parts.security_group(world, net, "corporate", {}), "kubernetes.io/cluster/app"
    doomed_minimal(world, net=net)
    nodes = [{key: "member"}, {key: "shared", "Name": "app-cp-1"}]
    parts.role(world, "app-operator", {"rosa_cluster_name": "app"})
    blocked(world, "--adopt", "app-operator", *(parts.instances(world, net.private[0], group, it)[0] for it in nodes))


@scenario
def metadata_with_only_an_identifier(world: World) -> None:
    """A hand-made file has a region and one identifier, and no names. That names one cluster exactly."""
    cluster = installed(world)
    world.metadata = {"aws": {"region": world.region, "identifier": [cluster.tags]}}


@scenario
def metadata_with_a_wrong_cluster_id(world: World) -> None:
    """What has the infraID's tag is deleted. What has only the real id is suspected."""
    cluster, real = installed(world), {"openshiftClusterID": "the-real-id"}
    with world.doomed():
        parts.user(world, "shop-x7k2p-ingress", {**cluster.tags, **real})
        zone = parts.zone(world, "shop.example.com", {**cluster.tags, **real}, cluster.network.vpc)
        parts.record(world, zone, "etcd-0.shop.example.com", "10.0.128.10")
    parts.user(world, "registry", real)
    world.exits, world.must_name = {0, 3}, ["iam-user", "registry: its tags name the-real-id"]
    parts.user(world, "shop-x7k2p-machine-api-abcde", {})
    world.must_name.append("shop-x7k2p-machine-api-abcde")


@scenario
def metadata_with_a_wrong_region(world: World) -> None:
    """The cluster runs in another region than the file says. Its roles are kept, and that region is named."""
    with world.elsewhere(region="us-west-2"):
        cluster = installed(world)
        parts.role(world, "shop-x7k2p-worker-role", cluster.tags, "shop-x7k2p-worker-profile")
    world.spare(*all_ids(world))
    assert world.metadata
    world.metadata["aws"]["region"] = world.region
    blocked(world, "--region us-west-2")
    world.must_not_name = ["--only-here"]
