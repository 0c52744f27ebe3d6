"""Answers the runner's requests, with the lines that agent/preload/preloader.c reads."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import gc
import os
import sys
import time
import warnings
import weakref
from typing import TYPE_CHECKING, NoReturn

from . import (
    attempt,
    cached,
    context,
    native,
    plan,
    proc_title,
    processes,
    record,
    recorder,
    request,
)
from .hidden_libraries import Hidden
from .loader import STREAMS, Loader

if TYPE_CHECKING:
    from .context import Key
    from .request import Request

PROCESS_NAME = "drover-preload"  # PRELOADER_NAME
REPARENT_POLL_S = 0.0005


def divert_streams() -> list[int]:
    """Sends what is printed here to files. Returns the attempts' pipes."""
    pipes = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 0) for fd in STREAMS]
    for fd in STREAMS:
        path = os.path.join(record.FOLDER, "output")
        file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
        os.unlink(path)
        os.dup2(file, fd)
        os.close(file)
    return pipes


def installation_times() -> list[int]:
    """Installing or removing a package changes the time of its site's folder."""
    folders = [folder for folder in sys.path if context.is_installed(folder)]
    return [os.stat(folder).st_mtime_ns if os.path.exists(folder) else 0 for folder in folders]


class Server:
    def __init__(self, fd: int, started_with: set[str]) -> None:
        os.set_inheritable(fd, False)
        self.fd = fd
        self.own_imports = {context.top_level(name) for name in sys.modules} - started_with
        self.name = proc_title.rename(PROCESS_NAME)
        os.environb.pop(proc_title.ROOM_VARIABLE, None)
        self.pipes = divert_streams()
        self.first = request.read(fd)
        self.loader = Loader()
        self.finalizers: list[weakref.finalize] = []

    def say(self, line: str) -> None:
        os.write(self.fd, os.fsencode(line.replace("\n", " ")) + b"\n")

    def leave(self, last_line: str = "") -> NoReturn:
        for finalizer in self.finalizers:
            finalizer()
        if last_line:
            self.say(last_line)
        processes.end()

    def load(self) -> None:
        sys.path[:0] = attempt.first_path(self.first)
        attempt.set_main(self.first)
        preloaded: list[str] = []
        atexit.register(attempt.skip_teardown, preloaded)  # The first to register runs last.
        self.check_start(self.first)
        variables, path, filters = dict(os.environb), sys.path[:], list(warnings.filters)
        self.record_size = record.size()
        steps = list(plan.steps(self.first.words))
        self.recorded = {step.name for step in steps}
        self.loader.load(steps)
        for notice in self.loader.notices():
            self.say(f"notice {notice}")

        # Attempts do these again, at the time of each import.
        attempt.change_variables(dict(os.environb), variables)
        sys.path[:] = path
        warnings.filters[:] = filters  # type: ignore[index]
        warnings._filters_mutated()  # type: ignore[attr-defined]

        os.chdir("/")
        self.installed_at = installation_times()
        self.keep_temporary_folders()
        self.modules = dict(sys.modules)
        self.hidden = Hidden(self.loader.libraries, self.loader.graph)
        preloaded += self.hidden.modules
        self.cycle = self  # A frozen cycle is never collected, so the modules outlast Python.
        gc.freeze()

    def keep_temporary_folders(self) -> None:
        """The first attempt to exit would otherwise delete those that libraries made here."""
        for finalizer, info in weakref.finalize._registry.items():  # type: ignore[attr-defined]
            if getattr(info.func, "__qualname__", "") == "TemporaryDirectory._cleanup":
                finalizer.atexit = False
                self.finalizers.append(finalizer)

    def differing_variables(self, wanted: Request) -> set[Key]:
        entries = self.first.variables.items() ^ wanted.variables.items()
        return {(context.VARIABLE, os.fsdecode(name)) for name, _ in entries}

    def check_start(self, wanted: Request) -> None:
        """Leaves if this interpreter did not start as the attempt's would."""
        for _, name in sorted(self.differing_variables(wanted)):
            if native.AT_START.match(name) or name == "PATH":
                self.leave(f"never {name} differs between attempts, and Python reads it first")
        if context.is_private(sys.executable):
            self.leave("never the interpreter is in the task's private folder")
        own = {name for folder in attempt.first_path(wanted) for name in context.modules_in(folder)}
        for name in sorted(own & self.own_imports):
            self.leave(f"never the script's folder has a module {name}, as Python itself has")

    def is_outdated(self, wanted: Request) -> bool:
        """Records any difference that matters, so that the next process leaves the library out."""
        differing = self.differing_variables(wanted)
        for library in self.loader.libraries:
            if library.find_conflict(differing):
                record.append(record.DIFFERED, library.name, differing)
        return record.size() != self.record_size or installation_times() != self.installed_at

    def fork(self) -> bool:
        """Returns True in the attempt. It is forked twice, so that the runner adopts it."""
        if middle := os.fork():
            if processes.reap(middle) != 0:
                processes.end(1)
            return False
        middle = os.getpid()
        if os.fork():
            os._exit(0)
        while os.getppid() == middle:
            time.sleep(REPARENT_POLL_S)
        return True

    def become(self, wanted: Request) -> None:
        os.chdir(wanted.folder)
        attempt.change_variables(self.first.variables, wanted.variables)
        attempt.move_path(self.first, wanted)
        attempt.set_main(wanted)
        attempt.renew_randomness(self.modules)
        for library in self.loader.libraries:
            cached.renew(library.standard_slots)
        proc_title.show_command(wanted.command)
        proc_title.show_variables(self.first.variables, wanted.variables)
        proc_title.rename(self.name)
        context.notice_putenv()
        self.hidden.recorder = recorder.Recorder(self.recorded, wanted.should_record)
        recorder.hook_imports(self.hidden.recorder.choose)
        recorder.hook_imports(self.hidden.choose)
        for fd, pipe in zip(STREAMS, self.pipes):  # noqa: B905
            os.dup2(pipe, fd)
            os.close(pipe)
        os.setpgid(0, 0)
        self.say(f"started {os.getpid()}")
        os.close(self.fd)

    def serve(self) -> Request:
        """Returns only in an attempt."""
        self.load()
        wanted = self.first
        while not self.fork():
            try:
                wanted = request.read(self.fd)
            except (EOFError, OSError):
                self.leave()
            self.check_start(wanted)
            if self.is_outdated(wanted):
                self.leave("outdated")
        self.become(wanted)
        return wanted


def start(fd: int, started_with: set[str]) -> Request:
    """`started_with` has the modules that the interpreter imported by itself."""
    try:
        return Server(fd, started_with).serve()
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.write(fd, f"failed it raised {error!r}".replace("\n", " ").encode() + b"\n")
        processes.end(1)
