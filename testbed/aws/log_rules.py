"""CloudWatch Logs: the filters and the deletion protection that moto lacks."""

import json
from typing import Any

from . import census
from .cloud import Call, Refusal, rule
from .paging import paginate


@rule("logs:DescribeLogGroups")
def describe_log_groups(call: Call) -> Any:
    """moto knows only the prefix. A search by pattern answers with three fields."""
    prefix, pattern = call.params.get("logGroupNamePrefix", ""), call.params.get("logGroupNamePattern")
    named = call.params.get("logGroupIdentifiers")
    if sum(map(bool, (prefix, pattern, named))) > 1 or len(named or []) > 50:
        raise Refusal("InvalidParameterException", "These filters cannot be combined, or name too many groups")
    groups = [
        (name, {**group.to_describe_dict(), "deletionProtectionEnabled": census.is_protected(group)})
        for name, group in call.backend.groups.items()
        if name.startswith(prefix) and (pattern or "") in name and (not named or name in named)
    ]
    page, token = paginate(call, groups, call.params.get("limit", 50), call.params.get("nextToken"))
    if pattern:
        page = [{key: group[key] for key in ("arn", "creationTime", "logGroupName")} for group in page]
    return json.dumps({"logGroups": page, "nextToken": token})


@rule("logs:PutLogGroupDeletionProtection")
def protect(call: Call) -> Any:
    if not (group := call.backend.groups.get(call.params["logGroupIdentifier"])):
        raise Refusal("ResourceNotFoundException", "The specified log group does not exist.")
    group.deletion_protection = call.params["deletionProtectionEnabled"]
    return "{}"


@rule("logs:DeleteLogGroup")
def delete_log_group(call: Call) -> Any:
    if census.is_protected(call.backend.groups.get(call.params["logGroupName"])):
        raise Refusal("ValidationException", "Cannot delete log group with deletion protection enabled.")
    return call.proceed()
