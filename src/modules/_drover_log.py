"""Hands what a script logs to drover, which follows a JSON Lines file."""

from __future__ import annotations

import atexit
import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

PATH = os.environ.get("_DROVER_LOG", os.devnull)
PARAMS: dict[str, Any] = json.loads(os.environ.get("DROVER_PARAMS", "{}"))
METRIC = os.environ.get("_DROVER_METRIC", "")
STEP = os.environ.get("_DROVER_STEP", "")
SWEEP_ID = os.environ.get("DROVER_RUN", "drover")
MOST_NAMES = 200


def numbers(data: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from numbers(value, f"{prefix}{key}.")
        elif not isinstance(value, (str, bytes, bool)):
            try:
                yield f"{prefix}{key}", float(value.item() if hasattr(value, "item") else value)
            except Exception:  # Images, tables and whole tensors each object in their own way.
                continue


class Log:
    """Nothing is written until the metric has come, so a script that only prints that is read."""

    def __init__(self) -> None:
        self.row: dict[str, float] = {}
        self.step = 0
        self.best: float | None = None
        self.has_metric = not METRIC
        atexit.register(self.close)

    def add(self, data: object, step: int | None = None, commit: bool | None = None) -> None:
        """Calls for one `step` make one row, which waits only while it lacks drover's own step."""
        if step is not None and step != self.step:
            self.flush()
            self.step = step
        self.gather(data)
        if commit or (commit is None and step is None):
            self.flush()
            self.step += 1
        elif commit is None and (STEP in ("", "_step", *self.row) or METRIC not in self.row):
            self.flush()

    def summarise(self, data: object) -> None:
        self.gather(data)
        self.flush()

    def gather(self, data: object) -> None:
        for name, value in numbers(data) if isinstance(data, Mapping) else ():
            if name in (METRIC, STEP) or name in self.row or len(self.row) < MOST_NAMES:
                self.row[name] = value

            # This is what define_metric(name, summary="min") calls its summary.
            if METRIC in (f"{name}.min", f"{name}.max"):
                choose = min if METRIC.endswith("min") else max
                self.best = value if self.best is None else choose(self.best, value)
                self.row[METRIC] = self.best

    def flush(self) -> None:
        self.has_metric = self.has_metric or METRIC in self.row
        if self.has_metric and self.row:
            if STEP == "_step":
                self.row[STEP] = int(self.step)
            line, self.row = json.dumps(self.row), {}
            with open(PATH, "a") as file:
                file.write(f"{line}\n")

    def close(self) -> None:
        self.flush()
        if self.row:
            names = ", ".join(list(self.row)[:20])
            print(f"drover: wandb.log was never given {METRIC}, only {names}", file=sys.stderr)


LOG = Log()


def join_sweep(wandb: Any) -> None:
    """Scripts look for a sweep's id before they trust the config, and some start its agent."""

    def agent(sweep_id: str, function: Any = None, *_args: Any, **_options: Any) -> None:
        if function:
            function()

    os.environ["WANDB_SWEEP_ID"] = SWEEP_ID
    wandb.sweep = lambda *_args, **_options: SWEEP_ID
    wandb.agent = agent
