"""Auto Scaling groups, which replace what is deleted until they are suspended, and launch configurations."""

from contextlib import suppress
from typing import Any

from moto.autoscaling.models import AutoScalingBackend, FakeAutoScalingGroup
from moto.core.exceptions import ServiceException
from moto.core.responses import EmptyResult

from .cloud import Call, Cloud, Refusal, rule

FakeAutoScalingGroup.deletion_protection = "none"  # type: ignore[attr-defined]


def govern_replacement(cloud: Cloud) -> None:
    """moto replaces members at once, and takes no notice of suspended processes."""
    replace = AutoScalingBackend.notify_terminate_instances
    launch, resize = FakeAutoScalingGroup.replace_autoscaling_group_instances, FakeAutoScalingGroup.set_desired_capacity

    def replace_later(groups: Any, ids: list[str]) -> None:
        def attempt() -> None:
            with suppress(ServiceException):  # its launch template or subnet may be gone by now
                replace(groups, ids)

        cloud.after("replacement", attempt)

    def launch_unless_suspended(group: Any, count: int, tags: dict[str, str]) -> None:
        if "Launch" not in group._suspended_processes:
            launch(group, count, tags)

    def resize_unless_suspended(group: Any, size: int | None) -> None:
        if "Terminate" in group._suspended_processes and size is not None and size < len(group.instance_states):
            group.desired_capacity = size
        else:
            resize(group, size)

    AutoScalingBackend.notify_terminate_instances = replace_later  # type: ignore[method-assign, assignment]
    FakeAutoScalingGroup.replace_autoscaling_group_instances = launch_unless_suspended  # type: ignore[method-assign, assignment]
    FakeAutoScalingGroup.set_desired_capacity = resize_unless_suspended  # type: ignore[method-assign, assignment]


def _group(call: Call) -> Any:
    name = call.params["AutoScalingGroupName"]
    if name not in call.backend.autoscaling_groups:
        raise Refusal("ValidationError", f"AutoScalingGroup name not found - AutoScalingGroup '{name}' not found")
    return call.backend.autoscaling_groups[name]


@rule("autoscaling:SuspendProcesses", "autoscaling:ResumeProcesses", "autoscaling:SetDesiredCapacity")
def require_group(call: Call) -> Any:
    _group(call)
    return call.proceed()


@rule("autoscaling:CreateAutoScalingGroup", "autoscaling:UpdateAutoScalingGroup")
def configure_group(call: Call) -> Any:
    if call.action.startswith("Update"):
        _group(call)
    reply = call.proceed()
    if "DeletionProtection" in call.params:
        _group(call).deletion_protection = call.params["DeletionProtection"]
    return reply


@rule("autoscaling:DetachInstances")
def detach_instances(call: Call) -> Any:
    group, ids = _group(call), call.params.get("InstanceIds", [])
    if len(ids) > 20:
        raise Refusal("ValidationError", "At most 20 instances can be detached at once")
    for id_ in set(ids) - {member.instance.id for member in group.instance_states}:
        raise Refusal("ValidationError", f"The instance {id_} is not part of Auto Scaling group {group.name}.")
    if call.params["ShouldDecrementDesiredCapacity"] and group.desired_capacity - len(ids) < group.min_size:
        message = f"Detaching without replacement will violate the group's min size constraint ({group.min_size})."
        raise Refusal("ValidationError", message)
    return call.proceed()


@rule("autoscaling:DeleteAutoScalingGroup")
def delete_group(call: Call) -> Any:
    group, groups, forced = _group(call), call.backend.autoscaling_groups, call.params.get("ForceDelete")
    if group.deletion_protection == "prevent-all-deletion" or (forced and group.deletion_protection != "none"):
        message = f"The group {group.name} has deletion protection enabled ({group.deletion_protection})."
        raise Refusal("ValidationError", message)
    if not (group.instance_states or hasattr(group, "status")):
        return call.proceed()
    if not forced:
        raise Refusal("ResourceInUse", "You cannot delete an AutoScalingGroup while it has instances")
    for member in group.instance_states:
        member.instance.terminate()
    group.instance_states, group.status = [], "Delete in progress"
    group.min_size = group.max_size = group.desired_capacity = 0
    call.cloud.after("instance", lambda: groups.pop(group.name, None), group.name)
    return EmptyResult()


@rule("autoscaling:DeleteLaunchConfiguration")
def delete_launch_configuration(call: Call) -> Any:
    name = call.params["LaunchConfigurationName"]
    if name not in call.backend.launch_configurations:
        raise Refusal("ValidationError", f"Launch configuration name not found - {name}")
    for group in call.backend.autoscaling_groups.values():
        if group.launch_config and group.launch_config.name == name:
            message = f"Cannot delete launch configuration {name} because it is attached to {group.name}"
            raise Refusal("ResourceInUse", message)
    return call.proceed()
