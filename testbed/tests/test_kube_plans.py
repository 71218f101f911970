"""Saved plans, `--keep` and the printed role, in a management cluster."""

import json
import os
import tempfile
from pathlib import Path

from inside import YES
from kube_steps import kubeconfig, run_steps

from kube import kinds as k

KUBE = ["--provider", "kubernetes"]
EDGE2 = [*KUBE, "--cluster", "edge2", "--namespace", "org-acme"]
CLUSTER = f"{k.CLUSTER.path('org-acme')}/edge2"


def is_untouched(api):
    return "deletionTimestamp" not in api.call("GET", CLUSTER)["metadata"]


def remove_objects(api):
    """As the controllers would, had they skipped the cloud."""
    paths = [CLUSTER]
    for kind in (k.AWS_CLUSTER, k.MACHINE_POOL, k.AWS_POOL, k.KUBEADM_CONFIG, k.SECRET):
        found = api.call("GET", kind.path("org-acme") + "?labelSelector=cluster.x-k8s.io/cluster-name%3Dedge2")
        paths += [f"{kind.path('org-acme')}/{item['metadata']['name']}" for item in found["items"]]
    for path in paths:
        api.send("PATCH", path, {"metadata": {"finalizers": None}})
        api.send("DELETE", path)


def saved_plan(account, api):
    with tempfile.TemporaryDirectory() as folder:
        plan, edited, paused = (Path(folder, name) for name in ("plan.json", "edited.json", "paused.json"))
        account.decom("plan", *EDGE2, "--out", plan, exit=0)
        api.call("PATCH", CLUSTER, {"spec": {"paused": True}})
        account.decom("plan", *EDGE2, "--out", paused, exit=0)
        api.call("PATCH", CLUSTER, {"spec": {"paused": False}})

        # The controllers would delete what was taken out of the plan, on either side.
        for side, kind in (
            (lambda it: it, "kubeadmconfig.bootstrap.cluster.x-k8s.io"),
            (lambda it: it["settings"]["cloud"], "subnet"),
        ):
            content = json.loads(plan.read_text())
            side(content)["resources"].remove(next(it for it in side(content)["resources"] if it["kind"] == kind))
            edited.write_text(json.dumps(content))
            result = account.json("destroy", "--plan", edited, "--exact", *YES, exit=3)
            assert is_untouched(api) and any("nothing was changed" in note for note in result["notes"]), result

        remove_objects(api)
        out, _ = account.decom("destroy", "--plan", paused, *YES, exit=3)
        assert "paused, kept or held when the plan was made" in out, out

        volume = account.volume({"kubernetes.io/cluster/edge2": "owned", "CSIVolumeName": "pvc-1"})
        result = account.json("destroy", "--plan", plan, *YES, exit=3)
        assert "vpc" in {it["kind"] for it in result["cloud"]["deleted"]}, result
        fixes = [fix["command"] for it in result["cloud"]["blockers"] for fix in it["fixes"]]
        assert fixes and all(f"--plan {plan}" in fix for fix in fixes), fixes
        account.client("ec2").delete_volume(VolumeId=volume)
        account.decom("destroy", "--plan", plan, *YES, exit=0)


def flags_on_both_sides(account, api):
    typo = [*KUBE, "--cluster", "egde2", "--region", "eu-west-2"]
    assert "--require-found" in account.json("verify", *typo, "--require-found", exit=1)["error"]

    api.call("PATCH", f"{k.SECRET.path('org-acme')}/edge2-ca", {"metadata": {"labels": {"backup": "yes"}}})
    tags = [{"Key": "team", "Value": "data"}]
    account.client("ec2").create_tags(Resources=[os.environ["CAPA_VPC"]], Tags=tags)
    for typed, meant in (("tag:bakup", "tag:backup"), ("tag:Team=data", "tag:team=data")):
        _, err = account.decom("destroy", *EDGE2, *YES, "--keep", typed, exit=2)
        assert f"Did you mean --keep {meant}?" in err and is_untouched(api), err
    keeps = ["--keep", "tag:backup", "--keep", "tag:team", "--keep", "tag:unheard-of", "--keep", "org-acme/edge21"]
    result = account.json("plan", *EDGE2, *keeps, exit=0)
    warnings = [note for note in result["notes"] + result["cloud"]["notes"] if "matches nothing" in note]
    assert warnings == ["--keep tag:unheard-of matches nothing"], result

    # The garbage collector would delete a kept object of any kind with the Cluster.
    owner = {**k.CLUSTER.reference("edge2"), "uid": api.call("GET", CLUSTER)["metadata"]["uid"]}
    meta = {"name": "notes", "labels": {"decom/keep": "true"}, "ownerReferences": [owner]}
    api.call("POST", "/api/v1/namespaces/org-acme/limitranges", {"metadata": meta})
    out, _ = account.decom("destroy", *EDGE2, *YES, exit=3)
    assert "limitrange org-acme/notes is kept" in out and is_untouched(api), out


def keeps_in_a_sweep(account, api):
    for command in (["sweep", *KUBE], ["cleanup"]):
        _, err = account.decom(*command, "--yes", "--keep", "tag:fleet.cattle.io/manged", exit=2)
        assert "Did you mean --keep tag:fleet.cattle.io/managed?" in err, err
    out, err = account.decom("sweep", *KUBE, "--yes", "-v", "--keep", "tag:unheard-of", exit=0)
    assert err.index("--keep tag:unheard-of matches nothing") < err.index("clusterregistration"), out + err


def sweep_with_the_printed_role(account, api):
    api.call("POST", k.CLUSTER_ROLE.path(), json.loads(account.decom("policy", "kubernetes", exit=0)[0]))
    binding = {"subjects": [{"kind": "User", "name": "decom"}], "roleRef": {"kind": "ClusterRole", "name": "decom"}}
    api.call("POST", k.CLUSTER_ROLE_BINDING.path(), {"metadata": {"name": "decom"}, **binding})
    sweep, config = ["sweep", *KUBE, "--yes", "--release-finalizers"], kubeconfig()
    config["users"][0]["user"]["as"] = "decom"
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(config, file)
        file.flush()
        out, _ = account.decom(*sweep, "--kubeconfig", file.name, exit=3)
    assert "every permission that the object grants" in out, out
    assert api.send("GET", f"{k.USER.path()}/u-p-ccccc")[0] == 404, out
    account.decom(*sweep, exit=0)


def test_a_saved_plan_binds_both_sides_and_outlives_the_objects(decom):
    run_steps(decom, saved_plan, "both-sides", "capa-goes", clean=True)


def test_keep_and_require_found_count_both_sides(decom):
    run = run_steps(decom, flags_on_both_sides, "both-sides", "capa-goes")
    assert {call["iam"] for call in run.writes} == {"ec2:CreateTags"}


def test_a_sweep_refuses_a_near_miss_and_warns_of_no_match(decom):
    run_steps(decom, keeps_in_a_sweep, "one-registration", clean=True)


def test_ranchers_webhook_allows_the_printed_role_all_but_the_bindings(decom):
    run_steps(decom, sweep_with_the_printed_role, "rancher-leftovers", clean=True)
