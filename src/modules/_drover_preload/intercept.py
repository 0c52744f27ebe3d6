"""Replaces parts of Python for the length of an import, to learn how the import uses them."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from . import context

if TYPE_CHECKING:
    from .context import Key
    from .library import Library

SHORTEST_PREFIX = 3

# The lists that have been sys.argv. A library may have kept one, so an attempt fills them all.
argument_lists: list[list[str]] = []


class Wrapper:
    """Is no function, since a class that keeps it would otherwise bind it as a method."""

    def __init__(self, usual: Any, handler: Callable[..., Any]) -> None:
        self.__wrapped__ = usual
        self.handler: Callable[..., Any] | None = handler

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        if self.handler:
            return self.handler(self.__wrapped__, *args, **options)
        return self.__wrapped__(*args, **options)

    def __eq__(self, other: object) -> bool:
        """Modules look functions up in sets such as os.supports_dir_fd."""
        return other is self or other is self.__wrapped__

    def __hash__(self) -> int:
        return hash(self.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __get__(self, instance: Any, _owner: Any = None) -> Any:
        binds = instance is not None and isinstance(self.__wrapped__, types.FunctionType)
        return types.MethodType(self, instance) if binds else self


@contextlib.contextmanager
def on_call(
    owner: Any, name: str, handler: Callable[..., Any], loaded: list[str]
) -> Iterator[None]:
    """The handler gets the real function, and then the arguments. Afterwards the modules in
    `loaded` get the real function back, and a wrapper kept elsewhere only passes calls on."""
    usual = getattr(owner, name)
    wrapper = Wrapper(usual, handler)
    setattr(owner, name, wrapper)
    unkept = sys.getrefcount(wrapper)
    try:
        yield
    finally:
        wrapper.handler = None
        is_kept = sys.getrefcount(wrapper) > unkept
        if vars(owner)[name] is wrapper:
            setattr(owner, name, usual)
        for module in map(sys.modules.get, loaded if is_kept else []):
            namespace = vars(module) if type(module) is types.ModuleType else {}
            namespace.update({key: usual for key, value in namespace.items() if value is wrapper})


def constants(code: Any) -> Iterator[str]:
    for value in code.co_consts if isinstance(code, types.CodeType) else code:
        if isinstance(value, (tuple, types.CodeType)):
            yield from constants(value)
        elif isinstance(value, str):
            yield value


def sought_prefixes() -> tuple[str, ...]:
    """Tells which names the code that goes through all the variables is after. Those that are
    passed on to a command have no lasting effect. Code that tests the start of each name shows
    the prefix among its constants or variables, and any other code may want them all."""
    frame: Any = sys._getframe(2)
    while frame.f_back and context.is_standard(frame.f_code.co_filename):
        frame = frame.f_back
    code = frame.f_code
    nested = [code, *(value for value in code.co_consts if isinstance(value, types.CodeType))]
    names = {name for part in nested for name in part.co_names}
    if code.co_name != "<module>" and names & {"subprocess", "Popen", "check_output"}:
        return ()
    local = [] if code.co_name == "<module>" else list(frame.f_locals.values())
    known = [*constants(code), *(value for value in local if type(value) is str)]
    texts = tuple(text for text in known if len(text) >= SHORTEST_PREFIX and text.isupper())
    return texts if texts and "startswith" in names else ("",)


@contextlib.contextmanager
def on_variables(library: Library, use: Callable[[Key], None]) -> Iterator[None]:
    usual: Any = type(os.environ)
    listed: list[Any] = []

    class Watched(usual):  # type: ignore[misc]
        def __getitem__(self, name: Any) -> Any:
            if not any(name is other for other in listed):
                use((context.VARIABLE, os.fsdecode(name)))
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[Any]:
            library.prefixes += sought_prefixes()
            names = list(super().__iter__())
            listed.extend(name for name in names if len(name) > 1)
            return iter(names)

    os.environ.__class__ = os.environb.__class__ = Watched
    try:
        yield
    finally:
        os.environ.__class__ = os.environb.__class__ = usual


@contextlib.contextmanager
def on_arguments(on_read: Callable[[], None]) -> Iterator[None]:
    """Only the first argument is the same for all attempts."""
    is_active = True

    def watching(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any) -> Any:
            if is_active and (name, args) != ("__getitem__", (0,)):
                on_read()
            return getattr(list, name)(self, *args)

        return method

    reads = "__getitem__ __iter__ __contains__ __len__ __add__ __repr__ __eq__ copy count index pop"
    methods = {name: watching(name) for name in reads.split()}
    methods["__bool__"] = lambda _: True
    usual = sys.argv
    sys.argv = type("list", (list,), methods)(usual)
    argument_lists.append(sys.argv)
    unkept = sys.getrefcount(sys.argv)
    try:
        yield
    finally:
        is_active = False
        if sys.getrefcount(sys.argv) <= unkept:
            argument_lists.pop()
        sys.argv = usual
