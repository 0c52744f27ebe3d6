"""Keeps each preloaded library out of sys.modules until the attempt's script imports it.

That is the moment at which a cold attempt would load it. So the library's context is checked then,
and what its import did to the process is done then.
"""

from __future__ import annotations

import _thread
import contextlib
import os
import signal
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

from . import cached, context, plan, random_draws, record
from .import_graph import ImportGraph
from .library import Library, explain
from .recorder import Recorder


def repeat_effects(library: Library) -> None:
    for name, value in library.variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    sys.path += [folder for folder in library.folders if folder not in sys.path]
    cached.renew(library.slots)
    random_draws.repeat(library.draws)
    for fd, output in library.output.items():
        with contextlib.suppress(OSError):
            while output:
                output = output[os.write(fd, output) :]
    for shown in library.warnings:
        warnings.warn_explicit(shown.message, shown.category, shown.filename, shown.lineno)
    if library.filters:
        warnings.filters[:0] = library.filters  # type: ignore[index]
        warnings._filters_mutated()  # type: ignore[attr-defined]


def parent_namespace(name: str) -> dict[str, Any]:
    parent = sys.modules.get(name.rpartition(".")[0])
    return vars(parent) if parent else {}


class Hidden:
    """Is the loader of the modules that it hides. Create it once, before the first fork."""

    def __init__(self, libraries: list[Library], graph: ImportGraph) -> None:
        self.graph = graph
        self.pending = list(libraries)
        self.modules: dict[str, tuple[Library, Any]] = {}
        self.detached: set[str] = set()  # from a package that an earlier library brought
        self.lock = _thread.RLock()  # type: ignore[attr-defined]
        self.recorder = Recorder()  # Each attempt puts its own here.
        for library in reversed(libraries):
            names = [name for name in library.modules if name in sys.modules]
            self.modules.update({name: (library, sys.modules.pop(name)) for name in names})
            for name in names:
                namespace, child = parent_namespace(name), name.rpartition(".")[2]
                if child in namespace and namespace[child] is self.modules[name][1]:
                    del namespace[child]
                    self.detached.add(name)

    def choose(self, name: str, find: Callable[[], Any]) -> Any:
        if name not in self.modules:
            return find()
        with self.lock:
            library, module = self.modules.get(name) or (None, sys.modules[name])
            if library in self.pending:
                # A library may use any that was imported before it.
                while self.pending[0] is not library:
                    self.reveal(self.pending[0], whole=True)
                self.reveal(library, context.top_level(name) == context.top_level(library.name))
        return ModuleSpec(name, self, loader_state=module)  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: Any) -> None:
        """Python takes whatever is in sys.modules after this as the module."""
        sys.modules[placeholder.__name__] = placeholder.__spec__.loader_state

    def reveal(self, library: Library, whole: bool) -> None:
        """A script may import NumPy, set a variable, and only then import PyTorch, which brought
        NumPy here. So a library's own package stays hidden until it is asked for."""
        differing = context.differences(library.context, context.current())
        if reason := library.find_conflict(differing):
            self.give_up(library, differing, reason)
        self.check_other_files(library)
        package = context.top_level(library.name)
        for name in library.modules:
            if name in self.modules and (whole or context.top_level(name) != package):
                sys.modules[name] = module = self.modules[name][1]
                del self.modules[name]
                if name in self.detached:
                    parent_namespace(name)[name.rpartition(".")[2]] = module
        if whole:
            self.pending.remove(library)
            repeat_effects(library)

    def check_other_files(self, library: Library) -> None:
        """This trial may have imported files of the user's that the recorded one had not."""
        recorder = self.recorder
        if not library.files or library.files.issuperset(map(recorder.shorten, recorder.own_files)):
            return
        importer, lines = recorder.find_cause()
        lines = [(os.path.join(recorder.folder, path), line) for path, line in lines]
        touched = plan.configured(plan.lines_to_check(importer, lines))
        affected = self.graph.affected({name for _, name in touched}, library.earlier)
        for name in sorted(affected & library.packages):
            self.give_up(library, touched, explain((context.PACKAGE, name)))

    def give_up(self, library: Library, differing: set[Any], reason: str) -> None:
        """Ends the attempt in such a way that the runner has it run again, without the library."""
        for later in self.pending:
            record.append(record.DIFFERED, later.name, differing)
        with contextlib.suppress(OSError), open(record.MISMATCH_PATH, "w") as file:
            file.write(f"it starts again without {library.name} preloaded: {reason}")
        os.kill(self.recorder.pid, signal.SIGKILL)
        os.kill(os.getpid(), signal.SIGKILL)
