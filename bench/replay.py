"""Measures how good a model a sweep finds for its compute, on recorded trainings."""

import argparse
import functools
import json
import math
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import peers
import replay_optuna
from recorded_tasks import Played, RecordedTask, read_tasks
from workload import BUILD, BenchError, note

DRIVER = BUILD / "release" / "bench" / "replay-driver"
BUDGETS = (5, 10, 20)  # in mean trainings
TRAINING_MS = 3_600_000
RESTART_MS = 36_000
NEVER_SAVES = -1

Contender = Callable[[RecordedTask, int, int, float], Played]  # given a seed, workers and a budget
Scores = dict[str, list[float]]  # for each task, one for each budget


def describe(axis: dict[str, Any]) -> dict[str, Any]:
    if "values" in axis:
        return axis
    kinds = [["uniform", "int_uniform"], ["log_uniform_values", "q_log_uniform_values"]]
    return {"distribution": kinds[axis["log"]][axis["int"]], "min": axis["min"], "max": axis["max"]}


def play(
    task: RecordedTask, seed: int, workers: int, budget: float, *, keys: str, restart_ms: int
) -> Played:
    file = {
        "command": "train ${checkpoint_dir} ${args}",
        "metric": {"name": "loss", "goal": "minimize", "step": "epoch"},
        "seed": seed,
        "parallel": workers,
        "run_cap": 5000,
        "parameters": {name: describe(axis) for name, axis in task.space.items()},
    }
    text = f"{json.dumps(file)[:-1]}, {keys}}}"
    argv = [str(DRIVER), text, str(restart_ms), str(round(budget * TRAINING_MS))]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:
        assert driver.stdout
        for message in map(json.loads, driver.stdout):
            if isinstance(message, list):
                return [(ms / TRAINING_MS, math.nan if v is None else v) for ms, v in message]
            training = task.train(message)
            losses = [loss if math.isfinite(loss) else None for loss in training.losses]
            reply = {"epoch_ms": round(training.epoch_cost * TRAINING_MS), "losses": losses}
            print(json.dumps(reply), file=driver.stdin, flush=True)
    raise BenchError(f"the driver failed on {task.name} with seed {seed} and {keys}")


def drover(keys: str, restart_ms: int = RESTART_MS) -> Contender:
    return functools.partial(play, keys=keys, restart_ms=restart_ms)


AUTO = "method: bayes, early_terminate: auto"
CONTENDERS = {
    "`auto`": drover(AUTO),
    "`auto`, no pausing": drover(AUTO, NEVER_SAVES),
    "No stopping": drover("method: bayes"),
}


def measure(contender: Contender, tasks: list[RecordedTask], workers: int, seeds: int) -> Scores:
    scores = {}
    for task in tasks:
        runs = [contender(task, seed, workers, BUDGETS[-1]) for seed in range(seeds)]
        scores[task.name] = [
            geometric_mean(task.score(played, budget) for played in runs) for budget in BUDGETS
        ]
    return scores


def format_cell(scores: Scores, names: Sequence[str]) -> str:
    columns = zip(*(scores[name] for name in names), strict=True)
    return " / ".join(f"{geometric_mean(column):.2f}" for column in columns)


def print_table(results: dict[str, Scores], names: list[str], workers: int) -> None:
    """The settings of `auto` were chosen on every second task."""
    rows = {name: [name] for name in names}
    rows |= {"**All**": names, "**Tuned on**": names[1::2], "**Held out**": names[::2]}
    print(f"\n| {workers} at a time | {' | '.join(results)} |")
    print("|---" * (len(results) + 1) + "|")
    for label, members in rows.items():
        if members:
            cells = [format_cell(scores, members) for scores in results.values()]
            print(f"| {label} | {' | '.join(cells)} |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run replay",
        description=__doc__,
        epilog="A cell is the percentage of the recorded trainings that are at least as good as "
        f"the model found, after {', '.join(map(str, BUDGETS))} trainings' worth of compute.",
    )
    parser.add_argument("folder", type=Path, help="of JSON files with recorded trainings")
    parser.add_argument("--seeds", type=int, default=20, help="for each task (default: 20)")
    parser.add_argument(
        "--parallel", type=int, nargs="+", default=[1, 8], help="trials at once (default: 1 8)"
    )
    parser.add_argument(
        "--keys",
        action="append",
        metavar="YAML",
        help="to try instead, as 'method: tpe'; repeatable",
    )
    parser.add_argument("--no-optuna", action="store_true", help="leave out Optuna")
    arguments = parser.parse_args()
    if min(arguments.seeds, *arguments.parallel) < 1:
        parser.error("--seeds and --parallel must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    tasks = read_tasks(arguments.folder)
    contenders = {f"`{keys}`": drover(keys) for keys in arguments.keys or ()} or dict(CONTENDERS)
    if not arguments.no_optuna and peers.become_optuna_python():
        warnings.filterwarnings("ignore", message=".*experimental")
        contenders["Optuna"] = replay_optuna.play_or_recall
    release = BUILD / "release"
    subprocess.run(["ninja", "-C", release, DRIVER.relative_to(release)], stdout=2, check=True)
    for workers in arguments.parallel:
        results = {}
        for label, contender in contenders.items():
            note(f"replaying {label}, {workers} at a time")
            results[label] = measure(contender, tasks, workers, arguments.seeds)
        print_table(results, [task.name for task in tasks], workers)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, subprocess.SubprocessError) as error:
        sys.exit(f"bench: {error}")
