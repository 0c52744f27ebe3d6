"""What every contender is asked to do, and how it is timed."""

import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
SCRATCH = BUILD / "bench"
PARALLEL = 2
REDIS_KEY = "items"


class BenchError(Exception):
    """A measurement could not be made, or the work behind it was not all done."""


@dataclass(frozen=True)
class Place:
    """Where drover runs: words to put before it, and options for `drover run`."""

    prefix: Sequence[str]
    options: Sequence[str]


HERE = Place((), ())


@dataclass(frozen=True)
class Workload:
    """Runs `command` so many times. Each run prints `loss=NUMBER`."""

    command: Sequence[str]
    trials: int
    parallel: int = PARALLEL
    place: Place = HERE
    from_lines: bool = False  # as a queue, with a line of a file for each trial
    redis_port: int = 0  # as a queue, from the list that a Redis on this port has
    source_files: int = 0  # so many files of code lie in the project's folder
    data_mib: int = 0  # and a data file of this size
    files: Mapping[str, str] = field(default_factory=dict)  # and these, with their text
    keys: Mapping[str, object] = field(default_factory=dict)  # replace those of a sweep's file


@dataclass(frozen=True)
class Outcome:
    """One whole process, from its start to its exit, and the value that each trial gave."""

    started_at: float  # seconds since the Unix epoch
    seconds: float
    values: Sequence[float]


Contender = Callable[[Workload], Outcome]


def note(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def time_process(argv: Sequence[str | Path], stdin: str = "") -> Outcome:
    """Times a process that prints `loss=NUMBER` once for each trial."""
    started_at, start = time.time(), time.perf_counter()
    done = subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, text=True, check=True)
    values = [float(line.removeprefix("loss=")) for line in done.stdout.splitlines()]
    return Outcome(started_at, time.perf_counter() - start, values)
