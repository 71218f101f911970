"""What a teardown that saves calls could miss."""

from .. import census
from ..cloud import Call
from ..clusters import owned
from ..world import World, scenario
from .stage import NETWORK_KINDS, stage


@scenario
def kept_meanwhile(world: World) -> None:
    """A subnet gets the keep tag while its node is shutting down, long after the first listing."""
    ours, _ = stage(world)
    ec2 = census.backend("ec2", world.region)

    def keep(call: Call) -> None:
        if call.name == "ec2:TerminateInstances":
            ec2.create_tags([ours.subnet], {"decom/keep": "true"})

    world.cloud.watchers.append(keep)
    world.cloud.time_scale = max(world.cloud.time_scale, 0.25)  # time for another listing, even on a busy machine
    stays = NETWORK_KINDS | {"security-group"}
    world.may_remain = {resource.id for resource in world.doomed_so_far() if resource.kind in stays}
    world.must_hold["the subnet is there"] = lambda: any(subnet.id == ours.subnet for subnet in census.subnets(ec2))
    world.exits, world.must_name = {0, 3}, [ours.subnet]


@scenario
def named_after_neighbours(world: World) -> None:
    """Among many other clusters' queues are two of ours with their names. The tag index gives one to a third."""
    ours, _ = stage(world)
    sqs = world.client("sqs")
    for index in range(12):
        sqs.create_queue(QueueName=f"team{index}-events", tags=owned(f"team{index}"))
    with world.doomed():
        sqs.create_queue(QueueName="team3-jobs", tags=ours.tags)
        sqs.create_queue(QueueName="team4-jobs", tags=ours.tags)
    queue = census.backend("sqs", world.region).queues["team4-jobs"]

    def mislead(call: Call) -> None:
        queue.tags = owned("team5") if call.action == "GetResources" else dict(ours.tags)

    world.cloud.watchers.append(mislead)
