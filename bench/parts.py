"""The measurements, each with its target."""

import functools
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import peers
import process
import runs
from workload import PARALLEL, BenchError, Contender, Outcome, Workload, note

DROVER = "drover"
ECHO = ("/bin/echo", "loss=0.5")
CLOCK = ("/bin/date", "+loss=%s.%N")  # reports the time at which it ran
ROUNDS = 3
POLL_S = 0.25
IDLE_S = 10


@dataclass(frozen=True)
class Settings:
    binary: Path
    rate_trials: int
    scale_trials: int
    with_optuna: bool
    checkpoint_mb: int
    metric_trials: int
    baseline: Path | None
    preload_trials: int
    frameworks: Sequence[str]  # empty for all
    contenders: Sequence[str]  # empty for all


@dataclass(frozen=True)
class Figure:
    measure: str
    result: str
    target: str = ""
    met: bool | None = None


def under(measure: str, value: float, limit: float, unit: str) -> Figure:
    return Figure(measure, f"{value:.1f} {unit}", f"under {limit} {unit}", value < limit)


def check_complete(name: str, outcome: Outcome, workload: Workload) -> None:
    if len(outcome.values) != workload.trials:
        raise BenchError(f"{name} gave {len(outcome.values)} values in {workload.trials} trials")


def take_turns(entries: dict[str, tuple[Contender, Workload]]) -> dict[str, list[Outcome]]:
    """A change in the machine's load so falls on them all."""
    outcomes: dict[str, list[Outcome]] = {name: [] for name in entries}
    for number in range(1, ROUNDS + 1):
        for name, (contender, workload) in entries.items():
            outcome = contender(workload)
            check_complete(name, outcome, workload)
            note(f"round {number} of {ROUNDS}: {name} took {outcome.seconds:.2f} s")
            outcomes[name].append(outcome)
    return outcomes


def race(settings: Settings, workload: Workload) -> dict[str, list[Outcome]]:
    contenders: dict[str, Contender] = {
        peers.XARGS: peers.xargs,
        DROVER: functools.partial(runs.sweep, settings.binary),
        **(peers.optuna_contenders() if settings.with_optuna else {}),
    }
    return take_turns({name: (contender, workload) for name, contender in contenders.items()})


def rate(settings: Settings) -> Iterator[Figure]:
    trials = settings.rate_trials
    rates = {
        name: trials / median(outcome.seconds for outcome in outcomes)
        for name, outcomes in race(settings, Workload(ECHO, trials)).items()
    }
    for name, per_second in rates.items():
        ratio = per_second / rates[peers.XARGS]
        measure = f"Rate on {trials:,} trials: {name}"
        result = f"{per_second:,.0f}/s, {ratio:.2f} of xargs"
        if name == DROVER:
            yield Figure(measure, result, "at least 0.7 of xargs", ratio >= 0.7)
        else:
            yield Figure(measure, result)


def first_trial_ms(outcomes: Sequence[Outcome]) -> float:
    """For trials of CLOCK."""
    return 1000 * median(min(outcome.values) - outcome.started_at for outcome in outcomes)


def start(settings: Settings) -> Iterator[Figure]:
    for name, outcomes in race(settings, Workload(CLOCK, PARALLEL)).items():
        delay_ms = first_trial_ms(outcomes)
        measure = f"Time to the first trial: {name}"
        if name == DROVER:
            yield under(measure, delay_ms, 50, "ms")
        else:
            yield Figure(measure, f"{delay_ms:.1f} ms")


@dataclass
class Watch:
    """What polling `status` showed of a run."""

    progress: list[tuple[float, int]] = field(default_factory=list)  # seconds, trials done
    status_ms: list[float] = field(default_factory=list)
    memory_mib: float = 0

    def poll(self, run: runs.Run) -> None:
        asked = run.elapsed()
        status = run.ask("status")
        self.status_ms.append(1000 * (run.elapsed() - asked))
        self.progress.append((asked, status["tasks"].get("succeeded", 0)))
        if pid := (status["coordinator"] or {}).get("pid"):
            self.memory_mib = max(self.memory_mib, process.peak_memory_mib(pid))


def time_of_trial(progress: Sequence[tuple[float, int]], trial: float) -> float:
    """When so many trials were done, between the polls on either side."""
    for (before, done_before), (after, done_after) in itertools.pairwise([(0.0, 0), *progress]):
        if done_before < trial <= done_after:
            return before + (after - before) * (trial - done_before) / (done_after - done_before)
    raise BenchError(f"status never showed {trial:.0f} trials done")


def scale(settings: Settings) -> Iterator[Figure]:
    trials = settings.scale_trials
    workload = Workload(ECHO, trials)
    during, after = Watch(), Watch()
    note(f"running {trials:,} trials")
    with runs.started(settings.binary, workload) as run:
        run.wait_until_running()
        during.poll(run)
        while run.cli.poll() is None:
            time.sleep(POLL_S)
            during.poll(run)
        check_complete(DROVER, run.finish(), workload)
        for _ in range(ROUNDS):
            after.poll(run)
    if during.memory_mib == 0:
        raise BenchError("the run ended before its coordinator was seen; raise --scale")

    # The last span stops just short of the end, which a poll sees late.
    tenth = trials / 10
    done_at = functools.partial(time_of_trial, during.progress)
    end = max(done for _, done in during.progress if done < trials)
    if end <= tenth:
        raise BenchError("the run was too short to compare its tenths; raise --scale")
    first, last = tenth / done_at(tenth), tenth / (done_at(end) - done_at(end - tenth))

    at = f"At {trials:,} trials"
    yield Figure(f"{at}: rate of the first and last tenths", f"{first:,.0f}/s, {last:,.0f}/s")
    yield under(f"{at}: drop in rate", 100 * (1 - last / first), 20, "%")
    yield under(f"{at}: the coordinator's peak memory", during.memory_mib, 30, "MiB")
    yield Figure(f"{at}: `status` during the run, median", f"{median(during.status_ms):.1f} ms")
    slowest = f"slowest of {len(during.status_ms)}"
    yield under(f"{at}: `status` during the run, {slowest}", max(during.status_ms), 100, "ms")
    yield under(f"{at}: `status` after the run, median", median(after.status_ms), 100, "ms")


def idle(settings: Settings) -> Iterator[Figure]:
    """No measurable CPU is taken to mean less than one tick, which is the least that top shows."""
    note(f"watching an idle run for {IDLE_S} s")
    with runs.started(settings.binary, Workload(("/bin/sleep", "600"), PARALLEL)) as run:
        run.wait_until_running()
        time.sleep(2)
        status = run.ask("status")
        if status["tasks"].get("running") != PARALLEL:
            raise run.fail("the sleeping tasks are not all running")
        agents = {worker["pid"] for worker in status["workers"]}
        groups = {
            "coordinator": {status["coordinator"]["pid"]},
            "agents and their runners": agents.union(*map(process.children, agents)),
            "attached CLI": {run.cli.pid},
        }

        def used_ms() -> dict[str, float]:
            return {
                name: 1000 * sum(map(process.cpu_seconds, pids)) for name, pids in groups.items()
            }

        before = used_ms()
        time.sleep(IDLE_S)
        spent = {name: used - before[name] for name, used in used_ms().items()}
    for name, spent_ms in spent.items():
        yield Figure(f"CPU in {IDLE_S} idle seconds: {name}", f"{spent_ms:.1f} ms")
    yield under(f"CPU in {IDLE_S} idle seconds: all together", sum(spent.values()), 10, "ms")
