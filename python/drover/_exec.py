"""Runs a command beside a task, by way of `drover exec`."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from typing import Any

from ._cli import ERROR_LABEL, Error, find

# `drover exec` exits with this if it fails itself, and its last line says why.
FAILED = 125


def run_beside(
    words: Sequence[str],
    command: str | Sequence[str | os.PathLike[str]],
    given: str | bytes,
    text: bool,
    timeout: float | None,
) -> subprocess.CompletedProcess[Any]:
    """`words` are the options and arguments that say where."""
    argv = ["sh", "-c", command] if isinstance(command, str) else [os.fspath(w) for w in command]
    if not argv:
        raise ValueError("the command is empty")
    try:
        ended = subprocess.run(
            [find(), "exec", *words, "--", *argv],
            input=given.encode() if isinstance(given, str) else given,
            capture_output=True,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"the command was ended after {timeout:g} s") from None
    out, err = ended.stdout, ended.stderr
    _, label, why = err.decode(errors="replace").rpartition(ERROR_LABEL)
    if ended.returncode == FAILED and label:
        raise Error(why.strip())
    if not text:
        return subprocess.CompletedProcess(argv, ended.returncode, out, err)
    texts = (data.decode(errors="replace") for data in (out, err))
    return subprocess.CompletedProcess(argv, ended.returncode, *texts)
