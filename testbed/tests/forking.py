"""Runs `python -m aws` in a fork of one process that has already loaded moto, which takes seconds."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["aws.preload"])


def _main(arguments, cwd, environment, out, err):
    os.chdir(cwd)
    os.environ.update(environment)
    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
    import aws.preload  # noqa: F401, I001  (before moto, which reads its settings when it is imported)
    from moto.moto_api._internal import mock_random

    mock_random.seed()  # or every fork would give out the same ids
    sys.argv[1:] = arguments
    runpy.run_module("aws", run_name="__main__")


def run_test_bed(arguments, cwd, folder, timeout):
    """Returns its stdout and stderr, which it keeps in `folder`."""
    out, err = Path(folder, "stdout"), Path(folder, "stderr")
    process = FORKS.Process(target=_main, args=(arguments, cwd, dict(os.environ), out, err))
    process.start()
    process.join(timeout)
    process.kill()
    return out.read_text(), err.read_text()
