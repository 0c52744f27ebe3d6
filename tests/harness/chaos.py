"""Random faults for one local run, until it ends. The seed fixes the draws, but not the timing."""

import contextlib
import os
import random
import re
import signal
import time
from collections import Counter

from harness.preloading import PRELOADER
from harness.processes import AGENT, read
from harness.waiting import DEADLINE_SECONDS, until

MOST_FAULTS = 60
MEAN_GAP_SECONDS = 0.12
LONGEST_FREEZE_SECONDS = 2.5  # enough for a checkpoint to be committed meanwhile
FATAL_FREEZES = 0.5  # the share that end in a kill, which loses all that the process was holding
LONGEST_CALL_SECONDS = 0.02  # about what a `pull` or a `stop` takes

# These keep a run below the guards that would rightly fail a task, whichever tasks are hit.
MOST_KILLS_OF_A_TASK = 2  # the default of `retries`
MOST_INTERRUPTIONS = 18  # the guard is at 20
INTERRUPTING = ("runner", "agent", "coordinator")

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGSTOP)
WEIGHTS = {
    "task": 6,
    "preloader": 4,
    "runner": 4,
    "agent": 5,
    "coordinator": 5,
    "follower": 2,
    "pull": 2,
    "stop": 1,
    "redis": 4,
    "whole stop": 1,
}


def task_of(process):
    """/proc shows a forked attempt with the variables of its preloading process, but the name of a
    private folder ends in the task's number."""
    with contextlib.suppress(OSError):
        folder = os.readlink(f"/proc/{process.pid}/cwd")
        if "_DROVER_PRIVATE" in process.env and (number := re.search(r"\d+$", folder)):
            return number[0]
    return process.env["DROVER_TASK"]


class Chaos:
    """`run.client` must follow the run with --json. A `pull` now and then goes to `pulled`."""

    def __init__(
        self,
        run,
        seed,
        pulled,
        redis=None,
        mean_gap_seconds=MEAN_GAP_SECONDS,
        most_faults=MOST_FAULTS,
    ):
        self.most_faults = most_faults
        self.mean_gap_seconds = mean_gap_seconds
        self.run = run
        self.project = run.project
        self.rng = random.Random(seed)
        self.pulled = pulled
        self.redis = redis
        self.follower = run.client
        self.calls = {}  # the latest `pull` and `stop`
        self.frozen = {}  # from a process id to its role, the process, and when its freeze ends
        self.task_kills = Counter()
        self.interruptions = 0
        self.faults = Counter()  # those that hit a live process
        self.history = []
        self.began = time.monotonic()

    def note(self, text):
        self.history.append(f"{time.monotonic() - self.began:7.3f} {text}")

    def run_to_the_end(self):
        """Returns when the run has succeeded, and no call of the command line is left."""
        until(
            lambda: self.run.task_processes() or self.follower.process.poll() is not None,
            "the first task",
        )
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not self._has_succeeded():
            assert time.monotonic() < deadline, f"the run hangs: {self.run.status()}"
            if self.faults.total() < self.most_faults and self._inject_fault():
                deadline = time.monotonic() + DEADLINE_SECONDS
            time.sleep(self.rng.expovariate(1 / self.mean_gap_seconds))
            self._end_freezes()
            self._restart_redis()
        for _, process, _ in self.frozen.values():
            process.signal(signal.SIGCONT)
        self._restart_redis()
        for client in self.calls.values():
            self._check_exit(client.wait(code=None))

    def _end_freezes(self):
        for pid, (role, process, due) in list(self.frozen.items()):
            if due > time.monotonic():
                continue
            del self.frozen[pid]
            if self.rng.random() < FATAL_FREEZES and self._is_below_the_guards(role, process):
                self._hit(role, process, signal.SIGKILL)
            elif not process.is_gone():
                process.signal(signal.SIGCONT)
                self.note(f"SIGCONT {pid}")

    def _restart_redis(self):
        if self.redis and self.redis.process.poll() is not None:
            self.redis.start("--appendfsync", "always")
            self.note("Redis is back")

    def _check_exit(self, client):
        code = client.process.returncode
        assert code >= 0 or -code in SIGNALS, f"{client.process.args} crashed: {client.err}"
        last_words = client.err.strip().splitlines()[-1:] if code > 0 else []
        self.note(f"{client.process.args[1]} exited with {code} {' '.join(last_words)}")

    def _has_succeeded(self):
        """Starts another follower if the last has ended early."""
        if self.follower.process.poll() is None:
            return False
        self._check_exit(self.follower)
        if self.follower.process.returncode >= 0 and self.follower.out:
            status = self.follower.json
            if status["state"] == "succeeded":
                return True
            # Nothing but a `stop` or the death of its coordinator may halt the run.
            assert status["state"] == "stopped", status
            assert not status["reason"] or "coordinator died" in status["reason"], status
        command = self.rng.choice(["resume", "resume", "attach"])
        self.follower = self.project.spawn(command, self.run.name, "--json")
        return False

    def _call(self, command, *args):
        """Starts the command unless the last one is still going."""
        client = self.calls.get(command)
        if client and client.process.poll() is None:
            return client
        if client:
            self._check_exit(client)
        self.calls[command] = self.project.spawn(command, self.run.name, *args)
        return self.calls[command]

    def _candidates(self, role):
        if role in ("pull", "stop"):
            client = self._call(role, *([self.pulled] if role == "pull" else []))
            time.sleep(self.rng.uniform(0, LONGEST_CALL_SECONDS))
            return [read(client.process.pid)]
        if role == "follower":
            return [read(self.follower.process.pid)]
        if role == "redis":
            return [self.redis and read(self.redis.process.pid)]
        if role == "coordinator":
            return [self.run.coordinator()]
        processes = self.project.processes()
        ours = {p.pid: p for p in processes if p.name == AGENT}
        agents = {pid: p for pid, p in ours.items() if p.parent not in ours}
        return {
            "agent": [*agents.values()],
            "runner": [p for p in ours.values() if p.parent in agents],
            "preloader": [p for p in processes if p.name == PRELOADER],
            "task": [
                p
                for p in processes
                if "DROVER_TASK" in p.env and p.group == p.pid and p.name != PRELOADER
            ],
        }[role]

    def _is_below_the_guards(self, role, victim):
        if role == "task":
            return self.task_kills[task_of(victim)] < MOST_KILLS_OF_A_TASK
        return role not in INTERRUPTING or self.interruptions < MOST_INTERRUPTIONS

    def _stop(self):
        if not self.run.task_processes():
            return False
        args = self.rng.choice([(), (), ("--now",)])
        before = self.calls.get("stop")
        if self._call("stop", *args) is before:
            return False
        self.faults["stop", "and resume"] += 1
        self.note(" ".join(["stop", *args]))
        return True

    def _inject_fault(self):
        (role,) = self.rng.choices([*WEIGHTS], [*WEIGHTS.values()])
        if role == "whole stop":
            return self._stop()
        (number,) = self.rng.choices(SIGNALS, [1, 1, 2])
        is_freeze = number == signal.SIGSTOP
        victims = [
            p
            for p in self._candidates(role)
            if p and (p.pid not in self.frozen if is_freeze else self._is_below_the_guards(role, p))
        ]
        return bool(victims) and self._hit(role, self.rng.choice(victims), number)

    def _hit(self, role, victim, number):
        if victim.is_gone():
            return False
        task = task_of(victim) if role == "task" else ""
        victim.signal(number)
        if number == signal.SIGSTOP:
            due = time.monotonic() + self.rng.uniform(0, LONGEST_FREEZE_SECONDS)
            self.frozen[victim.pid] = (role, victim, due)
        elif role == "task":
            self.task_kills[task] += 1
        elif role in INTERRUPTING:
            self.interruptions += 1
        self.faults[role, number.name] += 1
        self.note(f"{number.name} {role} {task} (process {victim.pid}, child of {victim.parent})")
        return True
