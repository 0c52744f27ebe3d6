"""As much of the wandb package as a sweep needs. The rest can be called, and does nothing."""

from __future__ import annotations

import copy
import importlib.machinery
import os
import sys
import time
import types
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

from _drover_log import LOG, PARAMS, SWEEP_ID, join_sweep


def inert(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name == "generate_id":
        return lambda length=8: uuid.uuid4().hex[:length]
    return WandbError if name.endswith("Error") else InertType(name, (Inert,), {})


class WandbError(Exception):
    pass


class InertType(type):
    def __getattr__(cls, name: str) -> Any:
        return inert(name)

    def __len__(cls) -> int:
        return 0  # so that a flag such as `run.disabled` is false

    def __iter__(cls) -> Iterator[Any]:
        return iter(())


class Inert(metaclass=InertType):
    """Each attribute is a class like it, which serves as a function, a base or an annotation."""

    def __init__(self, *_args: Any, **_options: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return inert(name)

    def __iter__(self) -> Iterator[Any]:
        return iter(())


class Submodules:
    """Lets any `import wandb.something` succeed."""

    def find_spec(self, name: str, *_rest: Any) -> Any:
        loader: Any = self
        is_ours = name.startswith("wandb.")
        return importlib.machinery.ModuleSpec(name, loader, is_package=True) if is_ours else None

    def create_module(self, _spec: Any) -> None:
        pass

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = inert


def read_settings(given: Any) -> dict[str, Any]:
    """Scripts pass a mapping, argparse's namespace, or the path of a file."""
    if isinstance(given, str):
        import yaml

        with open(given) as file:
            entries = yaml.safe_load(file)
        return {
            name: entry["value"] if isinstance(entry, dict) and "value" in entry else entry
            for name, entry in entries.items()
        }
    if isinstance(given, Mapping):
        return dict(given)
    names = getattr(given, "__dict__", {})
    return {name: value for name, value in names.items() if not name.startswith("_")}


def overlay(default: Any, chosen: Any) -> Any:
    if not isinstance(default, Mapping) or not isinstance(chosen, Mapping):
        return copy.deepcopy(chosen)
    return {**default, **{key: overlay(default.get(key), value) for key, value in chosen.items()}}


class Record(dict):  # type: ignore[type-arg]
    """Its items are attributes too, and all changes go through update()."""

    def __getattribute__(self, name: str) -> Any:
        if name in self and name not in ("keys", "items", "get", "update"):
            return self[name]
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self.update({name: value})

    __setitem__ = __setattr__

    def as_dict(self) -> dict[str, Any]:
        return dict(self)

    _as_dict = as_dict


class Config(Record):
    """The sweep's parameters win over whatever the script sets."""

    def update(self, d: Any = None, allow_val_change: Any = None) -> None:  # type: ignore[override]
        for name, value in read_settings(d).items():
            dict.__setitem__(self, name, overlay(value, PARAMS[name]) if name in PARAMS else value)

    def setdefaults(self, given: Any) -> None:
        self.update({name: v for name, v in read_settings(given).items() if name not in self})

    @property
    def _items(self) -> dict[str, Any]:
        return self


class Summary(Record):
    def update(self, d: Any) -> None:  # type: ignore[override]
        dict.update(self, d)
        LOG.summarise(d)


class Run(Inert):
    def __init__(self, wandb: Any, options: dict[str, Any]) -> None:
        own_name = f"{SWEEP_ID}-{os.environ.get('DROVER_TASK')}"
        self._wandb = wandb
        self.config, self.summary = wandb.config, wandb.summary
        self.id = options.get("id") or own_name
        self.name = options.get("name") or own_name
        self.project = options.get("project") or os.environ.get("WANDB_PROJECT", "")
        self.entity = options.get("entity") or os.environ.get("WANDB_ENTITY", "")
        self.tags = tuple(options.get("tags") or ())
        self.group, self.notes = options.get("group"), options.get("notes")
        self.sweep_id = SWEEP_ID
        self.path = f"{self.entity}/{self.project}/{self.id}"
        self.start_time = time.time()
        self.dir = os.environ.get("DROVER_OUTPUT_DIR", ".")
        self.url = None

    @property
    def step(self) -> int:
        return LOG.step

    def project_name(self) -> Any:
        return self.project

    def log(self, data: Any, step: int | None = None, commit: bool | None = None, **_: Any) -> None:
        dict.update(self.summary, data)
        LOG.add(data, step, commit)

    def finish(self, *_args: Any, **_options: Any) -> None:
        LOG.flush()
        self._wandb.run = None

    __exit__ = finish

    def __enter__(self) -> Run:
        return self


def install(wandb: Any) -> None:
    def init(*_args: Any, **options: Any) -> Run:
        if os.path.exists("config-defaults.yaml"):
            wandb.config.setdefaults("config-defaults.yaml")
        wandb.config.update(options.get("config"))
        run = wandb.run = Run(wandb, options)
        wandb.log, wandb.finish, wandb.join = run.log, run.finish, run.finish
        return run

    join_sweep(wandb)
    wandb.init = init
    wandb.run = None
    wandb.config = Config(copy.deepcopy(PARAMS))
    wandb.summary = Summary()
    wandb.log = Run(wandb, {}).log
    wandb.__version__ = "0.25.0+drover"
    wandb.__path__ = []
    wandb.__getattr__ = inert
    finder: Any = Submodules()
    sys.meta_path.append(finder)
