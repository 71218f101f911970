"""Saved plans, and what `plan` can tell before any write."""

import json

from inside import YES, ids, inside


def save(account, *flags):
    path = account.dir / "plan.json"
    account.decom("plan", *account.target, "--out", path, *flags, exit=0)
    return path


@inside("one-node", clean=True)
def test_a_saved_plan_is_carried_out_without_the_metadata_and_is_not_changed(account):
    path = save(account)
    saved = path.read_bytes()
    plan = json.loads(saved)
    assert (plan["format_version"], plan["account"], plan["region"]) == (1, "123456789012", account.region)
    assert all(resource["evidence"] for resource in plan["resources"])
    (account.dir / "metadata.json").unlink()

    report = account.json("destroy", "--plan", path, *YES, exit=0)

    assert ids(report["deleted"]) == ids(plan["resources"]) and not report["additions"]
    assert path.read_bytes() == saved


@inside("one-node", read_only=True)
def test_a_plan_for_another_account_or_region_is_refused(account):
    path = save(account)
    assert "--region is us-west-2" in account.decom("destroy", "--plan", path, "--region", "us-west-2", *YES, exit=2)[1]
    path.write_text(json.dumps({**json.loads(path.read_text()), "account": "999999999999"}))
    assert "999999999999" in account.decom("destroy", "--plan", path, *YES, exit=1)[1]


@inside("one-node")
def test_marks_are_read_again_and_only_like_additions_are_taken(account):
    ec2 = account.client("ec2")
    kept, disowned, bystander = account.volume(account.owned), account.volume(account.owned), account.volume({"a": "b"})
    path = save(account, "--data", "delete")
    ec2.create_tags(Resources=[kept], Tags=[{"Key": "decom/keep", "Value": ""}])
    ec2.delete_tags(Resources=[disowned], Tags=[{"Key": key} for key in account.owned])
    ec2.create_tags(Resources=[bystander], Tags=[{"Key": key, "Value": "owned"} for key in account.owned])
    later, data = account.volume(account.owned), account.volume({**account.owned, "CSIVolumeName": "pvc-1"})
    account.client("sqs").create_queue(QueueName="later", tags=account.owned)

    report = account.json("destroy", "--plan", path, *YES, exit=3)

    assert ids(report["additions"]) == {later}
    assert ids(report["blockers"], reason="not-in-plan") == ids(report["blockers"]) == {bystander, data, "later"}
    assert account.volumes() & {kept, disowned, bystander, later, data} == {kept, disowned, bystander, data}
    assert ids(report["deleted"], kind="vpc")


@inside("denied-deletes", read_only=True)
def test_check_permissions_names_the_writes_that_would_be_denied(account):
    account.decom("plan", *account.target, exit=0)
    report = account.json("plan", *account.target, "--check-permissions", exit=3)
    denied = {(blocker["kind"], blocker["explanation"].split()[-1]) for blocker in report["blockers"]}
    assert denied == {("volume", "ec2:DeleteVolume"), ("bucket", "s3:DeleteBucket")}


@inside("every-kind", read_only=True)
def test_check_permissions_passes_where_all_is_allowed(account):
    out, _ = account.decom("plan", *account.target, "--check-permissions", exit=0)
    assert "allow every write" in out


@inside("one-node", read_only=True)
def test_a_misspelt_keep_and_a_plan_over_its_input_are_refused(account):
    assert (
        "vol-typo matches nothing" in account.decom("destroy", *account.target, "--keep", "vol-typo", *YES, exit=2)[1]
    )
    metadata = account.dir / "metadata.json"
    before = metadata.read_bytes()
    assert "is the input file" in account.decom("plan", *account.target, "--out", metadata, exit=2)[1]
    assert metadata.read_bytes() == before
