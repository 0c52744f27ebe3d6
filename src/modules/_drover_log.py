"""Hands what a script logs to drover, which follows a JSON Lines file."""

from __future__ import annotations

import atexit
import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import _drover_runs as runs

PATH = os.environ.get("_DROVER_LOG", os.devnull)
METRIC = os.environ.get("_DROVER_METRIC", "")
STEP = os.environ.get("_DROVER_STEP", "")
MOST_NAMES = 200

OPEN_LOGS: list[Log] = []


def numbers(data: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from numbers(value, f"{prefix}{key}.")
        elif not isinstance(value, (str, bytes, bool)):
            try:
                yield f"{prefix}{key}", float(value.item() if hasattr(value, "item") else value)
            except Exception:  # Images, tables and whole tensors each object in their own way.
                continue


def write(row: dict[str, float]) -> None:
    with open(PATH, "a") as file:
        file.write(f"{json.dumps(row)}\n")


def hint(text: str) -> None:
    """Call it at exit. If the task fails, drover adds the text to its reason."""
    print(f"drover: hint: {text}", file=sys.stderr)


class Log:
    """What one W&B run logs. Nothing is written until the metric has come, so a script that only
    prints that is read."""

    def __init__(self, run_id: str, options: Mapping[str, Any]) -> None:
        self.record = runs.start(run_id, options)
        self.step = self.record.next_step
        self.row: dict[str, float] = {}
        self.best = self.record.last.get(METRIC)
        self.has_metric = not METRIC
        OPEN_LOGS.append(self)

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
        if not self.has_metric or not self.row:
            return
        row, self.row = self.row, {}
        self.record.add(row, int(self.step))
        if not self.record.is_fold:
            write({**row, STEP: int(self.step)} if STEP == "_step" else row)

    def finish(self, exit_code: Any = None) -> None:
        if self not in OPEN_LOGS:
            return
        OPEN_LOGS.remove(self)
        self.flush()
        self.record.finish(exit_code)
        if self.row:
            names = ", ".join(list(self.row)[:20])
            print(f"drover: wandb.log was never given {METRIC}, only {names}", file=sys.stderr)

    def leave(self, error: BaseException | None) -> None:
        """Ends the run's `with` block."""
        self.finish(error.code if isinstance(error, SystemExit) else error is not None)


def close() -> None:
    for log in [log for log in OPEN_LOGS if log.record.pid == os.getpid()]:
        log.finish()
    means = runs.fold_means() if runs.is_first_process() else {}
    if METRIC in means:
        print(f"drover: {METRIC} is the mean of the folds' last values", file=sys.stderr)
        write(means)


atexit.register(close)
