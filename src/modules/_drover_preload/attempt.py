"""Makes a fork of the preloading process into an attempt, and runs its script as Python would."""

from __future__ import annotations

import contextlib
import gc
import io
import linecache
import os
import runpy
import sys
import types
from importlib.machinery import BuiltinImporter, SourceFileLoader
from typing import TYPE_CHECKING, Any

from . import context, intercept, record

if TYPE_CHECKING:
    from .request import Request


def script_path(request: Request) -> str:
    script = request.arguments[0]
    return os.path.join(request.folder, script) if sys.version_info >= (3, 9) else script


def first_path(request: Request) -> list[str]:
    """Returns what Python puts before the rest of sys.path."""
    if getattr(sys.flags, "safe_path", False):
        return []
    if request.module:
        return [request.folder]
    return [os.path.dirname(os.path.realpath(os.path.join(request.folder, request.arguments[0])))]


def set_main(request: Request) -> None:
    """The module stays the same object, since multiprocessing has kept it."""
    main = vars(sys.modules["__main__"])
    main.pop("__file__", None)
    main["__loader__"] = BuiltinImporter
    if not request.module:
        path = script_path(request)
        main.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    sys.argv = request.arguments[:]
    for kept in intercept.argument_lists:
        kept[:] = request.arguments
    if hasattr(sys, "orig_argv"):
        sys.orig_argv = request.command[:]
    # From 3.13 on, Python would show the text of -c as the source of code that a script exec()s.
    linecache.cache.pop("<string>", None)
    getattr(linecache, "_interactive_cache", {}).clear()


def change_variables(old: dict[bytes, bytes], new: dict[bytes, bytes]) -> None:
    """Keeps what the interpreter, or a script that wraps it, has changed at its start."""
    for name in old.keys() - new.keys():
        os.environb.pop(name, None)
    os.environb.update(new.items() - old.items())


def move_path(first: Request, request: Request) -> None:
    def moved(folder: str) -> str:
        is_inside = (folder + os.sep).startswith(first.folder + os.sep)
        return request.folder + folder[len(first.folder) :] if is_inside else folder

    start = first_path(request)
    sys.path[:] = [*start, *map(moved, sys.path[len(start) :])]
    for folder in list(sys.path_importer_cache):
        if not context.is_installed(folder) and not context.is_standard(folder):
            del sys.path_importer_cache[folder]
    for hook in sys.path_hooks:
        if getattr(hook, "__name__", "") == "find_in_copy":  # See sitecustomize.py.
            hook.__globals__["PRIVATE"] = os.environ["_DROVER_PRIVATE"]


def renew_randomness(modules: dict[str, Any]) -> None:
    """Python seeds `random` again by itself. PyTorch seeds each GPU when it is first used."""
    if numpy := modules.get("numpy.random"):
        numpy.seed()
    if generator := getattr(modules.get("torch"), "default_generator", None):
        generator.seed()
    if processes := sys.modules.get("multiprocessing.process"):
        processes.current_process().authkey = os.urandom(32)


def skip_teardown(preloaded: list[str]) -> None:
    """Taking PyTorch's modules apart would last as long as a short trial. Python leaves alone those
    that are not in sys.modules, and still ends the script's own as usual. A file that only a
    library refers to is then never closed, so it is flushed here."""
    for file in gc.get_objects():
        if issubclass(type(file), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(OSError, ValueError):
                file.flush()
    for name in preloaded:
        sys.modules.pop(name, None)


def hide_own_frames() -> None:
    """Python goes on to report the exception that is under way, and to choose the exit status."""
    usual = sys.excepthook

    def report(kind: Any, error: BaseException, trace: types.TracebackType | None) -> None:
        sys.excepthook = usual
        while trace and trace.tb_frame.f_code.co_filename.startswith((record.FOLDER, "<string>")):
            trace = trace.tb_next
        sys.last_traceback = trace
        usual(kind, error.with_traceback(trace), trace)

    sys.excepthook = report


def read_script(request: Request) -> bytes:
    try:
        with open(script_path(request), "rb") as file:
            return file.read()
    except OSError:
        os.execv(sys.executable, request.command)  # which says what is wrong in its own way


def run(request: Request) -> None:
    try:
        if request.module:
            runpy._run_module_as_main(request.module)  # type: ignore[attr-defined]
        else:
            code = compile(read_script(request), script_path(request), "exec", dont_inherit=True)
            exec(code, vars(sys.modules["__main__"]))
    except SystemExit:
        raise
    except BaseException:
        hide_own_frames()
        raise
