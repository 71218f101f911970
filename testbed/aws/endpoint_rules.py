"""VPC endpoints, and the endpoint services that they connect to. Failures come back in a 200 reply, one for each id."""

from functools import partial
from typing import Any

from moto.core.responses import ActionResult

from . import census
from .cloud import Call, Refusal, rule
from .interfaces import manage
from .paging import paginate

OPEN = ("available", "pendingAcceptance")


def _failure(id_: str, code: str, message: str) -> dict[str, Any]:
    return {"ResourceId": id_, "Error": {"Code": code, "Message": message}}


@rule("ec2:CreateVpcEndpoint")
def create_endpoint(call: Call) -> Any:
    call.params.setdefault("VpcEndpointType", "Gateway")
    reply = call.proceed()
    endpoint = reply.result["VpcEndpoint"]
    for id_ in endpoint.network_interface_ids or []:
        manage(call.ec2.enis[id_], f"VPC Endpoint Interface {endpoint.id}", "amazon-aws", "vpc_endpoint")
        groups = call.params.get("SecurityGroupIds", [])
        call.ec2.enis[id_]._group_set = [call.ec2.get_security_group_from_id(g) for g in groups]
    return reply


@rule("ec2:DeleteVpcEndpoints")
def delete_endpoints(call: Call) -> Any:
    ec2, failures = call.ec2, []

    def finish(endpoint: Any) -> None:
        for id_ in endpoint.network_interface_ids:
            ec2.enis.pop(id_, None)
        for table in ec2.route_tables.values():
            table._routes = {key: route for key, route in table._routes.items() if route.gateway is not endpoint}
        endpoint.network_interface_ids, endpoint.security_group_ids, endpoint.route_table_ids = [], [], []
        endpoint.state = "deleted"

    for id_ in call.params["VpcEndpointIds"]:
        endpoint = ec2.vpc_end_points.get(id_)
        if not endpoint or endpoint.state == "deleted":
            failures.append(_failure(id_, "InvalidVpcEndpoint.NotFound", f"'{id_}' does not exist"))
        elif getattr(endpoint, "requester_managed", False):
            message = "Operation is not allowed for requester-managed VPC endpoints for the service "
            failures.append(_failure(id_, "InvalidParameter", message + endpoint.service_name))
        elif not endpoint.network_interface_ids:
            finish(endpoint)
        elif endpoint.state != "deleting":
            endpoint.state = "deleting"
            call.cloud.after("endpoint", partial(finish, endpoint), id_)
    return ActionResult({"Unsuccessful": failures})


def _consumers(call: Call, service: Any) -> dict[str, Any]:
    return {
        endpoint.id: endpoint
        for ec2 in census.backends_in_use("ec2", call.region)
        for endpoint in ec2.vpc_end_points.values()
        if endpoint.service_name == service.service_name and endpoint.state != "deleted"
    }


@rule("ec2:DescribeVpcEndpointConnections")
def describe_connections(call: Call) -> Any:
    fields = {
        "service-id": "ServiceId",
        "vpc-endpoint-id": "VpcEndpointId",
        "vpc-endpoint-owner": "VpcEndpointOwner",
        "vpc-endpoint-state": "VpcEndpointState",
    }
    found = [
        {
            "ServiceId": service.id,
            "VpcEndpointId": endpoint.id,
            "VpcEndpointOwner": endpoint.owner_id,
            "VpcEndpointState": endpoint.state,
            "CreationTimestamp": endpoint.creation_timestamp,
            "NetworkLoadBalancerArns": service.network_load_balancer_arns,
        }
        for service in call.ec2.configurations.values()
        for endpoint in _consumers(call, service).values()
    ]
    for wanted in call.params.get("Filters", []):
        if wanted["Name"] not in fields:
            raise Refusal("InvalidFilter", f"The filter {wanted['Name']} is invalid")
        found = [connection for connection in found if connection[fields[wanted["Name"]]] in wanted["Values"]]
    keyed = [(connection["VpcEndpointId"], connection) for connection in found]
    page, token = paginate(call, keyed, call.params.get("MaxResults"), call.params.get("NextToken"))
    return ActionResult({"VpcEndpointConnections": page, "NextToken": token})


@rule("ec2:RejectVpcEndpointConnections")
def reject_connections(call: Call) -> Any:
    service = call.ec2.configurations.get(call.params["ServiceId"])
    if not service:
        raise Refusal("InvalidVpcEndpointServiceId.NotFound", f"'{call.params['ServiceId']}' does not exist")
    consumers, failures = _consumers(call, service), []
    for id_ in call.params["VpcEndpointIds"]:
        if id_ not in consumers:
            failures.append(_failure(id_, "InvalidVpcEndpoint.NotFound", f"'{id_}' does not exist"))
        elif consumers[id_].state in OPEN:
            consumers[id_].state = "rejected"
    return ActionResult({"Unsuccessful": failures})


@rule("ec2:DeleteVpcEndpointServiceConfigurations")
def delete_services(call: Call) -> Any:
    services, failures = call.ec2.configurations, []
    for id_ in call.params["ServiceIds"]:
        if id_ not in services:
            failures.append(_failure(id_, "InvalidVpcEndpointService.NotFound", f"'{id_}' does not exist"))
        elif any(endpoint.state in OPEN for endpoint in _consumers(call, services[id_]).values()):
            message = "Service has existing active VPC Endpoint connections"
            failures.append(_failure(id_, "ExistingVpcEndpointConnections", message))
        else:
            del services[id_]
    return ActionResult({"Unsuccessful": failures})
