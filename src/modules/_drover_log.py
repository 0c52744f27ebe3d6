"""Writes what a script logs to a JSON Lines file, which the agent tails."""

from __future__ import annotations

import atexit
import json
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import _drover_runs as runs

PATH = os.environ.get("_DROVER_LOG", os.devnull)
METRICS = os.environ.get("_DROVER_METRIC", "").split("\n")  # the objectives, and those of `require`
METRIC = METRICS[0]
STEP = os.environ.get("_DROVER_STEP", "")
NAMES_PER_LINE = 200  # drover reads no more than 256.

OPEN_LOGS: list[Log] = []


def numbers(data: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from numbers(value, f"{prefix}{key}.")
        elif not isinstance(value, (str, bytes, bool)):
            try:
                yield f"{prefix}{key}", float(value.item() if hasattr(value, "item") else value)
            except Exception:  # Images, tables and whole tensors each raise a different error.
                continue


def write(row: dict[str, float], counters: dict[str, int]) -> None:
    """Appends a row. A long one is split, with the metrics first and `metric.step` on each line."""
    names = list(row)
    if len(names) > NAMES_PER_LINE:
        names.sort(key=lambda name: name not in METRICS)
    shared = {**({STEP: row[STEP]} if STEP in row else {}), **counters}
    lines = [
        json.dumps({**{name: row[name] for name in names[at : at + NAMES_PER_LINE]}, **shared})
        for at in range(0, len(names), NAMES_PER_LINE)
    ]
    with open(PATH, "ab", buffering=0) as file:  # One write, since other processes append too.
        file.write("".join(f"{line}\n" for line in lines).encode())


def hint(text: str) -> None:
    """Prints a hint, which drover adds to a failed task's reason. Call it at exit."""
    print(f"drover: hint: {text}", file=sys.stderr)


class Log:
    """What one W&B run logs."""

    def __init__(self, run_id: str, options: Mapping[str, Any]) -> None:
        self.record = runs.start(run_id, options)
        self.step = self.record.next_step
        self.row: dict[str, float] = {}
        self.best = {name: self.record.last[name] for name in METRICS if name in self.record.last}
        self.is_step_given = False  # A count of calls is wrong for a resumed script.
        OPEN_LOGS.append(self)

    def add(self, data: object, step: int | None = None, commit: bool | None = None) -> None:
        """Merges calls for one `step` into a row, held back only while it lacks `metric.step`."""
        self.is_step_given = self.is_step_given or step is not None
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
            self.row[name] = value

            # This is what define_metric(name, summary="min") calls its summary.
            for summary, choose in ((f"{name}.min", min), (f"{name}.max", max)):
                if summary in METRICS:
                    best = choose(self.best.get(summary, value), value)
                    self.row[summary] = self.best[summary] = best

    def flush(self) -> None:
        if not self.row:
            return
        row, self.row = self.row, {}
        self.record.add(row, int(self.step))
        counters = {"_step": int(self.step)}
        if self.is_step_given and "step" not in row:
            counters["step"] = int(self.step)
        if runs.has_repeats():
            counters["_run"] = self.record.repeat
        if self.record.is_in_sweep:
            write(row, counters)

    def finish(self, exit_code: Any = None) -> None:
        if self not in OPEN_LOGS:
            return
        OPEN_LOGS.remove(self)
        self.flush()
        self.record.finish(exit_code)

    def exit_block(self, error: BaseException | None) -> None:
        """Ends the run's `with` block."""
        self.finish(error.code if isinstance(error, SystemExit) else error is not None)


def close() -> None:
    for log in [log for log in OPEN_LOGS if log.record.pid == os.getpid()]:
        log.finish()
    means = runs.outside_means() if runs.is_first_process() else {}
    if METRIC in means:
        print(f"drover: {METRIC} is the mean of the folds' last values", file=sys.stderr)
    if means:
        write(means, {"_step": max(record.next_step for record in runs.read_all())})


atexit.register(close)
