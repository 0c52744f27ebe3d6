"""Finds the values that modules kept from the preloading process, so that attempts can renew them:
its pid, its folder, the time, and random generators that were seeded from the system."""

from __future__ import annotations

import datetime
import functools
import os
import random
import re
import sys
import time
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

CLOCKS = (time.time, time.monotonic, time.time_ns, time.monotonic_ns)
TIME_TYPES = {float, int, datetime.datetime}
DEPTH = 4  # levels to search in a module that is known to have asked for such a value
LARGEST_SEARCHED = 5000
TOKEN = re.compile(r"(?=[a-f]*\d)[0-9a-f]{8}|^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[\w-]{16,}$")
RANDOM_VALUE = "a random value, which attempts would share"
OWN_ATTRIBUTES = ("__builtins__", "__spec__", "__loader__", "__file__", "__cached__", "__path__")
OPAQUE = (types.ModuleType, types.BuiltinFunctionType, str, bytes, int, float, type(None))


class Pid(int):
    """Stands out from other numbers. In a container, pids are as small as any constant."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class Slot(NamedTuple):
    """A place that holds such a value. `store` is None if it cannot be changed."""

    store: Callable[[Any], object] | None
    renew: Callable[[], Any]
    what: str


def renew(slots: list[Slot]) -> None:
    for slot in slots:
        if slot.store:
            slot.store(slot.renew())


def members(owner: Any, module: str) -> Iterator[tuple[Any, Callable[[Any], object] | None]]:
    """Yields each value that `owner` holds, with a way to replace it. It runs no library's code."""
    kind = type(owner)
    if issubclass(kind, type):
        if vars(owner).get("__module__") == module:
            for key, value in list(vars(owner).items()):
                yield value, functools.partial(type.__setattr__, owner, key)
    elif issubclass(kind, dict):
        for key, value in list(dict.items(owner))[:LARGEST_SEARCHED]:
            yield value, functools.partial(dict.__setitem__, owner, key)
    elif kind is list:
        for index, value in enumerate(owner[:LARGEST_SEARCHED]):
            yield value, functools.partial(owner.__setitem__, index)
    elif kind is tuple:
        yield from ((value, None) for value in owner[:LARGEST_SEARCHED])
    elif kind is types.FunctionType:
        if owner.__module__ == module:
            for index, value in enumerate(owner.__defaults__ or ()):
                yield value, functools.partial(replace_default, owner, index)
            yield from members(owner.__kwdefaults__, module)
    elif not issubclass(kind, OPAQUE):
        try:
            yield from members(object.__getattribute__(owner, "__dict__"), module)
        except AttributeError:
            return


def replace_default(function: Any, index: int, value: Any) -> None:
    old = function.__defaults__
    function.__defaults__ = (*old[:index], value, *old[index + 1 :])


def is_numpy_generator(value: Any) -> bool:
    kind = type(value)
    return kind.__name__ in ("Generator", "RandomState") and kind.__module__.startswith("numpy.")


def reseed_numpy(generator: Any) -> None:
    if hasattr(generator, "seed"):
        generator.seed()
    else:
        generator.bit_generator.state = type(generator.bit_generator)().state


def looks_random(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(TOKEN.search(value[:LARGEST_SEARCHED]))
    if kind is bytes:
        return not value.isascii()
    if kind is int:
        return bin(value).count("1") > 4 and value > 2**16 and bool(value & (value + 1))
    if issubclass(kind, float):
        return float(value) != round(float(value), 6)
    return kind.__name__ in ("UUID", "ndarray", "int64", "Tensor")


class Search:
    """Create it before an import, and call find() after."""

    def __init__(self) -> None:
        self.began = [clock() for clock in CLOCKS]
        self.began_on = datetime.datetime.now()
        self.folder = os.getcwd()
        self.slots: list[Slot] = []
        self.seen: set[int] = set()

    def is_in_folder(self, value: Any) -> bool:
        is_path = type(value) is str or type(value).__name__ == "PosixPath"
        return is_path and f"{value}/".startswith(f"{self.folder}/")

    def move(self, path: Any) -> Any:
        return type(path)(os.getcwd() + str(path)[len(self.folder) :])

    def find_time(self, value: Any) -> Callable[[], Any] | None:
        if type(value) is datetime.datetime:
            naive = value.astimezone().replace(tzinfo=None) if 2000 < value.year < 9000 else None
            is_now = naive and self.began_on <= naive <= datetime.datetime.now()
            return functools.partial(datetime.datetime.now, value.tzinfo) if is_now else None
        # Soon after a boot the steady clock is near round constants.
        if value < self.began[1] or (type(value) is float and value == round(value, 3)):
            return None
        for clock, began in zip(CLOCKS, self.began):  # noqa: B905
            if type(value) is type(began) and began <= value <= clock():
                return clock
        return None

    def judge(self, value: Any, store: Any, asked: set[str]) -> None:
        kind = type(value)
        if kind is Pid:
            self.slots.append(Slot(store, lambda: os.getpid(), "its process id"))
        elif kind in TIME_TYPES and (clock := self.find_time(value)):
            self.slots.append(Slot(store, clock, "the time"))
        elif "getcwd" in asked and self.is_in_folder(value):
            self.slots.append(Slot(store, functools.partial(self.move, value), "its folder"))
        elif "entropy" in asked and is_numpy_generator(value):
            self.slots.append(Slot(reseed_numpy, lambda: value, "a generator"))
        elif "entropy" in asked and looks_random(value):
            self.slots.append(Slot(None, lambda: None, RANDOM_VALUE))

    def walk(self, owner: Any, module: str, asked: set[str], depth: int) -> None:
        for value, store in members(owner, module):
            if id(value) in self.seen:
                continue
            self.judge(value, store, asked)
            if depth > 1 and not issubclass(type(value), OPAQUE):
                self.seen.add(id(value))
                self.walk(value, module, asked, depth - 1)

    def find(self, module: str, asked: set[str]) -> list[Slot]:
        """`asked` has the names of the calls that the module made."""
        self.slots = []
        try:
            namespace = object.__getattribute__(sys.modules.get(module), "__dict__")
        except AttributeError:
            return []
        shared = [namespace, sys.modules, sys.path, sys.path_importer_cache, os.environ]
        self.seen = {*map(id, shared), *(id(namespace.get(name)) for name in OWN_ATTRIBUTES)}
        if asked:
            self.walk(namespace, module, asked, DEPTH)
        else:
            # The clocks are not watched, since too many modules keep their functions.
            for name in [name for name, value in namespace.items() if type(value) in TIME_TYPES]:
                self.judge(namespace[name], functools.partial(namespace.__setitem__, name), asked)
        return self.slots


def python_generator_slot(generator: random.Random) -> Slot:
    return Slot(random.Random.seed, lambda: generator, "a generator")


def forget_temporary_folder() -> list[Slot]:
    """tempfile reads TMPDIR only once, which must not be earlier than in a cold attempt."""
    tempfile: Any = sys.modules.get("tempfile")
    if not tempfile or not tempfile.tempdir:
        return []
    tempfile.tempdir = None
    return [Slot(lambda _: None, tempfile.gettempdir, "the temporary folder")]
