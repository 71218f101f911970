"""The schemas themselves. The harness checks every result in the suite against them."""

import json
import os
import re
import subprocess

import jsonschema
import pytest
from formats import SCHEMAS, check, check_output, published
from inside import inside

SAMPLE = SCHEMAS.parent / "crates/core/samples/plan-v1.json"


def test_the_committed_schemas_are_current(decom):
    """With UPDATE_SNAPSHOTS=1 the files are written afresh."""
    refusal = subprocess.run([decom, "schema", "x"], capture_output=True, text=True).stderr
    names = re.search(r"possible values: (.*)\]", refusal)[1].split(", ")
    for name in names:
        path, printed = SCHEMAS / f"{name}.schema.json", subprocess.check_output([decom, "schema", name], text=True)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(printed)
        assert path.read_text() == printed, f"{path} is outdated; run this test with UPDATE_SNAPSHOTS=1"
        jsonschema.Draft202012Validator.check_schema(json.loads(printed))
    assert {path.name for path in SCHEMAS.iterdir()} == {f"{name}.schema.json" for name in names}


def test_a_plan_of_the_first_release_fits():
    check(json.loads(SAMPLE.read_text()))


@inside("tenant-instance", read_only=True)
def test_a_schema_leaves_room_to_grow_and_refuses_what_is_wrong(account):
    saved = account.dir / "plan.json"
    report = account.json("plan", *account.target, "--out", saved, exit=0)
    check(json.loads(saved.read_text()))
    assert check_output(account.decom("plan", "--cluster", "*", "--output", "json", exit=2)[0])
    fits = jsonschema.Draft202012Validator(published("report")).is_valid
    blocker = report["blockers"][0]
    for later in ({"more": 1}, {"outcome": "new"}, {"blockers": [{**blocker, "reason": "new", "more": 1}]}):
        assert fits(report | later)
        with pytest.raises(AssertionError, match="breaks"):
            check(report | later)
    for wrong in ({"format_version": 2}, {"outcome": 0}, {"blockers": [{**blocker, "id": None}]}, {"gaps": None}):
        assert not fits(report | wrong)
    assert not fits({key: value for key, value in report.items() if key != "resources"})
