"""Times what `preload: auto` would save: Python's start, and the imports of installed libraries.

Python holds a module's lock for just as long as it imports the module, so the times are taken
there. Unlike a wrapped loader or __import__, that adds no frame to tracebacks and warnings.
"""

from __future__ import annotations

import _frozen_importlib as machinery
import os
import sys
from _thread import _count as count_threads
from _thread import get_ident
from time import monotonic, process_time

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any

MIN_CHANGE_SECONDS = 0.02
PRIVATE_PREFIX = os.environ.get("_DROVER_SIBLINGS") or "\0"


def namespace_of(name: str) -> dict[str, Any]:
    """Reads no attribute in the usual way, since that would load a lazy module."""
    try:
        return object.__getattribute__(sys.modules[name], "__dict__")  # type: ignore[no-any-return]
    except (KeyError, AttributeError):
        return {}


def is_installed(name: str) -> bool:
    """The rule is that of _drover_preload.context, which a task without `preload` lacks."""
    path = str(namespace_of(name).get("__file__"))
    if path.startswith(PRIVATE_PREFIX):
        path = os.path.realpath(path)  # A virtual environment in the project is only linked.
    return not path.startswith(PRIVATE_PREFIX) and (
        "/site-packages/" in path
        or "/dist-packages/" in path
        or path.startswith("/drover/packages/")
    )


class Timer:
    """Stops for good where preloading may have to leave a library out, and so all that need it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.pid = os.getpid()
        self.thread: int | None = get_ident()  # None once it has stopped
        self.seconds = self.written = process_time()
        self.environment: dict[bytes, bytes] = os.environ._data  # type: ignore[attr-defined]
        self.last_environment = self.environment.copy()  # as the last library left it
        self.imports: list[tuple[str, float, int]] = []  # those under way, outermost first
        self.in_library = False

    def begin(self, name: str) -> bool:
        """False if the import is not timed. One that a library makes is part of the library's."""
        if self.in_library or get_ident() != self.thread:
            return False
        if self.imports and is_installed(self.imports[-1][0]):
            self.in_library = True
            return False
        if self.environment != self.last_environment:
            self.thread = None
            return False
        self.imports.append((name, monotonic() - self.seconds, count_threads()))
        return True

    def end(self) -> None:
        name, origin, threads = self.imports.pop()
        self.in_library = False
        if self.thread is None or not is_installed(name):
            return
        if count_threads() > threads or namespace_of("torch.cuda").get("_initialized"):
            self.thread = None
            return
        self.last_environment = self.environment.copy()
        self.seconds = monotonic() - origin
        if self.seconds - self.written >= MIN_CHANGE_SECONDS and os.getpid() == self.pid:
            self.write()

    def write(self) -> None:
        """An attempt that is stopped early runs no code at its exit, so each total is written."""
        self.written = self.seconds
        try:
            fd = os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                os.write(fd, b"%d" % (1000 * self.seconds))
            finally:
                os.close(fd)
        except OSError:
            pass  # A full disk must not fail the attempt.


def install(path: str) -> None:
    """Has the milliseconds written to the file, for agent/runner/startup_timer.c."""
    usual: Any = getattr(machinery, "_ModuleLockManager", None)
    if not usual:
        return
    timer = Timer(path)

    class TimedLock(usual):  # type: ignore[misc]
        def __enter__(self) -> None:
            self.is_timed = timer.begin(self._name)
            usual.__enter__(self)

        def __exit__(self, *details: object) -> None:
            usual.__exit__(self, *details)
            if self.is_timed:
                timer.end()

    machinery._ModuleLockManager = TimedLock
