"""What changes in a management cluster, or in its cloud, while decom waits for an answer."""

import base64
import json
import os
import ssl
import sys
from http.client import HTTPSConnection
from pathlib import Path

import pytest
from harness import TESTBED, run_aws
from inside import Account
from test_kube_scenarios import CLOUDS, EDGE2, KUBE
from test_terminal import converse

from kube.api import Api

EDGE2_OBJECT = "/apis/{}cluster.x-k8s.io/{}/namespaces/org-acme/{}/edge2"


def connect():
    config = json.loads(Path(os.environ["KUBECONFIG"]).read_text())
    cluster = config["clusters"][0]["cluster"]
    context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    host = cluster["server"].removeprefix("https://")
    return Api(lambda: HTTPSConnection(host, context=context), config["users"][0]["user"]["token"])


def destroy_is_refused(account, api, change):
    status, screen = converse(account, {"Type yes": "yes"}, command=["destroy", *EDGE2.split()], while_asked=change)
    assert status == 3 and "nothing was changed" in screen, screen
    assert "deletionTimestamp" not in api.call("GET", EDGE2_OBJECT.format("", "v1beta1", "clusters"))["metadata"]


def member_kept(account, api):
    group = api.call("GET", "/apis/infrastructure.cluster.x-k8s.io")
    path = EDGE2_OBJECT.format("infrastructure.", group["preferredVersion"]["version"], "awsclusters")
    destroy_is_refused(account, api, lambda: api.call("PATCH", path, {"metadata": {"labels": {"decom/keep": "true"}}}))


def subnet_kept(account, api):
    ec2, subnets = account.client("ec2"), os.environ["CAPA_SUBNETS"].split()
    tags = [{"Key": "decom/keep", "Value": "true"}]
    destroy_is_refused(account, api, lambda: ec2.create_tags(Resources=subnets, Tags=tags))


def namespace_filled(account, api):
    names = [it["metadata"]["name"] for it in api.call("GET", "/api/v1/namespaces")["items"]]
    [home] = [name for name in names if name.startswith("cluster-fleet-default-c-c88j8-")]
    path = f"/api/v1/namespaces/{home}/configmaps"

    def fill():
        api.call("POST", path, {"metadata": {"name": "runbook"}})

    status, screen = converse(account, {"Type yes": "yes"}, command=["sweep", *KUBE.split()], while_asked=fill)
    assert status == 3 and "runbook" in screen, screen
    assert "deletionTimestamp" not in api.call("GET", f"/api/v1/namespaces/{home}")["metadata"]


@pytest.mark.parametrize(
    ("steps", "scenario", "cloud"),
    [
        (member_kept, "both-sides", "capa-stays"),
        (subnet_kept, "both-sides", "capa-goes"),
        (namespace_filled, "fleet-orphans", "empty"),
    ],
)
def test_the_answer_is_followed_by_a_fresh_look(decom, steps, scenario, cloud):
    inner = ["env", f"PYTHONPATH={TESTBED}", sys.executable, __file__, steps.__name__, decom]
    run = run_aws(cloud, [sys.executable, "-m", "kube", scenario, "--", *inner], extra_scenarios=CLOUDS, timeout=400)
    # What is doomed stays here on purpose, so neither bed's own status is the test's.
    [verdict] = [json.loads(line) for line in run.output.splitlines() if '"doomed": ' in line and scenario in line]
    assert (verdict["exit"], verdict["harmed"], run.verdict["harmed"]) == (0, [], []), run.report()
    assert {call["iam"] for call in run.calls if call["mutates"]} <= {"ec2:CreateTags"}


if __name__ == "__main__":
    globals()[sys.argv[1]](Account(sys.argv[2], "", "", Path()), connect())
