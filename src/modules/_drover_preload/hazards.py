"""What an import may leave in the process that a fork would lose, share or get out of order."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import types
from collections.abc import Iterator
from typing import Any

from . import processes
from .context import top_level

GPU_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dri/", "/dev/dxg")
STATELESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
# jemalloc starts its threads again after a fork, and LLVM's OpenMP makes its file again.
FORK_SAFE_THREADS = ("jemalloc_bg_thd",)
FORK_SAFE_MAPPINGS = ("/__KMP_REGISTERED_LIB_",)


def read_text(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def open_files() -> set[tuple[str, str]]:
    files = set()
    for fd in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            files.add((fd, os.readlink(f"/proc/self/fd/{fd}")))
    return files


def shared_memory() -> set[str]:
    rows = [line.split(None, 5) for line in read_text("/proc/self/maps").splitlines()]
    return {f"{row[0]} {row[-1]}" for row in rows if row[1] in ("rw-s", "rwxs")}


def has_other_threads() -> bool:
    others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    names = (read_text(f"/proc/self/task/{task}/comm").strip() for task in others)
    return any(name and name not in FORK_SAFE_THREADS for name in names)


def has_lasting_threads() -> bool:
    """A pool that is made for forking, as OpenBLAS's is, ends its threads before a fork."""
    if len(sys._current_frames()) > 1:
        return True
    if not has_other_threads():
        return False
    if (child := os.fork()) == 0:
        os._exit(0)
    processes.reap(child)
    return has_other_threads()


def settings() -> dict[str, object]:
    """The process has only one of each, so it matters who sets it first."""
    logging = sys.modules.get("logging")
    starts = sys.modules.get("multiprocessing.context")
    umask = os.umask(0)
    os.umask(umask)
    return {
        "a signal's handler": [signal.getsignal(number) for number in signal.valid_signals()],
        "the blocked signals": signal.pthread_sigmask(signal.SIG_BLOCK, []),
        "a timer": signal.getitimer(signal.ITIMER_REAL)[0] > 0,
        "the folder": os.getcwd(),
        "the umask": umask,
        "sys.stdout or sys.stderr": (sys.stdout, sys.stderr),
        "the root logger": (logging.root.level, logging.root.handlers[:]) if logging else (30, []),
        "how processes start": starts and starts._default_context._actual_context,
    }


def torch_state() -> object:
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    return generator and generator.get_state().tolist()


def namespaces_of(modules: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    for name in modules:
        if type(module := sys.modules.get(name)) is types.ModuleType:
            yield name, vars(module)


def defining_package(function: Any) -> str:
    """A wrapper takes the `__module__` of what it wraps, but not its globals."""
    is_function = type(function) is types.FunctionType
    return top_level(function.__globals__.get("__name__", "")) if is_function else ""


class Functions:
    """Create it before `package` is imported. `modules` are the installed ones loaded by then."""

    def __init__(self, modules: list[str], package: str) -> None:
        others = [name for name in modules if top_level(name) != package]
        self.namespaces = [(name, live, live.copy()) for name, live in namespaces_of(others)]

    def find_replaced(self) -> str:
        """A package may replace its own functions, as torch._dynamo does for whoever imports it."""
        for module, live, old in self.namespaces:
            owner = top_level(module)
            for name, value in old.items():
                new = live.get(name)
                if new is not value and callable(value) and defining_package(new) != owner:
                    return f"{module}.{name}"
        return ""


class Baseline:
    """Create it before an import."""

    def __init__(self) -> None:
        self.files = open_files()
        self.memory = shared_memory()
        self.children = processes.children(os.getpid())
        self.settings = settings()
        self.torch_state = torch_state()

    def note_loaded(self, name: str) -> None:
        if name == "torch":
            self.torch_state = torch_state()

    def hazards(self) -> Iterator[str]:
        """Yields the reasons not to keep the module that was imported, the gravest first."""
        files = {path for _, path in open_files() - self.files} - set(STATELESS_DEVICES)
        memory = shared_memory() - self.memory
        cuda = sys.modules.get("torch.cuda")
        if any(device in path for path in files | memory for device in GPU_DEVICES) or (
            cuda and cuda.is_initialized()
        ):
            yield "it initialises CUDA"
        if has_lasting_threads():
            yield "it starts a thread, which a fork would lose"
        if processes.children(os.getpid()) - self.children:
            yield "it starts a process"
        if files:
            yield "it keeps a file, a pipe or a socket open, which attempts would share"
        if any(not any(safe in path for safe in FORK_SAFE_MAPPINGS) for path in memory):
            yield "it maps memory that attempts would share"
        for setting, value in settings().items():
            if value != self.settings[setting]:
                yield f"it changes {setting}"
        if torch_state() != self.torch_state:
            yield "it seeds or draws from PyTorch's generator"
