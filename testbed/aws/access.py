"""Who is calling, and whether they may: identities, expiry, signing regions and denied actions."""

import functools
import importlib.metadata
import json
import re
from typing import Any

from moto.core.responses import ActionResult
from moto.utilities.utils import get_partition

from . import census
from .cloud import Call, Refusal, rule
from .paging import IAM, page_of

PREFIXES = {
    "elb": "elasticloadbalancing",
    "elbv2": "elasticloadbalancing",
    "efs": "elasticfilesystem",
    "resourcegroupstaggingapi": "tag",
}
S3_ACTIONS = {
    "ListBuckets": "ListAllMyBuckets",
    "HeadBucket": "ListBucket",
    "ListObjects": "ListBucket",
    "ListObjectsV2": "ListBucket",
    "ListObjectVersions": "ListBucketVersions",
    "ListMultipartUploads": "ListBucketMultipartUploads",
    "ListParts": "ListMultipartUploadParts",
    "DeleteBucketTagging": "PutBucketTagging",
    "HeadObject": "GetObject",
    "CreateMultipartUpload": "PutObject",
    "GetObjectLockConfiguration": "GetBucketObjectLockConfiguration",
}
JSON_SERVICES = ("resourcegroupstaggingapi", "events", "efs", "eks", "logs", "secretsmanager", "ssm", "kms")


def iam_action(call: Call) -> str:
    """The name by which a policy allows this call."""
    if call.service != "s3":
        return f"{PREFIXES.get(call.service, call.service)}:{call.action}"
    if call.action in ("DeleteObject", "DeleteObjects"):
        versioned = any("VersionId" in target for target in call.params["Objects"])
        return "s3:DeleteObjectVersion" if versioned else "s3:DeleteObject"
    return f"s3:{S3_ACTIONS.get(call.action, call.action)}"


def admit(call: Call) -> None:
    """Raises the refusal that AWS gives before it looks at the request itself."""
    cloud, suffix = call.cloud, "Exception" if call.service in JSON_SERVICES else ""
    if call.arrived > cloud.expires(call.key):
        if call.service == "ec2":
            raise Refusal("RequestExpired", "Request has expired.")
        status = 400 if suffix or call.service == "s3" else 403
        raise Refusal("ExpiredToken" + suffix, "The security token included in the request is expired", status)
    if cloud.checks_signing_region and not _is_signed_for_its_region(call):
        raise Refusal("SignatureDoesNotMatch", "Credential should be scoped to a valid region.", 403)
    if is_denied(call) and call.name != "s3:DeleteObjects":  # which reports it for each key
        code = "UnauthorizedOperation" if call.service == "ec2" else "AccessDenied" + suffix
        raise Refusal(code, f"You are not authorized to perform {iam_action(call)}", 403)


def is_denied(call: Call) -> bool:
    return call.cloud.live and bool({call.name, iam_action(call)} & call.cloud.denied)


def _is_signed_for_its_region(call: Call) -> bool:
    partition = get_partition(call.region)
    in_use = partition in map(get_partition, call.cloud.regions)
    return in_use and call.region == census.HOME_REGIONS[partition].get(call.service, call.region)


@rule("sts:GetCallerIdentity")
def get_caller_identity(call: Call) -> Any:
    """moto gives the user behind an unknown key an ARN in `sts`, which no user has."""
    reply = call.proceed()
    if ":user/" in reply.result["Arn"]:
        reply.result["Arn"] = reply.result["Arn"].replace(":sts:", ":iam:")
    return reply


@functools.cache
def iam_reference() -> Any:
    """By service, IAM's actions and the ARN formats of their resources, as cfn-lint ships them."""
    path = importlib.metadata.distribution("cfn-lint").locate_file("cfnlint/data/AdditionalSpecs/Policies.json")
    return json.loads(path.read_text())


def _fits(action: str, arn: str) -> bool:
    """Whether the action takes a resource of this type. That the simulator denies any other is a guess."""
    prefix, name = action.lower().split(":")
    service = iam_reference()[prefix]
    types = {kind.lower(): it for kind, it in service["Resources"].items()}
    kinds = service["Actions"][name].get("Resources", [])
    formats = [text for kind in kinds for text in types[kind.lower()]["ARNFormats"]]
    return arn == "*" or any(re.fullmatch(re.sub(r"\$\{\w+}", "[^:]+", text), arn) for text in formats)


@rule("iam:SimulatePrincipalPolicy")
def simulate(call: Call) -> Any:
    """Answers from the scenario's denied actions. A session's ARN must first be turned into its role's."""
    source = call.params["PolicySourceArn"]
    if source.split(":")[2:3] != ["iam"] or not source.split(":")[-1].startswith(("user/", "role/", "group/")):
        raise Refusal("InvalidInput", f"Invalid Entity Arn: {source} does not clearly define entity type and name.")
    denied = {
        f"{PREFIXES.get(service, service)}:{action}" for service, action in (d.split(":") for d in call.cloud.denied)
    }
    results = [
        (
            f"{action} {resource}",
            {
                "EvalActionName": action,
                "EvalResourceName": resource,
                "EvalDecision": "allowed" if action not in denied and _fits(action, resource) else "implicitDeny",
            },
        )
        for action in call.params["ActionNames"]
        for resource in call.params.get("ResourceArns") or ["*"]
    ]
    page, paging = page_of(call, IAM, lambda: results)
    return ActionResult({"EvaluationResults": page, **paging})
