"""Tells a trial's own W&B runs apart from those of its cross-validation folds.

The runs may be in several processes, so each is recorded in a file, in a folder that the agent
deletes after the attempt. The agent also reads `exit-code` there; see agent/python_path.h.
"""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import hashlib
import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ["_DROVER_LOG"] + ".runs") if "_DROVER_LOG" in os.environ else None
FIRST_PROCESS = os.environ.setdefault("_DROVER_FIRST_PROCESS", str(os.getpid()))
MAX_NAMES = 2000


def is_first_process() -> bool:
    """False in the children of a process that has imported wandb."""
    return str(os.getpid()) == FIRST_PROCESS


def write_file(name: str, text: str) -> None:
    if FOLDER:
        FOLDER.mkdir(exist_ok=True)
        temporary = FOLDER / f"{name}.tmp-{os.urandom(4).hex()}"
        temporary.write_text(text)
        temporary.replace(FOLDER / name)


@contextlib.contextmanager
def locked() -> Iterator[None]:
    with open(FOLDER / "lock" if FOLDER else os.devnull, "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def are_ids(first: str, second: str) -> bool:
    """True for two words such as 9f3ac01b, or two that wandb.util.generate_id() may give."""
    words = (first, second)
    are_hex = [bool(re.fullmatch(r"[0-9a-f]{4,}", word)) for word in words]
    if any(are_hex):
        return all(are_hex)
    return len(first) == len(second) >= 6 and any(re.search(r"\d[a-z]", word) for word in words)


def words_match(first: str, second: str) -> bool:
    return re.sub(r"\d+", "#", first) == re.sub(r"\d+", "#", second) or are_ids(first, second)


def are_alike(first: str, second: str) -> bool:
    """True if two labels differ at most in digits and random ids."""
    ours, theirs = (re.findall(r"[^\W_]+", label.lower()) for label in (first, second))
    return len(ours) == len(theirs) and all(map(words_match, ours, theirs))


@dataclasses.dataclass
class Record:
    id: str
    label: str  # its name and job type
    rank: str
    is_in_sweep: bool
    pid: int = 0
    parent_pid: int = 0
    started: float = dataclasses.field(default_factory=time.time)
    repeat: int = 1  # counts the runs of one kind, such as folds; 0 for a run that sums them up
    next_step: int = 0
    last: dict[str, float] = dataclasses.field(default_factory=dict)
    has_ended: bool = False
    has_failed: bool = False

    def save(self) -> None:
        write_file(f"{hashlib.sha256(self.id.encode()).hexdigest()}.json", json.dumps(vars(self)))

    def encloses(self, other: Record) -> bool:
        """True if `other` ran inside this run. A run with a number in its label is a fold."""
        is_inside = self.pid == other.parent_pid or (self.pid == other.pid and other.has_ended)
        return self.started < other.started and is_inside and not re.search(r"\d", self.label)

    def is_like(self, other: Record) -> bool:
        return self.rank == other.rank and are_alike(self.label, other.label)

    def find_repeat(self, names: Set[str]) -> int:
        others = [other for other in read_all() if other.id != self.id and other.is_in_sweep]
        alike = [other for other in others if self.is_like(other) and not self.encloses(other)]
        earlier = [o.repeat for o in alike if names <= o.last.keys() and not o.has_failed]
        if earlier and not self.last:
            write_file("repeats", "")
            return max(earlier) + 1
        return 0 if any(other.repeat > 1 and other not in alike for other in others) else 1

    def add(self, row: Mapping[str, float], step: int) -> None:
        """Records a row. A fold's is saved at once, since its process may never call finish()."""
        self.next_step = step + 1
        is_full = len(self.last) >= MAX_NAMES
        kept = {name: value for name, value in row.items() if not is_full or name in self.last}
        if self.is_in_sweep and kept.keys() <= self.last.keys():
            self.last.update(kept)
            return
        with locked():
            if self.is_in_sweep and self.repeat == 1:
                self.repeat = self.find_repeat(kept.keys())
            self.last.update(kept)
            self.save()

    def finish(self, exit_code: Any) -> None:
        self.has_ended, self.has_failed = True, bool(exit_code)
        self.save()
        if self.is_in_sweep:
            write_file(
                "exit-code", str(int(exit_code if isinstance(exit_code, int) else self.has_failed))
            )


def has_repeats() -> bool:
    return FOLDER is not None and (FOLDER / "repeats").exists()


def read_all() -> list[Record]:
    paths = FOLDER.glob("*.json") if FOLDER else ()
    return [Record(**json.loads(path.read_text())) for path in paths]


def start(run_id: str, options: Mapping[str, Any]) -> Record:
    """Returns the record of a new or resumed run.

    As in W&B's own example, a script takes a fold's run out of the sweep by unsetting the sweep's
    variables, and returns to the trial's run by its id. The ranks of distributed training are not
    repeats of each other.
    """
    known = {record.id: record for record in read_all()}
    label = f"{options.get('name')} {options.get('job_type')}"
    rank = os.environ.get("RANK") or os.environ.get("LOCAL_RANK") or "0"
    is_in_sweep = not known or "WANDB_SWEEP_ID" in os.environ
    record = known.get(run_id) or Record(run_id, label, rank, is_in_sweep)
    record.pid, record.parent_pid = os.getpid(), os.getppid()
    record.save()
    return record


def outside_means() -> dict[str, float]:
    """Returns the mean last value of each metric that only runs outside the sweep have logged."""
    records = sorted(read_all(), key=lambda record: record.started)
    own = {name for record in records if record.is_in_sweep for name in record.last}
    values: dict[str, list[float]] = {}
    for record in records:
        for name, value in record.last.items():
            if name not in own:
                values.setdefault(name, []).append(value)
    return {name: sum(each) / len(each) for name, each in values.items()}
