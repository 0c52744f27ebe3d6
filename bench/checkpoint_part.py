"""Moves a large checkpoint, and kills the worker in the middle of the next."""

import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import process
import runs
from parts import Figure, Settings, under
from workload import SCRATCH, BenchError, Workload, note

POLL_S = 0.05
TIMEOUT_S = 30 * 60

# One in the task's folder and the next beside it, and the same two with the coordinator.
COPIES_ON_DISK = 4
TRAINER = Path(__file__).with_name("large_saver.py")


class Monitor:
    """Polls `status`, and keeps the worst that it sees."""

    def __init__(self, run: runs.Run) -> None:
        self.run = run
        self.status = run.ask("status")
        self.coordinator_mib = self.agent_mib = self.answer_s = self.silence_s = 0.0
        self.tick, self.ticked_at = self.task().get("latest"), run.elapsed()

    def poll(self) -> None:
        asked_at = self.run.elapsed()
        self.status = self.run.ask("status")
        now = self.run.elapsed()
        self.answer_s = max(self.answer_s, now - asked_at)

        # The task's ticks take the heartbeats' way: through the agent's loop and connection.
        tick = self.task().get("latest")
        self.silence_s = max(self.silence_s, now - self.ticked_at)
        if tick != self.tick:
            self.tick, self.ticked_at = tick, now

        coordinator = self.status["coordinator"]["pid"]
        self.coordinator_mib = max(self.coordinator_mib, process.peak_memory_mib(coordinator))
        self.agent_mib = max(self.agent_mib, sum(map(process.peak_memory_mib, self.agents())))

    def task(self) -> dict[str, Any]:
        return next(iter(self.status["running"]), {})

    def agents(self) -> set[int]:
        """The worker, its runner, and the process that copies."""
        found = {worker["pid"] for worker in self.status["workers"]}
        for _ in range(2):
            found = found.union(*map(process.children, found))
        return {pid for pid in found if process.name(pid) == "drover-agent"}

    def until(self, test: Callable[[], object], what: str) -> float:
        while not test():
            if self.run.cli.poll() is not None or self.run.elapsed() > TIMEOUT_S:
                raise self.run.fail(f"never saw {what}")
            time.sleep(POLL_S)
            self.poll()
        return self.run.elapsed()


def bytes_arriving(run: runs.Run) -> int:
    incoming = Path(run.environment["DROVER_HOME"], "runs", runs.NAME, "incoming")
    try:
        return sum(path.stat().st_size for path in incoming.glob("*/weights"))
    except FileNotFoundError:
        return 0


def checkpoint(settings: Settings) -> Iterator[Figure]:
    size = settings.checkpoint_mb * 10**6
    if shutil.disk_usage(SCRATCH).free < (COPIES_ON_DISK + 1) * size:
        raise BenchError(f"{SCRATCH} lacks room for the checkpoints; lower --checkpoint-mb")
    note(f"moving a checkpoint of {settings.checkpoint_mb:,} MB")
    with ExitStack() as stack:
        shared = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH)))
        workload = Workload((sys.executable, str(TRAINER), str(size), str(shared)), trials=1)
        run = stack.enter_context(runs.started(settings.binary, workload))
        run.wait_until_running()
        monitor = Monitor(run)
        began = monitor.until(lambda: bytes_arriving(run) or is_committed(monitor), "a copy begin")
        ended = monitor.until(lambda: is_committed(monitor), "the first commit")
        (shared / "save-again").touch()
        monitor.until(lambda: bytes_arriving(run) > size / 4, "the second copy; is it too small?")
        for pid in monitor.agents():
            os.kill(pid, signal.SIGKILL)
        killed_at = bytes_arriving(run) / size
        run.finish()
        recovery_s = run.elapsed() - monitor.ticked_at
        restored = json.loads((shared / "restored.json").read_text())

    of = f"A checkpoint of {settings.checkpoint_mb:,} MB"
    yield Figure(f"{of}: time to commit", f"{ended - began:.1f} s")
    yield under(f"{of}: the coordinator's peak memory", monitor.coordinator_mib, 30, "MiB")
    yield under(f"{of}: the peak memory of the agent's processes", monitor.agent_mib, 10, "MiB")
    yield under(f"{of}: longest gap in the worker's reports", monitor.silence_s, 2, "s")
    yield under(f"{of}: slowest `status`", monitor.answer_s, 1, "s")
    yield Figure(
        f"{of}: restored after a kill {killed_at:.0%} into the next",
        f"save {restored['save']}, {'intact' if restored['intact'] else 'damaged'},"
        f" read back {recovery_s:.1f} s later",
        "save 1, intact",
        restored == {"save": 1, "intact": True},
    )


def is_committed(monitor: Monitor) -> bool:
    return monitor.task().get("checkpoint_age_seconds") is not None
