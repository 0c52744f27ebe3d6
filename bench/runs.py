"""Drives drover through its command line, as a user would."""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import redis_server
from workload import REDIS_KEY, SCRATCH, BenchError, Outcome, Workload

NAME = "bench"
COMMAND_TIMEOUT_S = 120
SOURCE_FILE_BYTES = 10_000


def sweep_file(workload: Workload) -> str:
    sweep = {
        "command": list(workload.command),
        "method": "random",
        "seed": 1,
        "run_cap": workload.trials,
        "parallel": workload.parallel,
        "metric": {"name": "loss"},
        "parameters": {"x": {"distribution": "uniform", "min": 0.0, "max": 1.0}},
    }
    return json.dumps({**sweep, **workload.keys})


def supply_items(workload: Workload, folder: Path) -> dict[str, str]:
    """Gives the file's `items`, which are as long as a data set's paths."""
    items = (f"/mnt/data/images/train/{n:032x}.jpg" for n in range(workload.trials))
    if workload.redis_port:
        redis_server.push(workload.redis_port, items)
        return {"redis": f"redis://127.0.0.1:{workload.redis_port}", "key": REDIS_KEY}
    with (folder / "items.txt").open("w") as lines:
        lines.writelines(f"{item}\n" for item in items)
    return {"lines": "items.txt"}


def queue_file(workload: Workload, folder: Path) -> str:
    queue = {
        "command": [*workload.command, "${item}"],
        "parallel": workload.parallel,
        "metric": {"name": "loss"},
        "items": supply_items(workload, folder),
    }
    return json.dumps(queue)


def fill_project(workload: Workload, folder: Path) -> None:
    """The files are flushed, so that writing them is not timed as part of the run."""
    for name, text in workload.files.items():
        (folder / name).write_text(text)
    for number in range(workload.source_files):
        path = folder / f"package{number // 200}/part{number // 20}/module{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {number:>11}\n" * (SOURCE_FILE_BYTES // 20))
    if workload.data_mib:
        block = os.urandom(2**20)
        with (folder / "data.bin").open("wb") as data:
            data.writelines(block for _ in range(workload.data_mib))
    if workload.source_files or workload.data_mib:
        os.sync()


class Run:
    """A `drover run` that stays attached, with its file, state and output in `folder`."""

    def __init__(self, binary: Path, folder: Path, workload: Workload) -> None:
        self.drover: list[str | Path] = [*workload.place.prefix, binary]
        self.home = folder / "home"
        self.environment = os.environ | {
            "DROVER_HOME": str(self.home),
            "DROVER_PROFILES": str(folder / "none"),
        }
        self.log = folder / "run.log"
        file = folder / "sweep" / "sweep.json"
        file.parent.mkdir()
        fill_project(workload, file.parent)
        is_queue = workload.from_lines or workload.redis_port
        file.write_text(queue_file(workload, file.parent) if is_queue else sweep_file(workload))
        with self.log.open("wb") as log:
            self.started_at, self.start = time.time(), time.perf_counter()
            self.cli = subprocess.Popen(
                [*self.drover, "run", file, "--name", NAME, *workload.place.options],
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def elapsed(self) -> float:
        return time.perf_counter() - self.start

    def call(self, command: str, *options: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.drover, command, NAME, *options],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT_S,
            check=False,
        )

    def ask(self, command: str) -> Any:
        done = self.call(command, "--json")
        if done.returncode != 0:
            raise BenchError(f"drover {command} failed: {done.stderr}")
        return json.loads(done.stdout)

    def fail(self, problem: str) -> BenchError:
        return BenchError(f"{problem}; its output ended:\n{self.log.read_text()[-2000:]}")

    def wait_until_running(self) -> None:
        """Returns once tasks have started, or the run has ended."""
        while self.cli.poll() is None:
            done = self.call("status", "--json")
            if done.returncode == 0 and json.loads(done.stdout)["tasks"].get("running"):
                return
            if self.elapsed() > COMMAND_TIMEOUT_S:
                raise self.fail("drover started no task")
            time.sleep(0.05)

    def finish(self) -> Outcome:
        """Waits for the end. Only trials that succeeded give a value."""
        if self.cli.wait() != 0:
            raise self.fail(f"drover run exited with {self.cli.returncode}")
        seconds = self.elapsed()
        values = [task["value"] for task in self.ask("results") if task["state"] == "succeeded"]
        return Outcome(self.started_at, seconds, values)

    def close(self) -> None:
        self.call("stop")
        self.cli.kill()
        self.cli.wait()
        self.call("rm", "--yes")


@contextlib.contextmanager
def started(binary: Path, workload: Workload) -> Iterator[Run]:
    """Starts a run with no earlier state, and leaves nothing of it behind."""
    with (
        tempfile.TemporaryDirectory(dir=SCRATCH) as folder,
        contextlib.closing(Run(binary, Path(folder), workload)) as run,
    ):
        yield run


def sweep(binary: Path, workload: Workload) -> Outcome:
    with started(binary, workload) as run:
        return run.finish()
