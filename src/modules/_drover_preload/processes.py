"""Ends and reaps the helper processes that the preloading process forks."""

from __future__ import annotations

import contextlib
import os
import signal
from typing import NoReturn


def clean_up_after(pid: int) -> None:
    """LLVM's OpenMP makes this file at each fork, and deletes it only at an orderly exit."""
    with contextlib.suppress(OSError):
        os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}")


def reap(pid: int) -> int:
    """Returns the status, as waitpid() gives it."""
    status = os.waitpid(pid, 0)[1]
    clean_up_after(pid)
    return status


def children(pid: int) -> set[int]:
    found: set[int] = set()
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as file:
                found.update(map(int, file.read().split()))
    return found


def kill_descendants(pid: int, spared: int) -> None:
    """Those that an import has started would last as long as the worker, and keep its pipes."""
    for child in children(pid) - {spared}:
        with contextlib.suppress(OSError):
            os.kill(child, signal.SIGSTOP)
            kill_descendants(child, spared)
            os.kill(child, signal.SIGKILL)


def end(status: int = 0) -> NoReturn:
    """Runs none of the libraries' handlers for exit, which belong to attempts."""
    clean_up_after(int(os.getpid()))
    os._exit(status)
