"""Runs a task's Python in an empty network namespace, so nothing can reach W&B or Hugging Face."""

import shlex
import shutil
import subprocess
import sys

import pytest

# A new namespace has loopback down, and the processes of distributed training meet there.
LOOPBACK_UP = """
import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS, IFF_UP
os.execv(sys.argv[1], sys.argv[1:])
"""


def activate_offline(project, programs):
    """`programs` is the `bin` folder of an environment."""
    if subprocess.run(["unshare", "-rn", "true"], check=False).returncode != 0:
        pytest.skip("needs `unshare -rn`")
    words = [shutil.which("unshare"), "-rn", sys.executable, "-ISc", LOOPBACK_UP]
    folder = project.root / "bin"
    folder.mkdir()
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} {programs}/python "$@"\n')
        (folder / name).chmod(0o755)
    project.env |= {
        "PATH": f"{folder}:{project.env['PATH']}",
        "WANDB_ERROR_REPORTING": "false",
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
