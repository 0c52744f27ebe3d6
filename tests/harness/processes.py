"""Finds the processes that one test started, by a variable that all of them inherit."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from harness.waiting import until

OWNER = "E2E_OWNER"
AGENT = "drover-agent"


@dataclass
class Process:
    pid: int
    parent: int
    group: int
    name: str
    argv: list
    env: dict

    def signal(self, number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, number)

    def is_gone(self):
        return read(self.pid) is None

    def wait(self):
        until(self.is_gone, f"the end of {self.argv}")

    def is_stopped(self):
        return "State:\tT" in Path(f"/proc/{self.pid}/status").read_text()

    def written_bytes(self):
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{self.pid}/io").read_text())[1])

    def peak_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def read(pid):
    """None for a process that has ended."""
    try:
        stat, argv, env = (
            os.fsdecode(Path(f"/proc/{pid}/{name}").read_bytes())
            for name in ("stat", "cmdline", "environ")
        )
    except OSError:
        return None
    name, _, rest = stat.partition("(")[2].rpartition(") ")
    state, parent, group = rest.split()[:3]
    if state in "ZX":
        return None
    variables = dict(entry.partition("=")[::2] for entry in env.split("\0"))
    return Process(pid, int(parent), int(group), name, argv.split("\0")[:-1], variables)


def _search(file, mark):
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/{file}", "rb") as content:
            if mark.encode() in content.read():
                found.append(read(int(pid)))
    return [process for process in found if process]


def owned_by(owner):
    return _search("environ", f"{OWNER}={owner}\0")


def in_cgroup(name):
    return _search("cgroup", name)
