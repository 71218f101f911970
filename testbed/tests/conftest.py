import json
import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def decom():
    """The absolute path of the binary under test. A missing one fails the tests, so that none is skipped unseen."""
    path = shutil.which(os.environ.get("DECOM", ""))
    if not path:
        pytest.fail("set DECOM to the path of the decom binary", pytrace=False)
    return os.path.abspath(path)


def printed_policy(decom, *flags):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    environment |= {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    return json.loads(subprocess.check_output([decom, "policy", "aws", *flags], env=environment, timeout=60))


@pytest.fixture(scope="session")
def aws_policy(decom):
    return printed_policy(decom)


@pytest.fixture(scope="session")
def aws_read_only_policy(decom):
    return printed_policy(decom, "--read-only")
