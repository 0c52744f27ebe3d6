"""Makes the real wandb package take its parameters from drover, and copy its log there."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from typing import Any

from _drover_log import LOG, PARAMS, SWEEP_ID, join_sweep


def has_account() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = os.environ.get("WANDB_BASE_URL", "api.wandb.ai").split("//")[-1].split("/")[0]
    path = os.path.expanduser(os.environ.get("NETRC", "~/.netrc"))
    with contextlib.suppress(OSError), open(path, errors="replace") as netrc:
        return host in netrc.read()
    return False


def offer_parameters() -> None:
    """This is how W&B's own agent passes them, so they win over the script's defaults."""
    import yaml  # which wandb needs too

    path = os.path.join(os.path.dirname(__file__), "config.yaml")
    draft = f"{path}.{os.getpid()}"  # Each rank of a task comes here.
    with open(draft, "w") as file:
        yaml.safe_dump({name: {"value": value} for name, value in PARAMS.items()}, file)
    os.replace(draft, path)
    os.environ["WANDB_SWEEP_PARAM_PATH"] = path


class Tap:
    def __init__(self, wandb: Any) -> None:
        self.wandb = wandb
        self.is_logging = False  # In disabled mode, log() itself updates the summary.
        self.has_key = False

    def login(self, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self.has_key = self.has_key or bool(options.get("key") or any(args))
        return real(*args, **options) if self.has_key or has_account() else False

    def init(self, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        mode = options.get("mode") or os.environ.get("WANDB_MODE") or "online"
        if mode == "online" and not self.has_key and not has_account():
            options["mode"] = "offline"
        elif mode == "online":
            with contextlib.suppress(Exception):  # It may have read the variable already.
                self.wandb.setup().settings.sweep_id = None
        run = real(*args, **options)
        type(run).sweep_id = SWEEP_ID
        if getattr(run.log, "func", None) != self.log:
            run.log = wrap(self.log, run.log)
        if self.wandb.run is run:
            self.wandb.log = run.log
        return run

    def log(self, real: Callable[..., Any], data: Any, *args: Any, **options: Any) -> Any:
        given = {**dict(zip(("step", "commit"), args)), **options}  # noqa: B905
        LOG.add(data, given.get("step"), given.get("commit"))
        self.is_logging = True
        try:
            return real(data, *args, **options)
        finally:
            self.is_logging = False

    def watch_summary(self, kind: Any) -> None:
        """Setting one of its items or attributes comes down to update()."""
        real = kind.update

        def update(summary: Any, d: Any) -> Any:
            if not self.is_logging:
                LOG.summarise(d)
            return real(summary, d)

        kind.update = update


def wrap(tap: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
    return functools.update_wrapper(functools.partial(tap, real), real)


def outside_sweep(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """W&B's servers know of no such sweep, so the package itself must not see its id."""
    hidden = os.environ.pop("WANDB_SWEEP_ID", None)
    try:
        return real(*args, **options)
    finally:
        if hidden:
            os.environ["WANDB_SWEEP_ID"] = hidden


def install(wandb: Any) -> None:
    offer_parameters()
    tap = Tap(wandb)
    join_sweep(wandb)
    wandb.setup = wrap(outside_sweep, wandb.setup)
    wandb.login = wrap(outside_sweep, wrap(tap.login, wandb.login))
    wandb.init = wrap(outside_sweep, wrap(tap.init, wandb.init))
    with contextlib.suppress(AttributeError):
        tap.watch_summary(wandb.sdk.wandb_summary.Summary)
