"""What a trial's private folder costs in a project with many files, or with a large one."""

import functools
from collections.abc import Iterator, Sequence
from statistics import median

import runs
from parts import CLOCK, Figure, Settings, first_trial_ms, take_turns, under
from workload import Outcome, Workload

TRIALS = 100
SOURCE_FILES = 2_000
DATA_MIB = 2_048

# It leaves a file to be found, published and cleared away, and fails if it finds another trial's.
TRIAL = ("/bin/sh", "-c", f"set -Ce; echo weights >best.pt; exec {' '.join(CLOCK)}")


def later_trial_ms(outcomes: Sequence[Outcome]) -> float:
    """The mean time from one trial to the next, on a single worker."""
    return 1000 * median((max(one.values) - min(one.values)) / (TRIALS - 1) for one in outcomes)


def folders(settings: Settings) -> Iterator[Figure]:
    contender = functools.partial(runs.sweep, settings.binary)
    empty, large, with_data = take_turns(
        {
            "an empty project": (contender, Workload(TRIAL, TRIALS, 1)),
            "many files": (contender, Workload(TRIAL, TRIALS, 1, source_files=SOURCE_FILES)),
            "a data file": (contender, Workload(TRIAL, 1, 1, data_mib=DATA_MIB)),
        }
    ).values()
    first = first_trial_ms(large) - first_trial_ms(empty)
    later = later_trial_ms(large) - later_trial_ms(empty)
    mean = (first + (TRIALS - 1) * later) / TRIALS
    adds = f"A project of {SOURCE_FILES:,} files adds"
    yield Figure(f"{adds} to a worker's first trial, with storing the code", f"{first:.1f} ms")
    yield Figure(f"{adds} to each later trial", f"{later:.1f} ms")
    yield under(f"{adds} to a trial, in the mean of {TRIALS}", mean, 50, "ms")
    measure = f"Time to the first trial with a data file of {DATA_MIB // 1024} GiB"
    yield under(measure, first_trial_ms(with_data), 1000, "ms")
