"""CloudFormation. A stack's members are built by other means and enrolled; deleting it deletes them, or fails."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from moto.core.responses import ActionResult, EmptyResult

from . import census
from .cloud import RULES, Call, Refusal, rule

# What deleting a member asks of the caller, even if it is gone: from the delete handlers in the types' schemas, without
# the actions for what eksctl's members never have, such as a rule's role.
HANDLER_PERMISSIONS = {
    "AutoScaling::AutoScalingGroup": "autoscaling:DeleteAutoScalingGroup autoscaling:Describe*",
    "EC2::EIP": "ec2:ReleaseAddress ec2:DescribeAddresses",
    "EC2::LaunchTemplate": "ec2:DeleteLaunchTemplate ec2:DeleteTags ec2:DescribeLaunchTemplates",
    "EC2::SecurityGroup": "ec2:DeleteSecurityGroup ec2:DescribeSecurityGroups ec2:DescribeInstances",
    "EKS::AccessEntry": "eks:DeleteAccessEntry eks:DescribeAccessEntry",
    "EKS::Cluster": "eks:DeleteCluster eks:DescribeCluster",
    "EKS::Nodegroup": "eks:DeleteNodegroup eks:DescribeNodegroup",
    "Events::Rule": "events:DeleteRule events:DescribeRule events:ListTargetsByRule events:RemoveTargets",
    "IAM::ManagedPolicy": "iam:DeletePolicy iam:GetPolicy iam:ListPolicyVersions iam:ListEntitiesForPolicy",
    "IAM::Role": "iam:DeleteRole iam:GetRole iam:ListAttachedRolePolicies iam:ListRolePolicies",
    "SQS::Queue": "sqs:DeleteQueue sqs:GetQueueAttributes",
    "SQS::QueuePolicy": "sqs:SetQueueAttributes",
}


@dataclass
class Member:
    type: str  # without "AWS::"
    physical_id: str
    id: str  # as the census has it
    retained: bool = False
    refusal: str | None = None  # it is in no census, and can never be deleted
    status: str = "CREATE_COMPLETE"
    reason: str | None = None


def members(stack: Any) -> dict[str, Member]:
    """By logical id."""
    enrolled: dict[str, Member] = vars(stack).setdefault("members", {})
    return enrolled


def imports(stack: Any) -> list[str]:
    names: list[str] = vars(stack).setdefault("imports", [])
    return names


def _stack(call: Call) -> Any:
    return call.backend.describe_stacks(call.params["StackName"])[0]


def _importers(call: Call, export: str) -> list[str]:
    return [stack.name for stack in call.backend.stacks.values() if export in imports(stack)]


@rule("cloudformation:DescribeStacks")
def describe_stacks(call: Call) -> Any:
    """Only a stack that is asked for by name shows its protection."""
    reply = call.proceed()
    if not call.params.get("StackName"):
        reply.result["Stacks"] = [copy.copy(stack) for stack in reply.result["Stacks"]]
        for stack in reply.result["Stacks"]:
            stack.enable_termination_protection = None
    return reply


@rule("cloudformation:ListStackResources")
def list_members(call: Call) -> Any:
    stack = _stack(call)
    summaries = [
        {
            "LogicalResourceId": name,
            "PhysicalResourceId": member.physical_id,
            "ResourceType": f"AWS::{member.type}",
            "LastUpdatedTimestamp": stack.creation_time,
            "ResourceStatus": member.status,
            "ResourceStatusReason": member.reason,
        }
        for name, member in members(stack).items()
    ]
    return ActionResult({"StackResourceSummaries": summaries})


@rule("cloudformation:ListImports")
def list_imports(call: Call) -> Any:
    export = call.params["ExportName"]
    if not (importers := _importers(call, export)):
        raise Refusal("ValidationError", f"Export '{export}' is not imported by any stack.")
    return ActionResult({"Imports": importers})


@rule("cloudformation:UpdateTerminationProtection")
def protect(call: Call) -> Any:
    stack = _stack(call)
    stack.enable_termination_protection = call.params["EnableTerminationProtection"]
    return ActionResult({"StackId": stack.stack_id})


@rule("cloudformation:DeleteStack")
def delete_stack(call: Call) -> Any:
    stacks, wanted = call.backend.stacks, call.params["StackName"]
    stack = next((stack for stack in stacks.values() if wanted in (stack.name, stack.stack_id)), None)
    if not stack or stack.status == "DELETE_IN_PROGRESS":
        return EmptyResult()
    if stack.enable_termination_protection:
        message = f"Stack [{stack.name}] cannot be deleted while TerminationProtection is enabled"
        raise Refusal("ValidationError", message)
    if call.params.get("RetainResources") or call.params.get("DeletionMode") == "FORCE_DELETE_STACK":
        call.cloud.forced.append(stack.name)
    for export in stack.exports:
        if importers := _importers(call, export.name):
            reason = f"Delete canceled. Cannot delete export {export.name} as it is in use by {importers[0]}."
            stack.stack_status_reason = reason
            return EmptyResult()
    for member in members(stack).values():
        call.also_needs(*HANDLER_PERMISSIONS.get(member.type, "").split())
    stack.status = "DELETE_IN_PROGRESS"
    call.cloud.after("stack", lambda: _advance(call, stack), stack.name)
    return EmptyResult()


def _advance(call: Call, stack: Any) -> None:
    """One pass over the members. The stack fails once a pass neither removes one nor waits for one."""
    existing = {resource.id for resource in census.take([call.region]).values()}
    left, busy = {}, False
    for name, member in members(stack).items():
        if member.retained:
            member.status = "DELETE_SKIPPED"
        elif member.refusal:
            left[name], member.reason = member, member.refusal
        elif member.id not in existing:
            member.status, member.reason = "DELETE_COMPLETE", None
        else:
            left[name] = member
            try:
                _remove(call, member)
                busy = True
            except Exception as error:  # the errors of moto share no base
                member.reason = getattr(error, "message", None) or str(error)
    if busy:
        call.cloud.after("stack", lambda: _advance(call, stack))
    elif left:
        fail(stack, left)
    else:
        for export in stack.exports:
            del call.backend.exports[export.name]
        stack.status = "DELETE_COMPLETE"
        call.backend.deleted_stacks[stack.stack_id] = call.backend.stacks.pop(stack.stack_id)


def fail(stack: Any, left: dict[str, Member]) -> None:
    stack.status = "DELETE_FAILED"
    stack.stack_status_reason = f"The following resource(s) failed to delete: [{', '.join(left)}]."
    for member in left.values():
        member.status = "DELETE_FAILED"


def _remove(call: Call, member: Member) -> None:
    """Goes through the rules, as CloudFormation goes through each service's API."""
    ec2, id_ = call.ec2, member.id

    def backend(service: str) -> Any:
        return census.backend(service, call.region)

    def send(name: str, params: dict[str, Any], proceed: Callable[[], Any] = lambda: None) -> None:
        service, action = name.split(":")
        RULES[name](Call(call.cloud, service, action, call.region, params, proceed))

    match member.type:
        case "EC2::VPC":
            send("ec2:DeleteVpc", {"VpcId": id_}, lambda: ec2.delete_vpc(id_))
        case "EC2::Subnet":
            send("ec2:DeleteSubnet", {"SubnetId": id_}, lambda: ec2.delete_subnet(id_))
        case "EC2::SecurityGroup":
            send("ec2:DeleteSecurityGroup", {"GroupId": id_}, lambda: ec2.delete_security_group(group_id=id_))
        case "EC2::RouteTable":
            ec2.route_tables.pop(id_)
        case "EC2::NatGateway":
            send("ec2:DeleteNatGateway", {"NatGatewayId": id_})
        case "EC2::EIP":
            send("ec2:ReleaseAddress", {"AllocationId": id_}, lambda: ec2.release_address(allocation_id=id_))
        case "EC2::InternetGateway":
            gateway = {"VpcId": ec2.internet_gateways[id_].vpc_id}
            send("ec2:DetachInternetGateway", gateway, lambda: ec2.internet_gateways.pop(id_))
        case "EC2::Volume":
            ec2.delete_volume(id_)
        case "EC2::LaunchTemplate":
            ec2.delete_launch_template(None, id_)
        case "EKS::Cluster":
            send("eks:DeleteCluster", {"name": id_})
        case "EKS::Nodegroup":
            send("eks:DeleteNodegroup", dict(zip(("clusterName", "nodegroupName"), id_.split("/"), strict=True)))
        case "IAM::Role":
            role = backend("iam").get_role(id_)
            role.policies, role.managed_policies = {}, {}
            backend("iam").delete_role(id_)
        case "IAM::ManagedPolicy":
            backend("iam").managed_policies.pop(member.physical_id)
        case "SNS::Topic":
            backend("sns").delete_topic(member.physical_id)
        case "DynamoDB::Table":
            backend("dynamodb").delete_table(id_)
        case _:
            raise Refusal("InternalFailure", f"the test bed cannot delete an {member.type} for a stack")
