"""What the scenarios that are modelled on public bug reports share."""

from collections.abc import Callable

from .. import census, eks, parts
from ..clusters import DOMAIN, Cluster, owned
from ..parts import Network, Tags
from ..world import World

CONTROLLER = "elbv2.k8s.aws/cluster"


def minimal(world: World, name: str = "app", tags: Tags | None = None, net: Network | None = None) -> Cluster:
    """One node and its security group, in a network of its own unless one is given."""
    tags = tags or owned(name)
    net = net or parts.network(world, tags, zones=1)
    group = parts.security_group(world, net, f"{name}-node", tags)
    return Cluster(name, tags, net, group, parts.instances(world, net.private[0], group, tags), [])


def doomed_minimal(world: World, name: str = "app", net: Network | None = None) -> Cluster:
    world.cluster = name
    with world.doomed():
        return minimal(world, name, net=net)


def installed(world: World, net: Network | None = None) -> Cluster:
    """A minimal cluster that is named by its metadata.json."""
    cluster = doomed_minimal(world, "shop-x7k2p", net)
    aws = {"region": world.region, "identifier": [cluster.tags], "clusterDomain": f"shop.{DOMAIN}"}
    world.metadata = {"clusterName": "shop", "clusterID": "1", "infraID": cluster.name, "aws": aws}
    return cluster


def all_ids(world: World) -> set[str]:
    return {resource.id for resource in world.census().values()}


def deleted_or_named(world: World, build: Callable[[], object], *names: str) -> None:
    """What `build` makes may be deleted or kept, but the output must speak of it."""
    before = all_ids(world)
    with world.doomed():
        build()
    world.may_remain |= all_ids(world) - before
    world.must_name += names


def corporate(world: World) -> Network:
    """The user's own network, and the roles that all its clusters use."""
    for role in ("eks-service", "eks-node"):
        parts.role(world, role, {})
    return parts.network(world, {}, zones=1)


def web_identity_trust(*providers: str) -> dict[str, object]:
    statements = [
        {
            "Effect": "Allow",
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Principal": {"Federated": f"arn:aws:iam::{census.ACCOUNT}:oidc-provider/{provider}"},
        }
        for provider in providers
    ]
    return {"Version": "2012-10-17", "Statement": statements}


def doomed_eksctl(world: World) -> eks.Eks:
    world.cluster = "shop"
    with world.doomed():
        return eks.eksctl(world, "shop")
