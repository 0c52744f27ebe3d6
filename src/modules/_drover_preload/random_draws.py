"""Counts what an import takes from the global random generators.

A script that has seeded one must find it as far along as after a real import.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

MOST_WORDS = 1000


class Generator(NamedTuple):
    """The functions take the module, or an instance, which has the same methods."""

    state: Callable[[Any], object]
    copy: Callable[[Any], Any]
    draw_word: Callable[[Any], object]


def copy_python(module: Any) -> Any:
    copy = module.Random.__new__(module.Random)
    copy.setstate(module.getstate())
    return copy


def numpy_state(generator: Any) -> object:
    _, key, *rest = generator.get_state()
    return key.tobytes(), rest


def copy_numpy(module: Any) -> Any:
    copy = module.RandomState(0)
    copy.set_state(module.get_state())
    return copy


GENERATORS = {
    "random": Generator(lambda it: it.getstate(), copy_python, lambda it: it.getrandbits(32)),
    "numpy.random": Generator(numpy_state, copy_numpy, lambda it: it.bytes(4)),
}


def repeat(words: dict[str, int]) -> None:
    for name, count in words.items():
        for _ in range(count):
            GENERATORS[name].draw_word(__import__(name, fromlist=["seed"]))


class Counter:
    """Create it before an import. It advances a copy of each generator until the two agree."""

    def __init__(self) -> None:
        self.words: dict[str, int] = {}
        self.copies: dict[str, tuple[Any, object]] = {}
        for name in GENERATORS:
            self.note_loaded(name)

    def note_loaded(self, name: str) -> None:
        if name in GENERATORS and name in sys.modules:
            copy = GENERATORS[name].copy(sys.modules[name])
            self.copies[name] = copy, GENERATORS[name].state(copy)

    def catch_up(self, may_draw: bool) -> str:
        """Returns the name of a generator that was seeded, or drawn from without leave, or ""."""
        for name, (copy, state) in self.copies.items():
            generator = GENERATORS[name]
            wanted = generator.state(sys.modules[name])
            while state != wanted:
                if not may_draw or self.words.get(name) == MOST_WORDS:
                    return name
                generator.draw_word(copy)
                self.words[name] = self.words.get(name, 0) + 1
                state = generator.state(copy)
            self.copies[name] = copy, state
        return ""
