"""Replays real learning curves through drover's stopper and Optuna's pruners."""

import argparse
import contextlib
import ctypes
import functools
import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import peers
from workload import BUILD, BenchError, note

SHIM = "bench/libstopping_shim.so"
MARGIN = 0.01
MOST_COST = 1 / 3
RULES = [
    "auto",
    "{type: hyperband, min_iter: 2}",
    "{type: hyperband, min_iter: 3}",
    "{type: median}",
]

Curve = Sequence[float]  # one value for each epoch; lower is better
Judge = Callable[[int, int, float], bool]  # given a trial, an epoch and a value: whether to stop
Rule = Callable[[Sequence[Curve], int], contextlib.AbstractContextManager[Judge]]


@dataclass(frozen=True)
class Replay:
    regret: float  # how far the best value that was seen is above the best that could have been
    cost: float  # the share of all epochs that ran


def read_tasks(path: Path) -> dict[str, list[Curve]]:
    tasks = defaultdict(list)
    try:
        for entry in json.loads(path.read_text()):
            name = f"{entry['dataset_name']}, {entry['basemodel']}"
            tasks[name].append(entry["perplexity_curve"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BenchError(f"{path} is not a file of NMTLC curves: {error!r}") from error
    return tasks


@functools.cache
def load_shim() -> ctypes.CDLL:
    subprocess.run(["ninja", "-C", BUILD / "release", SHIM], stdout=sys.stderr, check=True)
    shim = ctypes.CDLL(str(BUILD / "release" / SHIM))
    handle, size, real = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_double
    shim.replay_open.argtypes, shim.replay_open.restype = [ctypes.c_char_p, size], handle
    shim.replay_report.argtypes = [handle, size, real, real]
    shim.replay_report.restype = ctypes.c_bool
    shim.replay_finish.argtypes, shim.replay_finish.restype = [handle, size], None
    shim.replay_close.argtypes, shim.replay_close.restype = [handle], None
    return shim


@contextlib.contextmanager
def drover_rule(early_terminate: str, curves: Sequence[Curve], _seed: int) -> Iterator[Judge]:
    sweep = (
        "{command: train, method: random, parameters: {x: {min: 0.0, max: 1.0}},"
        f" metric: {{name: perplexity, step: epoch}}, early_terminate: {early_terminate}}}"
    )
    shim = load_shim()
    handle = shim.replay_open(sweep.encode(), len(curves))
    if not handle:
        raise BenchError(f"drover refuses {early_terminate}")

    def judge(trial: int, epoch: int, value: float) -> bool:
        stops: bool = shim.replay_report(handle, trial, epoch, value)
        if early_terminate == "auto" and epoch == len(curves[trial]):  # It learns the length so.
            shim.replay_finish(handle, trial)
        return stops

    try:
        yield judge
    finally:
        shim.replay_close(handle)


@contextlib.contextmanager
def optuna_rule(pruner: str, curves: Sequence[Curve], seed: int) -> Iterator[Judge]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    settings: dict[str, dict[str, int]] = {
        "SuccessiveHalvingPruner": {"min_resource": 2, "reduction_factor": 3},
        "HyperbandPruner": {"min_resource": 2, "max_resource": max(map(len, curves))},
        "MedianPruner": {},
    }
    study = optuna.create_study(
        study_name=str(seed),  # Hyperband's brackets are drawn from the name.
        sampler=optuna.samplers.RandomSampler(seed),
        pruner=getattr(optuna.pruners, pruner)(**settings[pruner]),
    )
    trials = {}
    rungs = {2 * 3**k for k in range(20)}

    def judge(trial: int, epoch: int, value: float) -> bool:
        if epoch == 1:
            trials[trial] = study.ask()
        stops = False
        if pruner == "MedianPruner" or epoch in rungs:  # The others decide nothing in between.
            trials[trial].report(value, epoch)
            stops = trials[trial].should_prune()
        if epoch == len(curves[trial]):
            study.tell(trials[trial], min(curves[trial]))
        elif stops:
            study.tell(trials[trial], state=optuna.trial.TrialState.PRUNED)
        return stops

    yield judge


def replay(curves: Sequence[Curve], judge: Judge, parallel: int) -> Replay:
    """Every epoch takes as long as any other, so the running trials report in turn."""
    waiting = list(reversed(range(len(curves))))
    epochs_run = [0] * len(curves)
    running: list[int] = []
    while waiting or running:
        while waiting and len(running) < parallel:
            running.append(waiting.pop())
        for trial in list(running):
            epochs_run[trial] += 1
            epoch, curve = epochs_run[trial], curves[trial]
            if judge(trial, epoch, curve[epoch - 1]) or epoch == len(curve):
                running.remove(trial)
    found = min(min(curve[:epochs]) for curve, epochs in zip(curves, epochs_run, strict=True))
    best = min(min(curve) for curve in curves)
    return Replay(found / best - 1, sum(epochs_run) / sum(map(len, curves)))


def replay_seeds(
    table: Sequence[Curve], rule: Rule, parallel: int, arguments: argparse.Namespace
) -> list[Replay]:
    replays = []
    for seed in range(arguments.seeds):
        curves = random.Random(seed).sample(table, len(table))[: arguments.trials]
        with rule(curves, seed) as judge:
            replays.append(replay(curves, judge, parallel))
    return replays


def format_cell(replays: Sequence[Replay]) -> str:
    regret, cost = median(r.regret for r in replays), mean(r.cost for r in replays)
    hits = sum(r.regret <= MARGIN for r in replays)
    cell = f"{regret:.1%} at {cost:.0%} ({hits})"
    return cell if regret <= MARGIN and cost <= MOST_COST else f"**{cell}**"


def print_table(
    tasks: dict[str, list[Curve]],
    rules: dict[str, Rule],
    parallel: int,
    arguments: argparse.Namespace,
) -> None:
    print(f"\n| Task, {parallel} at a time | Trials | {' | '.join(rules)} |")
    print("|---" * (len(rules) + 2) + "|")
    for name, table in tasks.items():
        cells = [
            format_cell(replay_seeds(table, rule, parallel, arguments)) for rule in rules.values()
        ]
        print(f"| {name} | {len(table[: arguments.trials])} | {' | '.join(cells)} |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run stopping",
        description=__doc__,
        epilog="A cell is the median regret, the mean share of the epochs, and how many seeds came "
        "within 1%. It is bold if it misses 1% or takes more than a third.",
    )
    parser.add_argument("curves", type=Path, help="a JSON file of NMTLC's curves")
    parser.add_argument("--seeds", type=int, default=20, help="orders of trials (default: 20)")
    parser.add_argument("--trials", type=int, help="draw so many for each sweep (default: all)")
    parser.add_argument(
        "--parallel", type=int, nargs="+", default=[1, 8], help="trials at once (default: 1 8)"
    )
    parser.add_argument(
        "--rule", action="append", metavar="YAML", help="an early_terminate to try; repeatable"
    )
    parser.add_argument("--no-optuna", action="store_true", help="leave out Optuna")
    arguments = parser.parse_args()
    if min(arguments.seeds, *arguments.parallel) < 1 or (arguments.trials or 1) < 1:
        parser.error("--seeds, --trials and --parallel must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    tasks = read_tasks(arguments.curves)
    texts = arguments.rule or RULES
    rules: dict[str, Rule] = {f"`{text}`": functools.partial(drover_rule, text) for text in texts}
    if not arguments.no_optuna and peers.become_optuna_python():
        for name in ("SuccessiveHalving", "Hyperband", "Median"):
            rules[f"Optuna {name}"] = functools.partial(optuna_rule, f"{name}Pruner")
    load_shim()
    note(f"replaying {sum(map(len, tasks.values())):,} curves with {arguments.seeds} seeds")
    for parallel in arguments.parallel:
        print_table(tasks, rules, parallel, arguments)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
