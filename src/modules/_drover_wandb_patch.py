"""Patches the real wandb package to take its parameters from drover and to log there too."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from typing import Any

from _drover_log import Log
from _drover_sweep import PARAMS, SWEEP_ID, join_sweep, start_log


def has_account() -> bool:
    if os.environ.get("WANDB_API_KEY") or os.environ.get("WANDB_IDENTITY_TOKEN_FILE"):
        return True
    host = os.environ.get("WANDB_BASE_URL", "api.wandb.ai").split("//")[-1].split("/")[0]
    path = os.path.expanduser(os.environ.get("NETRC", "~/.netrc"))
    with contextlib.suppress(OSError), open(path, errors="replace") as netrc:
        return host in netrc.read()
    return False


def publish_parameters() -> None:
    """Passes the parameters as W&B's own agent does, so they override the script's defaults."""
    import yaml  # which wandb needs too

    path = os.path.join(os.path.dirname(__file__), "config.yaml")
    temporary = f"{path}.{os.getpid()}"  # All ranks of a task write this file.
    with open(temporary, "w") as file:
        yaml.safe_dump({name: {"value": value} for name, value in PARAMS.items()}, file)
    os.replace(temporary, path)
    os.environ["WANDB_SWEEP_PARAM_PATH"] = path


class Hooks:
    def __init__(self, wandb: Any) -> None:
        self.wandb = wandb
        self.is_logging = False  # In disabled mode, log() itself updates the summary.
        self.has_key = False
        self.summaries: list[tuple[Any, Log]] = []

    def login(self, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self.has_key = self.has_key or bool(options.get("key") or any(args))
        return real(*args, **options) if self.has_key or has_account() else False

    def init(self, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        mode = options.get("mode") or os.environ.get("WANDB_MODE") or "online"
        lacks_account = mode == "online" and not self.has_key and not has_account()
        if lacks_account:
            options["mode"] = "offline"
        elif mode == "online":
            with contextlib.suppress(Exception):  # It may have read the variable already.
                self.wandb.setup().settings.sweep_id = None
        run = outside_sweep(real, *args, **options)
        if lacks_account:
            for owner in (run, self.wandb):
                owner.use_artifact = owner.use_model = refuse_download
        return self.watch_run(run, options)

    def attach(self, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        """Called when a spawned process, such as one of Lightning's, joins its parent's run."""
        run = real(*args, **options)
        return run and self.watch_run(run, {})

    def watch_run(self, run: Any, options: dict[str, Any]) -> Any:
        type(run).sweep_id = SWEEP_ID
        if getattr(run.log, "func", None) != self.log:
            log = start_log(run.id, options)
            self.summaries.append((run.summary, log))
            run.log = wrap(self.log, run.log, log)
            run.finish = wrap(finish, run.finish, log)
            if hasattr(run, "_finish"):
                run._finish = wrap(exit_block, run._finish, log)
        if self.wandb.run is run:
            self.wandb.log = run.log
        return run

    def log(self, real: Callable[..., Any], log: Log, data: Any, *args: Any, **options: Any) -> Any:
        given = {**dict(zip(("step", "commit"), args)), **options}  # noqa: B905
        log.add(data, given.get("step"), given.get("commit"))
        self.is_logging = True
        try:
            return real(data, *args, **options)
        finally:
            self.is_logging = False

    def watch_summary(self, kind: Any) -> None:
        """Patches update(), which every change of a summary's items or attributes goes through."""
        real = kind.update

        def update(summary: Any, d: Any) -> Any:
            for known, log in self.summaries:
                if known is summary and not self.is_logging:
                    log.summarise(d)
            return real(summary, d)

        kind.update = update


def finish(real: Callable[..., Any], log: Log, *args: Any, **options: Any) -> Any:
    log.finish(args[0] if args else options.get("exit_code"))
    return real(*args, **options)


def exit_block(real: Callable[..., Any], log: Log, *args: Any, **options: Any) -> Any:
    """Handles the end of a `with` block, which does not call the run's finish()."""
    log.exit_block(sys.exc_info()[1] if options.get("exit_code") else None)
    return real(*args, **options)


def refuse_download(*_args: Any, **_options: Any) -> None:
    raise sys.modules["wandb"].Error(
        "an artifact comes from W&B's servers, and this run is offline for lack of an account; "
        "set WANDB_API_KEY, and on a cluster name it in `secrets`"
    )


def wrap(hook: Callable[..., Any], real: Callable[..., Any], *more: Any) -> Callable[..., Any]:
    return functools.update_wrapper(functools.partial(hook, real, *more), real)


def outside_sweep(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Calls `real` with the sweep's id hidden, because W&B's servers do not know that sweep."""
    hidden = os.environ.pop("WANDB_SWEEP_ID", None)
    try:
        return real(*args, **options)
    finally:
        if hidden:
            os.environ["WANDB_SWEEP_ID"] = hidden


def install(wandb: Any) -> None:
    hooks = Hooks(wandb)
    join_sweep(wandb, publish_parameters)
    wandb.setup = wrap(outside_sweep, wandb.setup)
    wandb.login = wrap(outside_sweep, wrap(hooks.login, wandb.login))
    wandb.init = wrap(hooks.init, wandb.init)
    with contextlib.suppress(AttributeError):
        wandb._attach = wrap(hooks.attach, wandb._attach)
    with contextlib.suppress(AttributeError):
        hooks.watch_summary(wandb.sdk.wandb_summary.Summary)
