"""Records the installed modules that an attempt imports, and changes nothing about the imports."""

from __future__ import annotations

import _frozen_importlib as machinery
import os
import sys

from . import context, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator
    from types import FrameType
    from typing import Any


def hook_imports(choose: Callable[[str, Callable[[], Any]], Any]) -> None:
    """Has `choose` give the spec of each module that is about to be imported. Its second argument
    finds the usual one. Unlike a finder, it is not asked by importlib.util.find_spec(), and no
    other finder can get ahead of it."""
    find = machinery._find_spec

    def find_spec(name: str, *args: Any, **options: Any) -> Any:
        caller = sys._getframe(1).f_code
        if caller.co_name != "_find_and_load_unlocked" and caller is not usual.__code__:
            return find(name, *args, **options)
        return choose(name, lambda: usual(name, args, options))

    def usual(name: str, args: Any, options: Any) -> Any:
        return find(name, *args, **options)

    machinery._find_spec = find_spec


def callers() -> Iterator[FrameType]:
    """Yields the frames of the user's code and of installed libraries, innermost first, and those
    of importlib.import_module()."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        path = frame.f_code.co_filename
        is_ours = path.startswith((record.FOLDER, "<string>"))
        if not is_ours and (
            frame.f_code.co_name == "import_module" or not context.is_standard(path)
        ):
            yield frame
        frame = frame.f_back


def package_of(frame: FrameType) -> str:
    """Returns "" for the user's code."""
    name = str(frame.f_globals.get("__name__"))
    is_library = name != "__main__" and context.is_installed(frame.f_code.co_filename)
    return context.top_level(name) if is_library else ""


class Recorder:
    """Without `should_record` it only keeps track of the user's files."""

    def __init__(self, known: Collection[str] = (), should_record: bool = True) -> None:
        self.known = set(known)
        self.should_record = should_record
        self.pid = os.getpid()
        self.own_files: list[str] = []  # of the user's modules
        self.folder = os.getcwd() + os.sep

    def choose(self, name: str, find: Callable[[], Any]) -> Any:
        spec = find()
        if not spec or name in self.known or os.getpid() != self.pid:
            return spec
        path = context.location(spec)
        if not context.is_installed(path):
            self.own_files += [] if context.is_standard(path) else [path]
        elif self.should_record and not self.is_inner(name):
            self.known.add(name)
            record.append(record.IMPORTED, name, context.current(), *self.find_cause())
        return spec

    def is_inner(self, name: str) -> bool:
        """True if the module's own package is being imported, and so brings it along."""
        frames = (frame for frame in callers() if frame.f_code.co_name == "<module>")
        return package_of(next(frames, sys._getframe())) == context.top_level(name)

    def shorten(self, path: str) -> str:
        """Each attempt may have its own copy of the folder."""
        return path[len(self.folder) :] if path.startswith(self.folder) else path

    def find_cause(self) -> tuple[str, list[tuple[str, int]]]:
        """Returns the last two parts of an entry; see record.IMPORTED."""
        called = None
        lines: list[tuple[str, int]] = []
        for frame in callers():
            path = frame.f_code.co_filename
            if package_of(frame) or context.is_standard(path):
                called = called if lines else frame
            else:
                lines.append((path, frame.f_lineno))
        is_lazy = called is not None and called.f_code.co_name != "<module>"
        importer = package_of(called) if called and is_lazy else ""
        if is_lazy and not importer:
            return "", [("", record.COMPUTED_NAME)]
        running = {path for path, _ in lines}
        lines += [(path, record.LAST_LINE) for path in self.own_files if path not in running]
        return importer, [(self.shorten(path), line) for path, line in lines]


def start_cold() -> None:
    context.notice_putenv()
    hook_imports(Recorder().choose)
