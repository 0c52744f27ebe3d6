"""Ends and reaps the helper processes that the preloading process forks."""

from __future__ import annotations

import contextlib
import os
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


def end(status: int = 0) -> NoReturn:
    """Runs none of the libraries' handlers for exit, which belong to attempts."""
    clean_up_after(int(os.getpid()))
    os._exit(status)
