"""A stub of the wandb package with what a sweep needs. Everything else is a no-op.

Users' checkpoints hold pickles of `wandb.config` and the like, which name this module and the
class. So the names of the module, Config, Summary and Run must stay.
"""

from __future__ import annotations

import atexit
import copy
import importlib.machinery
import os
import re
import sys
import time
import types
import uuid
from collections.abc import Iterator, Mapping
from typing import Any

import _drover_runs as runs
from _drover_log import Log, hint
from _drover_metadata import VERSION
from _drover_sweep import PARAMS, SWEEP_ID, join_sweep, start_log

KERAS_MODULES = ("wandb.keras", "wandb.integration.keras")
INTEGRATION = re.compile(r"wandb\.(integration\.\w+|xgboost|lightgbm|catboost|fastai)")


def stub_attribute(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    if name == "generate_id":
        return lambda length=8: uuid.uuid4().hex[:length]
    if name in ("download", "checkout", "use_model", "restore"):
        return refuse_download
    return Error if name.endswith("Error") else NoOpType(name, (NoOp,), {})


class Error(Exception):
    __module__ = "wandb"


def refuse_download(*_args: Any, **_options: Any) -> None:
    raise Error(
        "what use_artifact and restore fetch is on W&B's servers, which takes the real wandb "
        "package and an account; install it and set WANDB_API_KEY, or read the files from a folder"
    )


class NoOpType(type):
    def __getattr__(cls, name: str) -> Any:
        return stub_attribute(name)

    def __len__(cls) -> int:
        return 0  # so that a flag such as `run.disabled` is false

    def __iter__(cls) -> Iterator[Any]:
        return iter(())


class NoOp(metaclass=NoOpType):
    """A no-op whose attributes are no-op classes, usable as functions, bases or annotations."""

    def __init__(self, *_args: Any, **_options: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return stub_attribute(name)

    def __iter__(self) -> Iterator[Any]:
        return iter(())


class RemoteArtifact(NoOp):
    """Fails only on download, since a script may name an artifact just to record its use."""

    file = files = get = get_entry = get_path = __getitem__ = refuse_download


class Submodules:
    """Lets any `import wandb.something` succeed."""

    def find_spec(self, name: str, *_rest: Any) -> Any:
        loader: Any = self
        is_ours = name.startswith("wandb.")
        return importlib.machinery.ModuleSpec(name, loader, is_package=True) if is_ours else None

    def create_module(self, _spec: Any) -> None:
        pass

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__getattr__"] = stub_attribute
        if module.__name__.startswith(KERAS_MODULES):
            import _drover_keras

            vars(module).update(_drover_keras.CALLBACKS)
        elif INTEGRATION.fullmatch(module.__name__):
            atexit.register(hint, f"{module.__name__} does nothing until wandb is installed")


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


class AttributeDict(dict):  # type: ignore[type-arg]
    """A dict whose items are also attributes. All changes go through update()."""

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


class Config(AttributeDict):
    """The sweep's parameters win over whatever the script sets."""

    def update(self, d: Any = None, allow_val_change: Any = None) -> None:  # type: ignore[override]
        for name, value in read_settings(d).items():
            dict.__setitem__(self, name, overlay(value, PARAMS[name]) if name in PARAMS else value)

    def setdefaults(self, given: Any) -> None:
        self.update({name: v for name, v in read_settings(given).items() if name not in self})

    @property
    def _items(self) -> dict[str, Any]:
        return self


class Summary(AttributeDict):
    def __init__(self, log: Log) -> None:
        dict.__init__(self, log.record.last)
        vars(self)["_log"] = log

    def update(self, d: Any) -> None:  # type: ignore[override]
        dict.update(self, d)
        self._log.summarise(d)


class Run(NoOp):
    _attach_id = None  # Lightning pickles this.

    def __init__(self, options: dict[str, Any]) -> None:
        own_name = f"{SWEEP_ID}-{os.environ.get('DROVER_TASK')}"
        is_first = runs.is_first_process() and not runs.read_all()
        self.id = options.get("id") or (own_name if is_first else uuid.uuid4().hex[:8])
        self._log = start_log(str(self.id), options)
        self.config, self.summary = sys.modules["wandb"].config, Summary(self._log)
        self.name = options.get("name") or own_name
        self.project = options.get("project") or os.environ.get("WANDB_PROJECT", "")
        self.entity = options.get("entity") or os.environ.get("WANDB_ENTITY", "")
        self.tags = tuple(options.get("tags") or ())
        self.group, self.notes = options.get("group"), options.get("notes")
        self.job_type = options.get("job_type")
        self.sweep_id = SWEEP_ID
        self.path = f"{self.entity}/{self.project}/{self.id}"
        self.start_time = time.time()
        self.dir = os.environ.get("DROVER_OUTPUT_DIR", ".")
        self.url = None

    @property
    def step(self) -> int:
        return self._log.step

    def project_name(self) -> Any:
        return self.project

    def get_url(self) -> str:
        return ""

    get_project_url = get_sweep_url = get_url

    def use_artifact(self, *_args: Any, **_options: Any) -> RemoteArtifact:
        return RemoteArtifact()

    def log(self, data: Any, step: int | None = None, commit: bool | None = None, **_: Any) -> None:
        dict.update(self.summary, data)
        self._log.add(data, step, commit)

    def finish(self, exit_code: Any = None, *_args: Any, **_options: Any) -> None:
        self._log.finish(exit_code)
        wandb: Any = sys.modules["wandb"]
        if wandb.run is self:
            wandb.run = None

    join = finish

    def __enter__(self) -> Run:
        return self

    def __exit__(self, _kind: Any, error: BaseException | None, _traceback: Any) -> None:
        self._log.exit_block(error)
        self.finish()


def install(wandb: Any) -> None:
    def init(*_args: Any, **options: Any) -> Run:
        if os.path.exists("config-defaults.yaml"):
            wandb.config.setdefaults("config-defaults.yaml")
        wandb.config.update(options.get("config"))
        reinit = options.get("reinit")
        current: Run | None = wandb.run
        if current and current._log.record.pid != os.getpid():
            current = None  # The run belongs to the parent process.
        if current and reinit in (True, "finish_previous"):
            current.finish()
        elif current and reinit != "create_new":
            return current
        run = Run(options)
        if reinit != "create_new":
            wandb.run, wandb.summary, wandb.log = run, run.summary, run.log
            wandb.finish = wandb.join = run.finish
        return run

    def log(*args: Any, **options: Any) -> None:
        init().log(*args, **options)

    wandb.init = init
    wandb.run = None
    wandb.config = Config()
    wandb.log = log
    wandb.use_artifact = RemoteArtifact
    wandb.__version__ = VERSION
    wandb.__path__ = []
    wandb.__getattr__ = lambda name: find_attribute(wandb, name)
    join_sweep(wandb, lambda: wandb.config.setdefaults(PARAMS))
    finder: Any = Submodules()
    sys.meta_path.append(finder)


def find_attribute(wandb: Any, name: str) -> Any:
    if name == "summary":
        return wandb.init().summary
    return importlib.import_module("wandb.keras") if name == "keras" else stub_attribute(name)
