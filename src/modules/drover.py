"""Provides `import drover` in a task.

It replaces itself with the installed package if there is one, and otherwise offers only the task
helpers. It must work on Python 3.7.
"""

import importlib.util
import os
import sys
from typing import Any

from _drover_task import (
    UNGUARDED,
    _call,
    best_output_dir,
    checkpoint_dir,
    output_dir,
    params,
    prepared_dir,
    report,
)

__all__ = [
    "_call",
    "best_output_dir",
    "checkpoint_dir",
    "output_dir",
    "params",
    "prepared_dir",
    "report",
]


class _Absent(Exception):
    """A placeholder for the rest of the API, so that a file that uses it can still be imported."""

    def __init__(self, *_args: Any, **_options: Any) -> None:
        raise RuntimeError(f"this task has only drover's helpers; install drover, or {UNGUARDED}")


Best = Curves = Error = Failed = Finish = Point = Result = Results = Run = _Absent
get = ls = run = sweep = _Absent


def _find_installed() -> Any:
    """Asks every finder, since an editable install need not be on the path."""
    here = os.path.dirname(os.path.abspath(__file__))
    path, this = sys.path, sys.modules.pop(__name__)
    sys.path = [folder for folder in path if os.path.abspath(folder) != here]
    try:
        return importlib.util.find_spec("drover")
    finally:
        sys.path, sys.modules[__name__] = path, this


# A plain folder of that name looks like a package without an origin.
_installed = _find_installed()
if _installed and _installed.origin:
    sys.modules["drover"] = importlib.util.module_from_spec(_installed)
    _installed.loader.exec_module(sys.modules["drover"])
