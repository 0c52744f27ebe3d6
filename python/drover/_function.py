"""Turns a function into a command. Nothing is pickled: a task imports the function's file."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._cli import Error, call

KEYS = ("command", "prepare", "finish")
INSTALLED = {"site-packages", "dist-packages"}


@dataclass(frozen=True)
class Target:
    name: str  # MODULE:FUNCTION
    folder: Path | None  # from which it can be imported; None if it is installed


def turn_into_commands(
    spec: dict[str, Any], metrics: list[str], is_service: bool, on: str | None
) -> Path | None:
    """Replaces the functions in `spec`, and returns the folder that its tasks must run in."""
    finish = spec.get("finish")
    finish_keys = dict(finish) if isinstance(finish, Mapping) else {"command": finish}
    given = {key: spec.get(key) for key in KEYS} | {"finish": finish_keys.get("command")}
    functions = {key: value for key, value in given.items() if callable(value)}
    targets = {key: locate(function) for key, function in functions.items()}
    folders = {target.folder for target in targets.values() if target.folder}
    if len(folders) > 1:
        keys = " and ".join(f"`{key}`" for key in targets)
        raise Error(f"{keys} are functions of different folders; put them in one")
    if not targets:
        return None

    on_cluster = on is not None and call("profile", ["--json"], ["show", on]).json()["cluster"]
    python = "python3" if on_cluster else sys.executable
    for key, target in targets.items():
        code = f"import drover; drover._call({'only_named=True' if key == 'finish' else ''})"
        spec[key] = [_literal(python), "-c", code, _literal(target.name)]
    if "finish" in targets:
        takes_params = inspect.signature(functions["finish"]).parameters
        words = spec["finish"] + (["${args_json}"] if takes_params else [])
        spec["finish"] = finish_keys | {"command": words}
    if "command" in targets and is_service:
        spec["command"].append('{"port": ${port}}')
    elif "command" in targets:
        spec["command"] += ["${args_json}", *map(_literal, metrics)]
        spec.setdefault("wandb", False)  # A list with ${args_json} looks like a W&B file's.
    return next(iter(folders), None)


def locate(function: Callable[..., Any]) -> Target:
    name = getattr(function, "__qualname__", "")
    module = sys.modules.get(getattr(function, "__module__", ""))
    if getattr(module, name, None) is not function:
        raise Error(
            f"tasks cannot import {name or function}; define it with `def` at the top of a file"
        )
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_lazy(function) for is_lazy in lazy):
        raise Error(
            f"a call of {name} would not run it; pass a plain `def` that awaits or drains it"
        )
    file = Path(getattr(module, "__file__", None) or "").absolute()
    if file.suffix != ".py" or not file.is_file():
        raise Error(
            f"tasks cannot import {name}, which is in no .py file; move it to one and import it, "
            "as with %%writefile in a notebook"
        )

    spec = getattr(module, "__spec__", None)  # A script has none.
    module_name = spec.name if spec else file.stem
    if not spec and "." in module_name:
        raise Error(f"tasks cannot import {file.name}; give it a name with no other dot")
    depth = module_name.count(".") + (file.stem == "__init__")
    is_installed = not INSTALLED.isdisjoint(file.parts)
    return Target(f"{module_name}:{name}", None if is_installed else file.parents[depth])


def _literal(word: str) -> str:
    return word.replace("${", "$${")
