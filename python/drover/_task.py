"""Helpers for tasks. Each also works in a script that is run by hand.

The agent embeds this file for use in users' images, so it must work on Python 3.7.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

IMPORTING_VARIABLE = "_DROVER_IMPORTING"
UNGUARDED = 'keep what starts runs under `if __name__ == "__main__":`, since tasks import the file'


def params(**defaults: Any) -> dict[str, Any]:
    """Returns the task's parameters, over `defaults`."""
    return {**defaults, **json.loads(os.environ.get("DROVER_PARAMS", "{}"))}


def report(metrics: Mapping[str, Any] | None = None, **more: Any) -> None:
    """Prints one report, such as `report(epoch=3, loss=0.2)` or `report({"val/acc": 0.9})`."""
    row = _numbers({**(metrics or {}), **more})
    out = sys.stdout
    if "DROVER_TASK" in os.environ:
        row["_report"] = 1  # drover prefers such lines to all else that is printed.
        out = sys.__stdout__ or out  # A script may point sys.stdout at a log of its own.
    out.write(f"{json.dumps(row, ensure_ascii=False)}\n")
    out.flush()


def checkpoint_dir() -> Path:
    """Returns the folder that the task's next attempt gets back; by hand, `./checkpoint`."""
    return _folder("DROVER_CHECKPOINT_DIR", "checkpoint")


def output_dir() -> Path:
    """Returns the folder that is published if the task succeeds; by hand, `./output`."""
    return _folder("DROVER_OUTPUT_DIR", "output")


def prepared_dir() -> Path:
    """Returns the folder with the output of `prepare`; by hand, `./output`."""
    if "DROVER_TASK" in os.environ and "DROVER_PREPARED_DIR" not in os.environ:
        raise LookupError("nothing is prepared: this run has no `prepare`, or this is it")
    return _folder("DROVER_PREPARED_DIR", "output")


def best_output_dir() -> Path:
    """Returns, in `finish`, a copy of the winner's output folder; by hand, `./output`."""
    if "DROVER_TASK" in os.environ and "DROVER_BEST_OUTPUT_DIR" not in os.environ:
        raise LookupError("only `finish` has the winner's files")
    return _folder("DROVER_BEST_OUTPUT_DIR", "output")


def _folder(variable: str, by_hand: str) -> Path:
    folder = Path(os.environ.get(variable, by_hand)).absolute()
    folder.mkdir(exist_ok=True)
    return folder


def _numbers(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _number(name, value) for name, value in metrics.items()}


def _number(name: str, value: Any) -> Any:
    if isinstance(value, Mapping):
        return _numbers(value)
    try:
        plain = value.item() if hasattr(value, "item") else value
        return int(plain) if isinstance(plain, int) else float(plain)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"{name} must be one number, not {type(value).__name__}") from None


def _taken_by(function: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    import inspect  # It takes longer to load than all that a trial needs of this file.

    taken = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in taken.values())
    return {name: value for name, value in keywords.items() if takes_all or name in taken}


def _call(only_named: bool = False) -> None:
    """The entry point of a function's task: `MODULE:FUNCTION [KEYWORDS_JSON [METRIC...]]`."""
    target, *rest = sys.argv[1:]
    module_name, function = target.rsplit(":", 1)
    del sys.argv[1:]  # The module may parse them as its own.
    sys.path.insert(0, os.getcwd())
    os.environ[IMPORTING_VARIABLE] = "1"
    module = importlib.import_module(module_name)
    del os.environ[IMPORTING_VARIABLE]

    callee = getattr(module, function)
    keywords = json.loads(rest[0]) if rest else {}
    result = callee(**(_taken_by(callee, keywords) if only_named else keywords))
    if isinstance(result, Mapping):
        report(result)
    elif result is not None and rest[1:]:
        names = rest[1:]
        values = result if len(names) > 1 and isinstance(result, (tuple, list)) else [result]
        if len(values) != len(names):
            raise TypeError(f"{function} must return a value for each of {', '.join(names)}")
        report(dict(zip(names, values)))
