"""What changes in a management cluster, or in its cloud, while decom waits for an answer or is at work."""

import os
import signal
import subprocess
import time

import pytest
from kube_steps import run_steps
from test_kube_scenarios import EDGE2, KUBE
from test_terminal import converse

from kube import kinds as k

EDGE2_OBJECT = "/apis/{}cluster.x-k8s.io/{}/namespaces/org-acme/{}/edge2"


def destroy_is_refused(account, api, change):
    status, screen = converse(account, {"Type yes": "yes"}, command=["destroy", *EDGE2.split()], while_asked=change)
    assert status == 3 and "nothing was changed" in screen, screen
    assert "deletionTimestamp" not in api.call("GET", EDGE2_OBJECT.format("", "v1beta1", "clusters"))["metadata"]


def member_kept(account, api):
    group = api.call("GET", "/apis/infrastructure.cluster.x-k8s.io")
    path = EDGE2_OBJECT.format("infrastructure.", group["preferredVersion"]["version"], "awsclusters")
    destroy_is_refused(account, api, lambda: api.call("PATCH", path, {"metadata": {"labels": {"decom/keep": "true"}}}))


def member_of_a_new_kind(account, api):
    meta = {"name": "edge2", "labels": {"cluster.x-k8s.io/cluster-name": "edge2"}}
    body = {"apiVersion": k.CAPA, "kind": k.AWS_TEMPLATE.name, "metadata": meta}
    destroy_is_refused(account, api, lambda: api.call("POST", k.AWS_TEMPLATE.path("org-acme"), body))


def subnet_kept(account, api):
    ec2, subnets = account.client("ec2"), os.environ["CAPA_SUBNETS"].split()
    tags = [{"Key": "decom/keep", "Value": "true"}]
    destroy_is_refused(account, api, lambda: ec2.create_tags(Resources=subnets, Tags=tags))


def doomed_namespace(api):
    names = [it["metadata"]["name"] for it in api.call("GET", "/api/v1/namespaces")["items"]]
    [home] = [name for name in names if name.startswith("cluster-fleet-default-c-c88j8-")]
    return home


def namespace_filled(account, api):
    home = doomed_namespace(api)
    path = f"/api/v1/namespaces/{home}/configmaps"

    def fill():
        api.call("POST", path, {"metadata": {"name": "runbook"}})

    status, screen = converse(account, {"Type yes": "yes"}, command=["sweep", *KUBE.split()], while_asked=fill)
    assert status == 3 and "runbook" in screen, screen
    assert "deletionTimestamp" not in api.call("GET", f"/api/v1/namespaces/{home}")["metadata"]


def namespace_filled_during_the_run(account, api):
    """decom is stopped once it has shown what it found, for longer than it trusts a reading."""
    home = doomed_namespace(api)
    process = account.start("cleanup", "--yes", "-v", "--min", "300ms", "--max", "300ms", stderr=subprocess.STDOUT)
    next(line for line in process.stdout if "c-c88j8" in line)
    process.send_signal(signal.SIGSTOP)
    api.call("POST", f"/api/v1/namespaces/{home}/configmaps", {"metadata": {"name": "runbook"}})
    time.sleep(10)
    process.send_signal(signal.SIGCONT)
    screen = process.stdout.read()
    assert process.wait() == 3 and "runbook" in screen, screen
    assert "deletionTimestamp" not in api.call("GET", f"/api/v1/namespaces/{home}")["metadata"]


@pytest.mark.parametrize(
    ("steps", "scenario", "cloud"),
    [
        (member_kept, "both-sides", "capa-stays"),
        (member_of_a_new_kind, "both-sides", "capa-stays"),
        (subnet_kept, "both-sides", "capa-goes"),
        (namespace_filled, "fleet-orphans", "empty"),
        (namespace_filled_during_the_run, "fleet-orphans --size 40", "empty"),
    ],
)
def test_a_change_is_seen_before_the_deletion(decom, steps, scenario, cloud):
    run = run_steps(decom, steps, scenario, cloud)
    assert {call["iam"] for call in run.writes} <= {"ec2:CreateTags"}
