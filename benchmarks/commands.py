"""Running `driftgate` as a user does, and measuring what that costs."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DRIFTGATE = str(Path(sys.executable).with_name("driftgate"))
# A child starts as a copy of its parent, whose memory would count as its own. So a small process stands between.
_MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(folder: Path, *words: object) -> Cost:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started = time.monotonic()
    said = subprocess.check_output(
        [sys.executable, "-S", "-c", _MEASURE, DRIFTGATE, *map(str, words)], cwd=folder, env=environment
    )
    code, cpu_seconds, kilobytes = map(float, said.split())
    if code > 1:  # `check` exits with 1 for unfit records
        raise SystemExit(f"driftgate {words[0]} failed")
    return Cost(time.monotonic() - started, cpu_seconds, kilobytes / 1_024)
