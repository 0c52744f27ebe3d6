"""Short trials of the examples for PyTorch, Lightning and Transformers, cold and preloaded, and
the first of them under Ray Tune and Optuna as well."""

import ast
import contextlib
import json
import os
import re
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

import peers
import runs
from parts import Figure, Settings, under
from workload import BUILD, PARALLEL, SCRATCH, BenchError, Workload, note

EXAMPLES = BUILD.parent / "examples"
ENVIRONMENT = SCRATCH / "preload"
PYTHON = ENVIRONMENT / "bin" / "python"
PACKAGES = [
    *("python=3.11", "pytorch-cpu", "libblas=*=*openblas", "numpy", "lightning", "transformers"),
    *("accelerate", "optuna", "ray-core", "pandas", "pyarrow", "fsspec", "tensorboardx"),
    "pydantic",
]
VARIABLES = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "HF_HUB_OFFLINE": "1",
}
TORCH_EPOCHS = 3
MARKS = {"began": "the script's first line", "imported": "the first line after its imports"}


@dataclass(frozen=True)
class Example:
    title: str
    arguments: str
    metric: dict[str, str]


FRAMEWORKS = {
    "torch": Example(
        "PyTorch",
        f"--lr ${{lr}} --epochs {TORCH_EPOCHS}",
        {"name": "val_acc", "goal": "maximize"},
    ),
    "lightning": Example("Lightning", "--lr ${lr}", {"name": "val_loss"}),
    "transformers": Example(
        "Transformers",
        "--learning_rate ${lr} --output_dir out --num_train_epochs 5 --eval_strategy epoch"
        " --per_device_train_batch_size 32 --per_device_eval_batch_size 150",
        {"name": "eval_loss"},
    ),
}
PEERS = {
    "ray": "Ray Tune with `reuse_actors`",
    "optuna": "Optuna in one process",
    "optuna-threads": f"Optuna in one process with `n_jobs={PARALLEL}`",
}
CONTENDERS = ["cold", "preload", *PEERS]


@dataclass(frozen=True)
class Result:
    seconds: float
    curves: list[list[float]]  # of each trial, in the order of the learning rates
    delays_ms: dict[str, list[float]] = field(default_factory=dict)  # to each of MARKS


def learning_rates(trials: int) -> list[float]:
    """From 0.0001 to 0.1, evenly on a logarithmic scale."""
    return [float(f"{10 ** (-4 + 3 * n / max(trials - 1, 1)):.4g}") for n in range(trials)]


def add_marks(script: str) -> str:
    """Makes the script print the time before its first import and after its last."""
    imports = [s for s in ast.parse(script).body if isinstance(s, ast.Import | ast.ImportFrom)]
    mark = "print('<{}', os.environ['DROVER_TASK'], time.time(), end='>\\n')"
    lines = script.splitlines()
    lines.insert(imports[-1].end_lineno or 0, mark.format("imported"))
    lines.insert(imports[0].lineno - 1, "import os, time; " + mark.format("began"))
    return "\n".join(lines) + "\n"


def read_delays_ms(run: runs.Run) -> dict[str, list[float]]:
    """From the coordinator's decision to assign each task."""
    (state,) = run.home.glob("**/state.db")
    with contextlib.closing(sqlite3.connect(state)) as database:
        assigned_ms = dict(database.execute("SELECT id, started_ms FROM task"))
    log = run.call("logs").stdout
    return {
        mark: [
            1000 * float(at) - assigned_ms[int(task)]
            for task, at in re.findall(rf"<{mark} (\d+) ([\d.]+)>", log)
        ]
        for mark in MARKS
    }


def run_drover(settings: Settings, name: str, preloads: bool) -> Result:
    example, trials = FRAMEWORKS[name], settings.preload_trials
    workload = Workload(
        (str(PYTHON), "train.py", *example.arguments.split()),
        trials,
        files={"train.py": add_marks((EXAMPLES / name / "train.py").read_text())},
        keys={
            "method": "grid",
            "parameters": {"lr": {"values": learning_rates(trials)}},
            "metric": example.metric,
            "env": VARIABLES,
            "retries": 0,
            **({"preload": "auto"} if preloads else {}),
        },
    )
    with runs.started(settings.binary, workload) as run:
        seconds = run.finish().seconds
        curves: dict[int, list[float]] = {}
        for point in run.ask("curves"):
            curves.setdefault(point["task"], []).append(point["value"])
        delays_ms = read_delays_ms(run)
        if {len(curves), *map(len, delays_ms.values())} != {trials}:
            raise run.fail(f"not all of the {trials} trials ran once and reported")
        for remark in re.findall(r".*preload[ :].*", run.log.read_text()):
            note(f"drover said: {remark}")
        return Result(seconds, [curves[task] for task in sorted(curves)], delays_ms)


def run_peer(settings: Settings, peer: str) -> Result:
    """A peer has no network but its own loopback, so that Ray can report to nobody."""
    script = Path(__file__).with_name("preload_peers.py")
    rates = map(str, learning_rates(settings.preload_trials))
    argv = ["unshare", "-rn", str(PYTHON), str(script), peer, str(PARALLEL), str(TORCH_EPOCHS)]
    modules = {"PYTHONPATH": str(EXAMPLES / "torch"), "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | VARIABLES | modules | {"HOME": folder}
        start = time.perf_counter()
        done = subprocess.run(
            [*argv, *rates], cwd=folder, env=environment, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise BenchError(f"{peer} exited with {done.returncode}:\n{done.stderr[-2000:]}")
        return Result(seconds, json.loads(Path(folder, "curves.json").read_text()))


def warm_up(name: str) -> None:
    """Brings the libraries into the page cache, so that no contender is the first to read them."""
    subprocess.run(
        [PYTHON, EXAMPLES / name / "train.py", "--help"],
        env=os.environ | VARIABLES,
        stdout=subprocess.DEVNULL,
        check=True,
    )


def describe_delays(title: str, result: Result, has_target: bool) -> Iterator[Figure]:
    for mark, words in MARKS.items():
        measure = f"{title}: from assignment to {words}, median"
        delays_ms = result.delays_ms[mark]
        if has_target:
            yield under(measure, median(delays_ms), 100, "ms")
            quick = sum(delay_ms < 100 for delay_ms in delays_ms)
            yield Figure(
                f"{title}: attempts that reached {words} within 100 ms",
                f"{quick} of {len(delays_ms)}; the slowest took {max(delays_ms):,.0f} ms",
            )
        else:
            yield Figure(measure, f"{median(delays_ms):,.1f} ms")


def compare(title: str, result: Result, cold: Result, has_target: bool) -> Iterator[Figure]:
    gain, trials = cold.seconds / result.seconds, len(cold.curves)
    same = sum(ours == theirs for ours, theirs in zip(result.curves, cold.curves, strict=True))
    for measure, text, target, met in [
        ("speed beside cold", f"{gain:.1f} times", "at least 5 times", gain >= 5),
        ("curves that equal the cold ones", f"{same} of {trials}", "all", same == trials),
    ]:
        verdict = (target, met) if has_target else ("", None)
        yield Figure(f"{title}: {measure}", text, *verdict)


def race(settings: Settings, name: str, contenders: Sequence[str]) -> Iterator[Figure]:
    labels = {"cold": "cold", "preload": "`preload: auto`", **PEERS}
    cold = None
    warm_up(name)
    for contender in contenders:
        title = f"{FRAMEWORKS[name].title}, {labels[contender]}"
        note(f"running {title}")
        if contender in PEERS:
            result = run_peer(settings, contender)
        else:
            result = run_drover(settings, name, contender == "preload")
        yield Figure(f"{title}: {settings.preload_trials} trials", f"{result.seconds:.1f} s")
        if cold:
            yield from compare(title, result, cold, contender == "preload")
        if result.delays_ms:
            yield from describe_delays(title, result, contender == "preload")
        if contender == "cold":
            cold = result


def preload(settings: Settings) -> Iterator[Figure]:
    if not peers.install("the training frameworks", ENVIRONMENT, PACKAGES):
        return
    for name in settings.frameworks or FRAMEWORKS:
        contenders = [
            contender
            for contender in CONTENDERS
            if contender in (settings.contenders or CONTENDERS)
            and (name == "torch" or contender not in PEERS)
        ]
        if contenders:
            yield from race(settings, name, contenders)
