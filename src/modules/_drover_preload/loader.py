"""Imports the modules of a plan, and takes back each import that proves unfit.

An import cannot be undone, so a fork waits during each one. If the import is unfit, or crashes, the
process that made it ends and the fork goes on in its place.
"""

from __future__ import annotations

import importlib.util
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NoReturn

from . import context, hazards, processes
from .import_graph import ImportGraph
from .library import Library
from .watch import Watch

if TYPE_CHECKING:
    from .context import Key
    from .plan import Step

MOST_NAMED = 3
LONGEST_REASON = 1000
STREAMS = (1, 2)
CONDITIONAL = "the script imports it only under a condition; list it in `preload` to have it anyway"


def take_output(fd: int) -> bytes:
    """The standard streams are files here, which are open for appending."""
    output = os.pread(fd, os.fstat(fd).st_size, 0)
    os.ftruncate(fd, 0)
    return output


class Loader:
    def __init__(self) -> None:
        self.libraries: list[Library] = []
        self.left_out: set[str] = set()
        self.graph = ImportGraph()
        self.patched: set[Key] = set()  # the packages that those left out would change
        self.reasons: dict[str, list[str]] = {}

    def load(self, steps: Iterable[Step]) -> None:
        for step in steps:
            parent = step.name.rpartition(".")[0]
            needs = [name for name in (parent, step.importer) if name]
            if step.name in sys.modules or not all(name in sys.modules for name in needs):
                continue
            reason = CONDITIONAL if step.is_conditional else self.try_import(step)
            if reason is not None and not step.is_conditional:
                self.left_out.add(step.name)
            if reason and not step.is_minor:
                self.reasons.setdefault(reason, []).append(step.name)

    def notices(self) -> Iterator[str]:
        for reason, names in self.reasons.items():
            names = [name for name in dict.fromkeys(names) if name not in sys.modules]
            more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
            if names:
                yield f"leaves out {', '.join(names[:MOST_NAMED])}{more}: {reason}"

    def try_import(self, step: Step) -> str | None:
        """Returns None if the module is kept, and otherwise the reason, which may be ""."""
        reader, writer = os.pipe()
        if (spare := os.fork()) == 0:
            os.close(writer)
            said = os.read(reader, LONGEST_REASON)  # A process of the library may keep it open.
            os.close(reader)
            for fd in STREAMS:
                take_output(fd)
            if not said:
                return "the process ended while importing it"
            replaced, _, reason = said.decode(errors="replace").partition(" ")
            self.patched |= {(context.PACKAGE, context.top_level(replaced))}
            return reason

        earlier = [module for library in self.libraries for module in library.modules]
        functions = hazards.Functions(earlier, context.top_level(step.name))

        def refuse(reason: str) -> NoReturn:
            processes.kill_descendants(int(os.getpid()), spare)
            os.write(writer, f"{functions.find_replaced()} {reason}".encode(errors="replace"))
            processes.end()

        try:
            self.import_watched(step, earlier, refuse)
            if replaced := functions.find_replaced():
                refuse(f"it replaces {replaced}")
        except Exception as error:
            refuse(f"checking it raises {type(error).__name__}")
        os.kill(spare, signal.SIGKILL)
        processes.reap(spare)
        os.close(reader)
        os.close(writer)
        return None

    def import_watched(
        self, step: Step, earlier: list[str], refuse: Callable[[str], NoReturn]
    ) -> None:
        spec = importlib.util.find_spec(step.name)
        if not spec:
            refuse("" if step.context else "it is not installed")
        path = context.location(spec)
        if not context.is_installed(path) and not context.is_standard(path):
            refuse("" if step.context else "it is your own code, or drover's")
        library = Library(
            step.name, context.current(), step.files, set(map(context.top_level, earlier))
        )
        differing = context.differences(library.context, step.context or library.context)
        differing |= step.differed | self.patched
        watch = Watch(library, differing, self.left_out, self.graph, refuse)
        watch.run()
        sys.stdout.flush()
        sys.stderr.flush()
        library.output = {fd: take_output(fd) for fd in STREAMS}
        self.libraries.append(library)
