"""Tells a trial's own W&B runs from those of its folds.

The runs may be in several processes, so each has a file in a folder that the agent deletes after
the attempt. The agent also reads the file `exit-code` there: see agent/python.h.
"""

from __future__ import annotations

import hashlib
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ["_DROVER_LOG"] + ".runs") if "_DROVER_LOG" in os.environ else None
FIRST_PROCESS = os.environ.setdefault("_DROVER_FIRST_PROCESS", str(os.getpid()))


def is_first_process() -> bool:
    """False in the children of a process that has imported wandb."""
    return str(os.getpid()) == FIRST_PROCESS


def put(name: str, text: str) -> None:
    if FOLDER:
        FOLDER.mkdir(exist_ok=True)
        draft = FOLDER / f"{name}.draft-{os.urandom(4).hex()}"
        draft.write_text(text)
        draft.replace(FOLDER / name)


class Record:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.id: str = stored["id"]
        self.is_fold: bool = stored["is_fold"]
        self.pid: int = stored.get("pid", os.getpid())
        self.started: float = stored.get("started", time.time())
        self.next_step: int = stored.get("next_step", 0)
        self.last: dict[str, float] = stored.get("last", {})
        self.has_failed: bool = stored.get("has_failed", False)

    def save(self) -> None:
        put(f"{hashlib.sha256(self.id.encode()).hexdigest()}.json", json.dumps(vars(self)))

    def add(self, row: Mapping[str, float], step: int) -> None:
        self.last.update(row)
        self.next_step = step + 1
        self.save()

    def finish(self, exit_code: Any) -> None:
        self.has_failed = bool(exit_code)
        self.save()
        if not self.is_fold:
            put("exit-code", str(int(exit_code if isinstance(exit_code, int) else self.has_failed)))


def read_all() -> list[Record]:
    paths = FOLDER.glob("*.json") if FOLDER else ()
    return [Record(json.loads(path.read_text())) for path in paths]


def start(run_id: str, options: Mapping[str, Any]) -> Record:
    """As W&B's own example shows, a script takes a fold's run out of the sweep by unsetting the
    sweep's variables, and goes back to the trial's run by its id."""
    known = {record.id: record for record in read_all()}
    is_fold = bool(known) and "WANDB_SWEEP_ID" not in os.environ
    record = known.get(run_id) or Record({"id": run_id, "is_fold": is_fold})
    record.pid = os.getpid()
    record.save()
    return record


def fold_means() -> dict[str, float]:
    """For each name that only folds have logged, the mean of their last values."""
    records = read_all()
    own = {name for record in records if not record.is_fold for name in record.last}
    values: dict[str, list[float]] = {}
    for record in sorted(records, key=lambda record: record.started):
        for name in record.last.keys() - own:
            values.setdefault(name, []).append(record.last[name])
    return {name: sum(each) / len(each) for name, each in values.items()}
