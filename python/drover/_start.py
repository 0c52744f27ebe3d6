"""Starts runs from files, dicts and functions."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from . import _function
from ._cli import STDIN, Error, call, encode, options, settings
from ._run import Run
from ._task import IMPORTING_VARIABLE, UNGUARDED

DEFAULT_NAME = "run"


def run(
    spec: Mapping[str, Any] | str | os.PathLike[str],
    /,
    *,
    on: str | None = None,
    name: str | None = None,
    any_owner: bool = False,
    **keys: Any,
) -> Run:
    """Starts a run, and returns while it goes on.

    `spec` is the path of a run's file, or a dict of the same keys, in which `command`, `prepare`
    and `finish` may be functions. `on` is a profile, `name` is as `--name`, and `keys` are as
    `--set`.
    With `any_owner`, `name` may be that of another user's service, which is then updated.
    """
    if IMPORTING_VARIABLE in os.environ:
        raise Error(UNGUARDED)
    text, folder = "", None
    if isinstance(spec, Mapping):
        functions = {key: keys.pop(key) for key in _function.KEYS if callable(keys.get(key))}
        text, folder = _serialize({"name": name, **spec, **functions}, keys, on)
        path = STDIN
    elif callable(spec):
        raise TypeError('to run a function, pass {"command": function}, or use drover.sweep')
    else:
        path = os.fspath(spec)
    flags = options(detach=True, json=True, on=on, name=name, any_owner=any_owner)
    flags += settings(keys)
    path = f"./{path}" if path.startswith("-") else path
    return Run(call("run", flags, [path], stdin=text, folder=folder, echo=True).json()["name"])


def sweep(
    function: Callable[..., Any],
    parameters: Mapping[str, Any],
    *,
    metric: str | Mapping[str, Any] | None = None,
    on: str | None = None,
    name: str | None = None,
    **keys: Any,
) -> Run:
    """Starts a sweep in which each trial calls `function` with its parameters as keywords.

    A parameter is a list of values, a dict as in a run's file, or a constant. `metric` is the
    file's dict, or just a name: one such as "val_acc" or "reward" is maximised, and any other
    minimised. The function may call `report`, or return that metric or a dict of metrics. `keys`
    are any others of the file. With `metrics`, it may also return a tuple of their values.
    """
    spec = {
        "command": function,
        "parameters": {key: _parameter(value) for key, value in parameters.items()},
    }
    if metric is not None:
        keys["metric"] = {"name": metric} if isinstance(metric, str) else metric
    return run({**keys, **spec}, on=on, name=name)


def _parameter(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    is_many = isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0
    return {"values" if is_many else "value": value}


def _serialize(
    spec: dict[str, Any], keys: Mapping[str, Any], on: str | None
) -> tuple[str, Path | None]:
    """Returns the text of a run file for `spec`, and the folder to submit it from."""
    if not spec["name"] and callable(spec.get("command")):
        spec["name"] = getattr(spec["command"], "__name__", None)
    is_service = {**spec, **keys}.get("serve") is not None
    if not spec["name"] and is_service:
        raise Error("give the service a name, by which it is reached and updated")
    spec["name"] = spec["name"] or DEFAULT_NAME
    metrics = _objective_names(keys) or _objective_names(spec)
    folder = _function.turn_into_commands(spec, metrics, is_service, on)
    return encode(spec), folder


def _objective_names(keys: Mapping[str, Any]) -> list[str]:
    entries = keys.get("metrics") or [keys.get("metric")]
    names = (entry.get("name") if isinstance(entry, Mapping) else entry for entry in entries)
    return [str(name) for name in names if name]
