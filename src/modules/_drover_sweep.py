"""Makes a task look like a run of a W&B sweep, to the real package and to the stub."""

from __future__ import annotations

import atexit
import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any

import _drover_runs as runs
from _drover_log import METRIC, Log, hint

PARAMS: dict[str, Any] = json.loads(os.environ.get("DROVER_PARAMS", "{}"))
SWEEP_ID = os.environ.get("DROVER_RUN", "drover")
SWEEP_KEYS = ("method", "metric", "parameters", "early_terminate", "run_cap")
MAX_QUOTE_LENGTH = 180  # A longer failure reason would be truncated.


def is_constant(parameter: Any) -> bool:
    return isinstance(parameter, Mapping) and "value" in parameter


def reject_own_sweep(sweep: Mapping[str, Any], count: int | None) -> None:
    keys = {key: sweep[key] for key in SWEEP_KEYS if key in sweep}
    if METRIC:
        keys.pop("metric", None)
    if count:
        keys["run_cap"] = count
    entries = [f"{key}: {json.dumps(value, default=to_json)}" for key, value in keys.items()]
    print("\n".join(f"drover: {entry}" for entry in entries), file=sys.stderr)
    quote = " and ".join(f"`{entry}`" for entry in entries)
    if len(quote) > MAX_QUOTE_LENGTH:
        quote = "the keys that this task's log shows"
    sys.exit(
        f"drover: the script defines its own sweep, but trials come from the run's file; "
        f"add {quote}"
    )


def to_json(value: Any) -> Any:
    """Converts NumPy's arrays and numbers for JSON."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


class Sweep:
    """Replaces `wandb.sweep` and `wandb.agent`, to run the one trial that drover has chosen."""

    def __init__(self, publish_parameters: Callable[[], object]) -> None:
        self.definition: Mapping[str, Any] = {}
        self.publish_parameters = publish_parameters

    def define(self, sweep: Any, *_args: Any, **_options: Any) -> str:
        self.definition = sweep() if callable(sweep) else sweep
        return SWEEP_ID

    def agent(
        self,
        sweep_id: str,
        function: Any = None,
        entity: Any = None,
        project: Any = None,
        count: int | None = None,
        **_options: Any,
    ) -> None:
        parameters = self.definition.get("parameters") or {}
        varied = [name for name, parameter in parameters.items() if not is_constant(parameter)]
        missing = [name for name in varied if name not in PARAMS]
        if varied and missing == varied:
            reject_own_sweep(self.definition, count)
        if not parameters and not PARAMS:
            sys.exit("drover: wandb.agent has no sweep to run; add `parameters` to the run's file")
        if missing:
            names = ", ".join(missing)
            atexit.register(hint, f"the script's sweep varies {names}, but the run's file does not")
        for name in parameters.keys() - varied:
            PARAMS.setdefault(name, parameters[name]["value"])
        self.publish_parameters()
        if function:
            function()


def has_event_file() -> bool:
    folders = ("_DROVER_PRIVATE", "DROVER_OUTPUT_DIR", "DROVER_CHECKPOINT_DIR")
    return any(
        "tfevents" in name
        for variable in folders
        for _, _, names in os.walk(os.environ.get(variable, os.devnull))
        for name in names
    )


def check_tensorboard(log: Log) -> None:
    if METRIC not in log.record.last and not has_event_file():
        hint(
            "sync_tensorboard found no event file in the task's own folders; "
            "have the writer log under ${output_dir}"
        )


def start_log(run_id: str, options: Mapping[str, Any]) -> Log:
    log = Log(run_id, options)
    if METRIC and (options.get("sync_tensorboard") or options.get("tensorboard")):
        atexit.register(check_tensorboard, log)
    return log


def join_sweep(wandb: Any, publish_parameters: Callable[[], object]) -> None:
    """Sets the sweep's id, which scripts check before they use the config, and its agent."""
    if runs.is_first_process():  # Its children inherit the id, unless the script has unset it.
        os.environ["WANDB_SWEEP_ID"] = SWEEP_ID
    sweep = Sweep(publish_parameters)
    wandb.sweep, wandb.agent = sweep.define, sweep.agent
    publish_parameters()
