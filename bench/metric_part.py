"""What it costs to keep every metric of every epoch, and to ask for them."""

import subprocess
import time
from collections.abc import Iterator
from statistics import median

import runs
from parts import DROVER, ROUNDS, Figure, Settings, check_complete, under
from workload import BenchError, Workload, note

EPOCHS = 100
NAMES = 10
FULL_TRIALS = 10_000
FULL_STATE_MB = 300

# The cost of names is measured on fewer trials, and within the 256 names that a result lists.
FEW_NAMES, MANY_NAMES = 20, 200
NAME_EPOCHS = 20
TRIALS_FOR_EACH_NAME_TRIAL = 10
MOST_GROWTH = 15

QUESTIONS = (
    ("results",),
    ("results", "--json"),
    ("results", "--csv"),
    ("results", "--maximize", "m1"),
    ("curves",),
)

# Each line has the epoch and ten metrics, to four decimals. The first of all is the loss.
TRIAL = """BEGIN {
    srand(ENVIRON["DROVER_TASK"] + 0)
    for (e = 1; e <= epochs; e++)
        for (n = 0; n < names; n++)
            printf "%s %s=%.4f%s", n % 10 ? "" : "epoch=" e, n ? "m" n : "loss",
                exp(-e / 20) + rand() / 10, n % 10 == 9 ? "\\n" : ""
}"""


def workload_of(trials: int, epochs: int, names: int) -> Workload:
    return Workload(("awk", "-v", f"epochs={epochs}", "-v", f"names={names}", TRIAL), trials)


def answer_ms(run: runs.Run, question: tuple[str, ...]) -> float:
    """The run is at rest, so this includes starting its coordinator."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        subprocess.run(
            [*run.drover, question[0], runs.NAME, *question[1:]],
            env=run.environment,
            stdout=subprocess.DEVNULL,
            check=True,
        )
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def state_mb(run: runs.Run) -> float:
    return sum(path.stat().st_size for path in run.home.rglob("*") if path.is_file()) / 1e6


def finish(run: runs.Run, workload: Workload, epochs: int, names: int) -> float:
    """Checks that every number was kept, and returns the run's seconds."""
    outcome = run.finish()
    check_complete(DROVER, outcome, workload)
    last = f"m{names - 1}"
    points = run.call("curves", str(workload.trials), "--metric", last, "--csv").stdout
    if len(points.splitlines()) != 1 + epochs:
        raise BenchError(f"the last trial lacks the {epochs} points of {last}")
    return outcome.seconds


def many_trials(settings: Settings) -> Iterator[Figure]:
    trials = settings.metric_trials
    workload = workload_of(trials, EPOCHS, NAMES)
    at = f"{trials:,} trials of {EPOCHS} epochs and {NAMES} metrics"
    note(f"running {at}")
    with runs.started(settings.binary, workload) as run:
        yield Figure(f"{at}: the run", f"{finish(run, workload, EPOCHS, NAMES):.1f} s")
        limit = round(FULL_STATE_MB * trials / FULL_TRIALS)
        yield under(f"{at}: the state, with the logs", state_mb(run), limit, "MB")
        for question in QUESTIONS:
            yield under(f"{at}: `{' '.join(question)}`", answer_ms(run, question), 1000, "ms")


def cost_of_names(settings: Settings, names: int) -> dict[str, float]:
    trials = max(settings.metric_trials // TRIALS_FOR_EACH_NAME_TRIAL, 2)
    workload = workload_of(trials, NAME_EPOCHS, names)
    note(f"running {trials:,} trials with {names:,} metrics")
    with runs.started(settings.binary, workload) as run:
        return {
            "the run, in s": finish(run, workload, NAME_EPOCHS, names),
            "the state, in MB": state_mb(run),
            **{f"`{' '.join(words)}`, in ms": answer_ms(run, words) for words in QUESTIONS},
        }


def metrics(settings: Settings) -> Iterator[Figure]:
    yield from many_trials(settings)
    few, many = cost_of_names(settings, FEW_NAMES), cost_of_names(settings, MANY_NAMES)
    for measure in few:
        growth = many[measure] / few[measure]
        yield Figure(
            f"From {FEW_NAMES:,} metrics to {MANY_NAMES:,}: {measure}",
            f"{few[measure]:.1f} to {many[measure]:.1f}, {growth:.1f} times",
            f"under {MOST_GROWTH} times",
            growth < MOST_GROWTH,
        )
