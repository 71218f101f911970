"""The refusals of rancher/webhook that a teardown meets, as admission policies of the API server itself."""

from . import kinds as k
from .api import Json, wait_until
from .world import KEPT, Made, World

SYSTEM_PROJECT = "authz.management.cattle.io/system-project"
IS_ADMIN = "authorizer.group('*').resource('*').check('*').allowed()"
MANAGES_USERS = "authorizer.group('management.cattle.io').resource('users').check('manage-users').allowed()"


def install(world: World, system_project: Made) -> None:
    """Every binding and user is taken to have an owner's permissions. Returns once the rules are in force."""
    escalation = "user is attempting to grant RBAC permissions not currently held"
    _require(world, "bindings", [k.CLUSTER_BINDING, k.PROJECT_BINDING], ["UPDATE"], IS_ADMIN, escalation)
    outranked = "request is attempting to modify user with more permissions than requester"
    _require(world, "users", [k.USER], ["UPDATE", "DELETE"], MANAGES_USERS, outranked)
    ordinary = f"oldObject.metadata.?labels[?'{SYSTEM_PROJECT}'].orValue('') != 'true'"
    _require(world, "projects", [k.PROJECT], ["DELETE"], ordinary, "System Project cannot be deleted")

    system_project.created.result()
    path = f"{k.PROJECT.path(system_project.namespace)}/{system_project.name}"
    wait_until("the admission policies", lambda: world.api.send("DELETE", path, {"dryRun": ["All"]})[0] == 422)


def _require(world: World, name: str, kinds: list[k.Kind], operations: list[str], test: str, message: str) -> None:
    rule: Json = {"apiGroups": ["management.cattle.io"], "apiVersions": ["*"], "operations": operations}
    rule["resources"] = [kind.plural for kind in kinds]
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": test, "message": message}]}
    world.add(KEPT, k.POLICY, name, spec=spec).created.result()
    world.add(KEPT, k.POLICY_BINDING, name, spec={"policyName": name, "validationActions": ["Deny"]}).created.result()
