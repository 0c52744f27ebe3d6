"""A handle on a run. It stores only the name, and each method calls the drover program."""

from __future__ import annotations

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Union

from . import _notebook
from ._cli import CommandResult, Error, call, call_attached, encode, options, settings
from ._exec import run_beside
from ._results import Best, Curves, Finish, Results, front_first, rank

REPEAT_SECONDS = 300
POLL_SECONDS = 0.5
ENDED = ("succeeded", "failed", "stopped")

# A number, several numbers, or text such as "3-7".
Tasks = Union[int, str, Iterable[int]]


class Failed(Error):
    """The awaited run failed or halted. Its results are still available."""


class Run:
    """A run, which continues independently of this object and this process.

    A method that changes the run raises Error if it is another user's, unless given `any_owner`.
    """

    def __init__(self, name: str, on: str | None = None) -> None:
        self.name = name
        self._on = on

    def __repr__(self) -> str:
        return f"drover.get({self.name!r}{f', on={self._on!r}' if self._on else ''})"

    def _repr_html_(self) -> str:
        try:
            return _notebook.draw(self.status(), self.results())
        except Error as error:
            return _notebook.draw_error(error)

    def status(self) -> dict[str, Any]:
        """Returns what `drover status --json` prints."""
        return dict(self._call("status", ["--json"]).json())

    def results(
        self,
        *,
        maximize: str | None = None,
        minimize: str | None = None,
        line: str | None = None,
        tasks: bool = False,
    ) -> Results:
        """With `maximize` or `minimize`, each task's value and best step are by that metric.

        `line` picks among the kinds of line that give it, as `metric.line` does. With `repeats`,
        each result is a trial with its means, unless `tasks` asks for each repeat.
        """
        flags = options(json=True, maximize=maximize, minimize=minimize, line=line, tasks=tasks)
        return Results(self._call("results", flags).json())

    def ranking(
        self, *, maximize: str | None = None, minimize: str | None = None, line: str | None = None
    ) -> Results:
        """Like `results`, but returns only the tasks that have a value, best first."""
        results = self.results(maximize=maximize, minimize=minimize, line=line)
        descending = maximize is not None
        if maximize is None and minimize is None:
            descending = (self.status()["metric"] or {}).get("goal") == "maximize"
        scored = [result for result in results if result["value"] is not None]
        ranked = rank(scored, descending)
        return Results(ranked if maximize or minimize else front_first(ranked))

    def front(self) -> Results:
        """Returns the results on the Pareto front, from the best in the first objective."""
        if not self.status().get("front"):
            raise Error(f"{self.name} has no Pareto front, which takes several `metrics`")
        return Results(result for result in self.ranking() if result["on_front"])

    def curves(
        self, task: int | None = None, *, metric: str | None = None, line: str | None = None
    ) -> Curves:
        """Returns the points of the run's metric, or of `metric`, for one task or for all.

        A value may be NaN or infinite.
        """
        flags = options(json=True, metric=metric, line=line)
        points = self._call("curves", flags, *([] if task is None else [task])).json()
        for point in points:
            point["value"] = float(point.pop("text", point["value"]))
        return Curves(points)

    def best(self) -> Best | None:
        """Returns the best trial so far, or None if no trial has a score and meets `require`."""
        best: Best | None = self.status()["best"]
        return best

    def finish_status(self) -> Finish | None:
        """Returns the state of `finish` and the metrics that it printed, or None without one."""
        finish: Finish | None = self.status().get("finish")
        return finish

    def pull_finish(
        self, folder: str | os.PathLike[str] | None = None, *, overwrite: bool = False
    ) -> Path | None:
        """Copies the output of `finish` into `folder/finish/`. Returns that, or None for none."""
        pulled = self._pull(folder, options(task="finish", overwrite=overwrite))
        return Path(pulled[0]["path"]) if pulled else None

    def logs(self, task: int | str | None = None) -> str:
        """Returns what one task, "prepare" or "finish" printed, or what all did, with labels."""
        return self._call("logs", [], *([] if task is None else [task])).check()

    def exec(
        self,
        task: int,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        input: str | bytes = b"",
        text: bool = True,
        timeout: float | None = None,
        rank: int | None = None,
        any_owner: bool = False,
    ) -> subprocess.CompletedProcess[Any]:
        """Runs a command beside a running task, and returns its status and output.

        A string is run by `sh`. The output is bytes unless `text`. Raises Error if the task is not
        running or ends first, and TimeoutError after `timeout` seconds, which ends the command.
        """
        flags = options(rank=rank, any_owner=any_owner, on=self._on)
        return run_beside([self.name, str(task), *flags], command, input, text, timeout)

    def wait(self, timeout: float | None = None, *, quiet: bool = False) -> Run:
        """Waits until the run has ended or stopped, or a service is ready in its latest version.

        Raises Failed if it fails, and TimeoutError after `timeout` seconds. Neither that nor
        Ctrl-C stops the run. Progress goes to stderr unless `quiet`.
        """
        try:
            if (status := self.status())["kind"] == "service":
                status = self._await_service(timeout, quiet)
            else:
                if not quiet and status["state"] not in ENDED:
                    _print_progress(status)
                status = self._await_end(timeout, quiet)
        except TimeoutError:
            raise TimeoutError(f"{self.name} is still going after {timeout:g} s") from None
        if why := _explain_failure(status):
            raise Failed(f"{self.name}: {why}")
        return self

    def stop(self, *, now: bool = False, any_owner: bool = False) -> None:
        """Stops the run so that it can be resumed. With `now`, tasks get no time to save."""
        answer = self._call("stop", options(json=True, now=now, any_owner=any_owner))
        if answer.status != 0 and answer.out:
            raise Error(json.loads(answer.out)["reason"])
        answer.check()

    def cancel(self, *tasks: Tasks, now: bool = False, any_owner: bool = False) -> Results:
        """Ends these tasks, and returns their results. With `now`, they get no time to save."""
        flags = options(json=True, now=now, any_owner=any_owner)
        return Results(self._call("cancel", flags, *_task_words(tasks)).json())

    def pause(self, *tasks: Tasks, any_owner: bool = False) -> Results:
        """Sets these tasks aside until they are named to `resume`, and returns their results."""
        flags = options(json=True, any_owner=any_owner)
        return Results(self._call("pause", flags, *_task_words(tasks), echo=True).json())

    def resume(
        self, *tasks: Tasks, update: bool = False, any_owner: bool = False, **keys: Any
    ) -> Run:
        """Resumes the run with these keys changed. `update` reads its file and code again.

        An active run takes new limits and ranges without a stop. Tasks that were paused by hand go
        on only if they are among `tasks`.
        """
        flags = options(detach=True, update=update, any_owner=any_owner)
        self._call("resume", flags + settings(keys), *_task_words(tasks)).check()
        return self

    def retry(
        self, *tasks: Tasks, update: bool = False, any_owner: bool = False, **keys: Any
    ) -> Run:
        """Like `resume`, but runs these tasks again, or if none is given all that have failed."""
        flags = options(detach=True, update=update, any_owner=any_owner)
        self._call("retry", flags + settings(keys), *_task_words(tasks)).check()
        return self

    def add(self, /, *items: object, any_owner: bool = False, **params: Any) -> list[int]:
        """Adds a trial with these `params` to a sweep, or these `items` to a queue.

        Items may also come in a list, and parameters in a dict. Returns the numbers of the new
        tasks, which start next. An ended run is resumed.
        """
        words: list[object] = []
        for each in items:
            if isinstance(each, Mapping):
                params = {**each, **params}
            else:
                words.extend(_one_or_many(each))
        if params and (words or self.status()["kind"] == "queue"):
            raise Error("a sweep takes NAME=VALUE and a queue takes items, but neither takes both")
        words += (f"{name}={encode(value)}" for name, value in params.items())
        return list(
            self._call("add", options(json=True, any_owner=any_owner), *words).json()["tasks"]
        )

    def scale(self, parallel: int, *, any_owner: bool = False) -> int:
        """Sets how many tasks or replicas run at once, and returns how many it is allowed."""
        flags = options(json=True, any_owner=any_owner)
        return int(self._call("scale", flags, parallel).json()["parallel"])

    def pull(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        best: bool = False,
        task: int | None = None,
        checkpoints: bool = False,
        merge: bool = False,
        overwrite: bool = False,
    ) -> dict[int, Path]:
        """Copies outputs into `folder/TASK/`, or with `merge` into `folder` itself.

        Returns the path of each task that had any. `folder` is the run's name unless given. Files
        of another run there, or any that would be replaced, are an Error unless `overwrite`.
        """
        flags = options(
            best=best, task=task, checkpoints=checkpoints, merge=merge, overwrite=overwrite
        )
        pulled = (entry for entry in self._pull(folder, flags) if entry["task"] != "finish")
        return {entry["task"]: Path(entry["path"]) for entry in pulled}

    def pull_code(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        best: bool = False,
        task: int | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Copies the current code, or that of a task, into `folder/code/`, which it returns."""
        flags = options(code=True, best=best, task=task, overwrite=overwrite)
        return Path(self._pull(folder, flags)[0]["path"])

    def rerun(
        self,
        task: int,
        command: str | Sequence[str] = (),
        *,
        checkpoint: bool = False,
        gpus: str | None = None,
        any_owner: bool = False,
    ) -> int:
        """Runs a task again on this machine, shows its output, and returns its exit status.

        The run's results stay as they are. `command` runs in its place, a string under `sh`.
        """
        words = ["sh", "-c", command] if isinstance(command, str) else command
        flags = options(checkpoint=checkpoint, gpus=gpus, any_owner=any_owner, on=self._on)
        return call_attached(["rerun", *flags, self.name, task, "--", *words])

    def remove(self, *, force: bool = False, any_owner: bool = False) -> None:
        """Ends the run and deletes its results, logs, outputs and checkpoints, without asking."""
        self._call("rm", options(yes=True, force=force, any_owner=any_owner)).check()

    def _call(
        self,
        command: str,
        flags: list[str],
        *args: object,
        echo: bool = False,
        quiet: bool = False,
        timeout: float | None = None,
    ) -> CommandResult:
        flags = flags + options(on=self._on)
        return call(command, flags, [self.name, *args], echo=echo, quiet=quiet, timeout=timeout)

    def _pull(self, folder: str | os.PathLike[str] | None, flags: list[str]) -> Any:
        args = [] if folder is None else [os.fspath(folder)]
        return self._call("pull", ["--json", *flags], *args, echo=True).json()

    def _await_end(self, timeout: float | None, quiet: bool) -> dict[str, Any]:
        try:
            answer = self._call("attach", ["--json"], echo=not quiet, quiet=quiet, timeout=timeout)
        except TimeoutError:
            # The time may have been too short even to connect.
            if (status := self.status())["state"] in ENDED:
                return status
            raise
        return dict(json.loads(answer.out or answer.check()))

    def _await_service(self, timeout: float | None, quiet: bool) -> dict[str, Any]:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        last_printed, printed_at = None, 0.0
        while not _is_settled(status := self.status()):
            is_due = (
                status["waiting"] != last_printed or time.monotonic() > printed_at + REPEAT_SECONDS
            )
            if status["waiting"] and is_due and not quiet:
                last_printed, printed_at = status["waiting"], time.monotonic()
                print(f"waiting: {last_printed}", file=sys.stderr, flush=True)
            if time.monotonic() >= deadline:
                raise TimeoutError
            time.sleep(POLL_SECONDS)
        return status


def get(name: str, on: str | None = None) -> Run:
    """Finds a run. `on` is the profile to look on, for one that another machine started.

    A name that several runs share means your newest now, and the handle stays with that run.
    """
    return Run(Run(name, on).status()["name"], on)


def ls(on: str | None = None) -> list[dict[str, Any]]:
    """Returns what `drover ls --json` prints: this machine's runs, or all on the profile `on`."""
    return list(call("ls", options(json=True, on=on), [], echo=True).json())


def _one_or_many(given: object) -> Iterable[object]:
    if isinstance(given, bytes):
        return [os.fsdecode(given)]
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _task_words(tasks: tuple[Tasks, ...]) -> list[object]:
    """An empty list must not come to mean the whole run."""
    words = [word for each in tasks for word in _one_or_many(each)]
    if tasks and not words:
        raise Error("the list of tasks is empty")
    return words


def _print_progress(status: dict[str, Any]) -> None:
    """Without a terminal, the next line comes only when a task ends, which may take hours."""
    counts = ", ".join(f"{count} {state}" for state, count in status["tasks"].items() if count)
    print(f"{status['name']}: {counts or status['state']}", file=sys.stderr, flush=True)


def _is_settled(status: dict[str, Any]) -> bool:
    if status["state"] not in ("starting", "running"):
        return True
    service = status["service"] or {}
    rollout = service.get("rollout")
    if rollout == "done":
        return bool(service["updated"] > 0 or service.get("sleep") == "asleep")
    return rollout == "failing"


def _explain_failure(status: dict[str, Any]) -> str | None:
    if status["state"] == "unsupervised" or (status["service"] or {}).get("rollout") == "failing":
        return str(status["service"]["trouble"])
    if status["state"] not in ("failed", "stopped") or not status["reason"]:
        return None
    others = [f for f in status["failures"] if f["reason"] not in status["reason"]]
    return str(status["reason"]) + "".join(f"; task {f['task']}: {f['reason']}" for f in others[:1])
