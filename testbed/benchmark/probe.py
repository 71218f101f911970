"""Runs a command, and writes what it used to a file as JSON: `python3 -IS probe.py FILE COMMAND...`.

A child's peak memory is never less than that of the process that started it. The test bed has hundreds of megabytes, so
this small process stands between the two.
"""

import json
import os
import sys
import time


def main(file: str, command: list[str]) -> int:
    started = time.monotonic()
    try:
        _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return 127
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    used = {"seconds": time.monotonic() - started, "cpu": usage.ru_utime + usage.ru_stime, "megabytes": peak / 1e6}
    with open(file, "w") as output:
        json.dump(used, output)
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
