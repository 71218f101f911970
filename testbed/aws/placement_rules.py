"""Placement groups, which moto lacks."""

from typing import Any

from moto.core.responses import ActionResult, EmptyResult
from moto.ec2.utils import EC2_PREFIX_TO_RESOURCE, EC2_RESOURCE_TO_PREFIX

from . import census
from .cloud import Call, Refusal, rule
from .listing import matches

EC2_RESOURCE_TO_PREFIX["placement-group"], EC2_PREFIX_TO_RESOURCE["pg"] = "pg", "placement-group"  # for CreateTags


def _find(call: Call, field: str, value: str) -> Any:
    for group in census.placement_groups(call.ec2).values():
        if group[field] == value:
            return group
    raise Refusal("InvalidPlacementGroup.Unknown", f"The placement group '{value}' is unknown.")


@rule("ec2:CreatePlacementGroup")
def create(call: Call) -> Any:
    name, id_ = call.params["GroupName"], f"pg-{call.cloud.dice.getrandbits(68):017x}"
    group = census.placement_groups(call.ec2)[name] = {
        "GroupName": name,
        "GroupId": id_,
        "GroupArn": f"arn:{call.ec2.partition}:ec2:{call.region}:{call.account}:placement-group/{name}",
        "State": "available",
        "Strategy": call.params.get("Strategy"),
    }
    for specification in call.params.get("TagSpecifications", []):
        call.ec2.create_tags([id_], census.tag_map(specification["Tags"]))
    return ActionResult({"PlacementGroup": group})


@rule("ec2:DescribePlacementGroups")
def describe(call: Call) -> Any:
    named = [
        _find(call, field, value) for field in ("GroupName", "GroupId") for value in call.params.get(field + "s", [])
    ]
    fields, found = {"group-name": "GroupName", "group-arn": "GroupArn", "state": "State", "strategy": "Strategy"}, []
    for group in named or census.placement_groups(call.ec2).values():
        tags = call.ec2.tags.get(group["GroupId"], {})
        if all(
            group[fields[f["Name"]]] in f["Values"] if f["Name"] in fields else matches(f, group["GroupId"], tags)
            for f in call.params.get("Filters", [])
        ):
            found.append({**group, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]})
    return ActionResult({"PlacementGroups": found})


@rule("ec2:DeletePlacementGroup")
def delete(call: Call) -> Any:
    name = _find(call, "GroupName", call.params["GroupName"])["GroupName"]
    for reservation in call.ec2.reservations.values():
        if any(i.state != "terminated" and i.placement.group_name == name for i in reservation.instances):
            raise Refusal("InvalidPlacementGroup.InUse", f"The placement group '{name}' is in use.")
    del census.placement_groups(call.ec2)[name]
    return EmptyResult()
