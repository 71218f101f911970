"""What `decom policy aws` prints. That it covers every call is checked wherever a scenario runs."""

import json

from harness import allows

from aws.access import iam_reference
from aws.stack_rules import HANDLER_PERMISSIONS

MANAGED_POLICY_SIZE = 6144  # characters, without white space
DATA_AND_SECRETS = [
    *("s3:GetObject", "secretsmanager:GetSecretValue", "ssm:GetParameter", "logs:GetLogEvents", "sqs:ReceiveMessage"),
    *("kms:Decrypt", "ec2:DescribeVpnConnections", "eks:DescribeAddon"),
]


def actions(policy):
    return [action for statement in policy["Statement"] for action in statement["Action"]]


def test_it_fits_a_managed_policy_with_room_to_grow(aws_policy):
    assert len(json.dumps(aws_policy, separators=(",", ":"))) <= MANAGED_POLICY_SIZE - 500


def test_its_patterns_cover_no_write_and_no_data(aws_policy):
    patterns = [action for action in actions(aws_policy) if "*" in action]
    assert all(pattern.split(":")[1].startswith(("Describe", "List")) for pattern in patterns)
    assert [action for action in DATA_AND_SECRETS if allows(aws_policy, action)] == []


def test_iam_knows_every_action(aws_policy):
    named = [action.lower().split(":") for action in actions(aws_policy) if "*" not in action]
    assert [name for service, name in named if name not in iam_reference()[service]["Actions"]] == []


def test_it_covers_what_cloudformation_reads_to_delete_eksctls_stacks(aws_policy):
    needed = " ".join(HANDLER_PERMISSIONS.values()).split()
    assert [action for action in needed if not allows(aws_policy, action)] == []
