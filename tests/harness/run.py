"""One run: what the command line reports about it, and the faults that a test can inject."""

import shutil
import signal
import sqlite3
import tempfile
from pathlib import Path

from harness.processes import AGENT
from harness.waiting import until


def read_tree(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


class Run:
    def __init__(self, project, name, client=None):
        self.project = project
        self.name = name
        self.client = client  # the call that started it

    @property
    def folder(self):
        return self.project.home / "runs" / self.name

    def do(self, command, *args, **options):
        return self.project.drover(command, self.name, *args, **options)

    def wait(self, code=0):
        self.do("attach", code=code)
        return self

    def status(self):
        return self.do("status", "--json").json

    def until(self, test):
        """Returns the first status that passes."""
        seen = [None]

        def look():
            seen[0] = self.status()
            return test(seen[0]) and seen[0]

        try:
            return until(look, "a status")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last was {seen[0]}") from None

    def results(self):
        return self.do("results", "--json").json

    def column(self, key):
        return [task[key] for task in self.results()]

    def outcomes(self):
        return [(task["state"], task["attempts"]) for task in self.results()]

    def log(self, task=1):
        return self.do("logs", task).out

    def pull(self, *args):
        """Each file's path below the folder, and its text."""
        with tempfile.TemporaryDirectory() as folder:
            self.do("pull", folder, *args)
            return {path: data.decode() for path, data in read_tree(Path(folder)).items()}

    def wait_for_commit(self, name, text, task=1):
        """Waits until the task's last committed checkpoint has this in the file `name`."""

        def look():
            with tempfile.TemporaryDirectory() as folder:
                self.do("pull", folder, "--checkpoints", code=None)
                path = Path(folder, str(task), "checkpoint", name)
                return path.exists() and path.read_text().strip() == text

        until(look, f"a commit of {name}")

    def task_processes(self, task=None):
        return [
            process
            for process in self.project.processes()
            if process.env.get("DROVER_RUN") == self.name
            and task in (None, int(process.env["DROVER_TASK"]))
        ]

    def coordinator(self):
        ours = (p for p in self.project.processes() if p.argv[-1:] == [str(self.folder)])
        return next(ours, None)

    def is_coordinator_named_in(self, status):
        return status["coordinator"]["pid"] == self.coordinator().pid

    def find(self, role, task=1):
        """The coordinator, or a task's `task`, `runner` or `agent` process; None if it has none."""
        if role == "coordinator":
            return self.coordinator()
        processes = {process.pid: process for process in self.project.processes()}
        for process in self.task_processes(task):
            runner = processes.get(process.parent)
            if runner and runner.name == AGENT and process.group == process.pid:
                agent = processes.get(runner.parent)
                return {"task": process, "runner": runner, "agent": agent}[role]
        return None

    def await_process(self, role, task=1):
        return until(lambda: self.find(role, task), f"the {role}")

    def signal(self, role, number, task=1):
        process = self.await_process(role, task)
        process.signal(number)
        return process

    def kill(self, *roles, task=1):
        """Freezes them all first, so that none can react to another's death."""
        victims = [self.await_process(role, task) for role in roles]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for victim in victims:
                victim.signal(number)
        for victim in victims:
            victim.wait()

    def signal_at_random(self, role, number, rng):
        """Signals the coordinator, or some `worker` or `task` process, if there is one."""
        fits = {
            "coordinator": lambda p: p.argv[-1:] == [str(self.folder)],
            "worker": lambda p: p.name == AGENT,
            "task": lambda p: "DROVER_TASK" in p.env and p.group == p.pid,
        }[role]
        if victims := [*filter(fits, self.project.processes())]:
            rng.choice(victims).signal(number)

    def stored(self):
        """Every stored file's path and bytes."""
        return read_tree(self.folder)

    def stored_bytes(self):
        return sum(path.stat().st_size for path in self.folder.rglob("*") if path.is_file())

    def stored_copies(self, name):
        """An identity for each committed copy of a checkpoint's file."""
        return {path.stat().st_ino for path in self.folder.glob(f"checkpoints/*/{name}")}

    def is_receiving_or_has_commit(self):
        return any(
            (self.folder / name).exists() and any((self.folder / name).iterdir())
            for name in ("incoming", "checkpoints")
        )

    def is_private(self):
        return self.folder.stat().st_mode & 0o077 == 0

    def pretend_newer_format(self):
        database = sqlite3.connect(self.folder / "state.db")
        database.execute("PRAGMA user_version = 999")
        database.close()

    def delete_by_hand(self):
        shutil.rmtree(self.folder)

    def damage_state(self):
        (self.folder / "state.db").write_bytes(b"not a database" * 1000)
