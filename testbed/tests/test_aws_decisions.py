"""What the user decides with `--keep`, `--adopt`, `--data` and `--only-here`, and the commands that decom suggests."""

import shlex
import shutil

from inside import YES, ids, inside


def suggested(report):
    commands = {fix["command"] for blocker in report["blockers"] for fix in blocker["fixes"] if fix["command"]}
    return sorted(shlex.split(command)[1:] for command in commands if command.startswith("decom "))


@inside("three-named-web", clean=True)
def test_an_id_that_fits_several_kinds_is_refused_and_never_suggested(account):
    _, err = account.decom("destroy", *account.target, *YES, "--adopt", "web", exit=2)
    assert all(f"--adopt {kind}:web" in err for kind in ("classic-load-balancer", "iam-role", "iam-user")), err
    (adopt,) = [words for words in suggested(account.json("why", *account.target, exit=3)) if "--adopt" in words]
    account.decom(*adopt, *YES, exit=0)


@inside("wrong-region")
def test_in_the_wrong_region_no_command_takes_a_running_nodes_role(account):
    for _ in range(2):  # the second time with the ledger of the first
        (words,) = suggested(account.json("destroy", *account.target, *YES, exit=3))
        assert (words[0], words[words.index("--region") + 1]) == ("plan", "us-west-2")
    account.decom(*words, exit=0)
    out, _ = account.decom("destroy", *account.target, *YES, "--only-here", exit=3)
    assert "in us-west-2 uses it" in out


@inside("one-node", clean=True)
def test_a_keep_that_nearly_matches_is_refused_and_one_that_does_not_is_reported(account):
    volume = account.volume({**account.owned, "backup": "yes"})
    for typed in ("tag:Backup=yes", "tag:bakup", "tag:backup=true"):
        _, err = account.decom("destroy", *account.target, *YES, "--keep", typed, exit=2)
        assert volume in err and "Did you mean --keep tag:backup" in err
    assert not account.state.exists()  # the ledger has every write
    _, err = account.decom("destroy", *account.target, *YES, "--quiet", "--keep", "tag:legal-hold", exit=0)
    assert "--keep tag:legal-hold matches nothing" in err


@inside("one-node", clean=True)
def test_kept_data_is_tagged_and_only_its_own_clusters_destroy_deletes_it(account):
    volume = account.volume({**account.owned, "CSIVolumeName": "pvc-1"})
    account.decom("destroy", *account.target, *YES, "--data", "keep", exit=0)
    tagged = account.client("ec2").describe_tags(Filters=[{"Name": "key", "Values": ["decom/kept-data"]}])["Tags"]
    assert [tag["ResourceId"] for tag in tagged] == [volume]
    shutil.rmtree(account.state)
    assert ids(account.json("verify", *account.target, exit=0)["resources"], verdict="kept") == {volume}
    account.decom("destroy", *account.target, *YES, "--data", "delete", exit=0)


@inside("shared-and-legacy", clean=True)
def test_what_was_shared_survives_a_second_run_without_the_ledger(account):
    account.decom("destroy", *account.target, *YES, exit=0)
    shutil.rmtree(account.state)
    assert account.json("destroy", *account.target, *YES, exit=3)["deleted"] == []


@inside("default-vpc-tagged-by-hand", read_only=True)
def test_the_default_vpc_cannot_be_adopted(account):
    (vpc,) = account.client("ec2").describe_vpcs(Filters=[{"Name": "isDefault", "Values": ["true"]}])["Vpcs"]
    assert "default VPC" in account.decom("destroy", *account.target, *YES, "--adopt", vpc["VpcId"], exit=2)[1]
