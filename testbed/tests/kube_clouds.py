"""The AWS accounts behind the `kube` scenarios that have a cloud side."""

from aws import clusters, extras, parts
from aws.world import scenario


def operator_cluster(world):
    """CAPA's cluster edge2, with a pool, in a network that aws-vpc-operator has made and marked only `shared`."""
    tags = {"github.com/giantswarm/aws-vpc-operator/role": "private"}
    net = parts.network(world, tags, zones=2, public=False)
    for subnet in net.private:
        parts.tag(world, subnet, {"kubernetes.io/cluster/edge2": "shared"})
    cluster = clusters.capa(world, "edge2", net)
    template = extras.launch_template(
        world, "edge2-pool0", parts.security_group(world, net, "pool", cluster.tags), cluster.tags
    )
    extras.scaling_group(
        world, "edge2-pool0", net.private[0], cluster.tags, 1, LaunchTemplate={"LaunchTemplateId": template}
    )
    world.environment = {"CAPA_VPC": net.vpc, "CAPA_SUBNETS": " ".join(net.private)}
    return net


@scenario
def capa_goes(world):
    clusters.capa(world, "edge21")
    with world.doomed():
        operator_cluster(world)


@scenario
def capa_stays(world):
    operator_cluster(world)
