"""Imports one module in the preloading process, and sees what the import depends on and does."""

from __future__ import annotations

import _frozen_importlib as machinery
import builtins
import contextlib
import gc
import io
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from . import cached, context, hazards, intercept, native, random_draws
from .library import Library, explain

if TYPE_CHECKING:
    from .context import Key
    from .import_graph import ImportGraph

# What these draw only labels requests, tells objects apart or spreads retries, or is renewed.
HARMLESS_ENTROPY = (
    *("torch", "transformers", "huggingface_hub", "diffusers", "numpy", "scipy", "rich"),
    *("jax", "multiprocessing", "multiprocess"),
)


def importing() -> set[str]:
    """Returns the module whose top level is running, and the innermost one that it has called."""
    names: list[str] = []
    frame: Any = sys._getframe(1)
    while frame:
        is_top = frame.f_code.co_name == "<module>"
        if is_top or (not names and context.is_installed(frame.f_code.co_filename)):
            names.append(str(frame.f_globals.get("__name__")))
        frame = None if is_top else frame.f_back
    return set(names)


@contextlib.contextmanager
def collecting_once() -> Iterator[None]:
    """Repeated collections are a good part of an import's time. One over the older objects would
    also copy all the pages that they share with a fork."""
    gc.freeze()
    first, *others = gc.get_threshold()
    gc.set_threshold(0, *others)
    yield
    gc.collect()
    if gc.get_threshold()[0] == 0:
        gc.set_threshold(first, *others)


class Watch:
    """`refuse` is called with the reason as soon as the module proves unfit, or with "" if that is
    only because it needs one of `left_out`."""

    def __init__(
        self,
        library: Library,
        differing: set[Key],
        left_out: set[str],
        graph: ImportGraph,
        refuse: Callable[[str], NoReturn],
    ) -> None:
        self.library = library
        self.differing = differing
        self.left_out = left_out
        self.graph = graph
        self.refuse = refuse
        self.loading = [library.name]
        self.loaded: list[str] = []
        self.draws = random_draws.Counter()
        library.draws = self.draws.words
        self.asked: dict[str, set[str]] = {}
        self.generators: dict[int, random.Random] = {}
        self.intercepts = contextlib.ExitStack()
        self.search = cached.Search()
        self.folder = os.getcwd() + os.sep

    def use(self, key: Key) -> None:
        self.library.used.add(key)
        if key in self.differing:
            self.refuse(explain(key))

    def find_spec(self, name: str, *_args: Any) -> None:
        """As a finder, it sees the names that are looked for in vain too."""
        if "." not in name:
            self.use((context.MODULE, name))

    def count_draws(self) -> None:
        module = self.loading[-1]
        if generator := self.draws.catch_up(context.top_level(module) in HARMLESS_ENTROPY):
            self.refuse(f"{module} seeds or draws from {generator}")

    def load(self, usual: Callable[[Any], Any], spec: Any) -> Any:
        path = context.location(spec)
        is_installed = context.is_installed(path) and not context.is_private(path)
        if spec.name in self.left_out:
            self.refuse("")
        if os.path.isabs(path) and not is_installed and not context.is_standard(path):
            self.refuse(f"it imports {spec.name}, which is yours or drover's")
        if is_installed and path.endswith(".so"):
            for kind, name in sorted(self.differing):
                if kind == context.VARIABLE and native.FAMILIES.match(name):
                    self.refuse(explain((kind, name)))
        self.count_draws()
        self.loading.append(spec.name)
        try:
            module = usual(spec)
            self.count_draws()
        finally:
            self.loading.pop()
        self.loaded.append(spec.name)
        self.library.modules += [] if context.is_standard(path) else [spec.name]
        self.baseline.note_loaded(spec.name)
        self.draws.note_loaded(spec.name)
        if spec.name == "ctypes":
            self.spy_on_ctypes()
        return module

    def use_path(self, usual: Callable[..., Any], *args: Any, **options: Any) -> Any:
        file = args[0] if args else options.get("file", options.get("path"))
        if isinstance(file, (str, bytes, os.PathLike)) and options.get("dir_fd") is None:
            path = os.path.normpath(os.path.join(self.folder, os.fsdecode(file)))
            is_inside = path.startswith(self.folder) and self.folder != os.sep
            if is_inside and not context.is_installed(path) and not path.endswith(".py"):
                self.refuse(f"it uses {path[len(self.folder) :]} in the task's folder")
        return usual(*args, **options)

    def import_name(self, usual: Callable[..., Any], *args: Any, **options: Any) -> Any:
        self.library.packages.add(package := self.graph.note(*args, **options))
        if package in self.configured:
            self.refuse(explain((context.PACKAGE, package)))
        return usual(*args, **options)

    def spy_on_ctypes(self) -> None:
        def find_function(usual: Callable[..., Any], code: Any, name: Any) -> Any:
            self.library.prefixes += ("",) if name in ("getenv", "secure_getenv") else ()
            return usual(code, name)

        if ctypes := sys.modules.get("ctypes"):
            self.intercepts.enter_context(
                intercept.on_call(ctypes.CDLL, "__getitem__", find_function, [])
            )

    def asking(self, what: str, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        def call(usual: Callable[..., Any], *args: Any) -> Any:
            for module in importing():
                self.asked.setdefault(module, set()).add(what)
            return convert(usual(*args))

        return call

    def seed(self, usual: Callable[..., None], generator: Any, *args: Any, **options: Any) -> None:
        self.generators.pop(id(generator), None)
        if (args[0] if args else options.get("a")) is None:
            self.generators[id(generator)] = generator
        usual(generator, *args, **options)

    def show_warning(self, _usual: Any, message: Any) -> None:
        self.library.warnings.append(message)

    @contextlib.contextmanager
    def spying(self) -> Iterator[None]:
        with self.intercepts as stack:
            self.spy_on_ctypes()
            for owner, name, handler in (
                (machinery, "_load_unlocked", self.load),
                (builtins, "__import__", self.import_name),
                (builtins, "open", self.use_path),
                (io, "open", self.use_path),
                (os, "open", self.use_path),
                (os, "mkdir", self.use_path),
                (os, "getpid", self.asking("getpid", cached.Pid)),
                (os, "getcwd", self.asking("getcwd")),
                (os, "urandom", self.asking("entropy")),
                (random, "_urandom", self.asking("entropy")),
                (random.Random, "seed", self.seed),
                (warnings, "_showwarnmsg", self.show_warning),
            ):
                stack.enter_context(intercept.on_call(owner, name, handler, self.loaded))
            stack.enter_context(intercept.on_variables(self.library, self.use))
            stack.enter_context(intercept.on_arguments(lambda: self.refuse("it reads sys.argv")))
            sys.meta_path.insert(0, self)
            stack.callback(sys.meta_path.remove, self)
            yield

    @contextlib.contextmanager
    def deferring(self) -> Iterator[None]:
        """Notes what an attempt is to do when its script imports the library."""
        library = self.library
        variables, path, filters = dict(os.environ), sys.path[:], list(warnings.filters)
        streams = {name: sys.getrefcount(getattr(sys, name)) for name in ("stdout", "stderr")}
        code = native.mapped_libraries()
        yield
        names = {name for name, _ in variables.items() ^ os.environ.items()}
        library.variables = {name: os.environ.get(name) for name in names}
        library.folders = [folder for folder in sys.path if folder not in path]
        library.filters = [entry for entry in warnings.filters if entry not in filters]
        library.native_code = native.mapped_libraries() - code
        for name, count in streams.items():
            if sys.getrefcount(getattr(sys, name)) > count:
                library.used.add((context.STREAM, name))

    def find_cached(self) -> None:
        slots = self.library.slots
        slots += map(cached.python_generator_slot, self.generators.values())
        slots += cached.forget_temporary_folder()
        installed = set(self.library.modules)
        for module in dict.fromkeys([*self.loaded, *self.asked]):
            asked = self.asked.get(module, set())
            found = self.search.find(module, asked)
            (slots if module in installed else self.library.standard_slots).extend(found)
            is_harmless = context.top_level(module) in HARMLESS_ENTROPY
            for slot in found:
                if not slot.store and not (is_harmless and slot.what == cached.RANDOM_VALUE):
                    self.refuse(f"{module} keeps {slot.what}")

    def run(self) -> None:
        self.baseline = hazards.Baseline()
        touched = {name for kind, name in self.differing if kind == context.PACKAGE}
        self.configured = self.graph.affected(touched, self.library.earlier)
        unwatched_import = __import__
        earlier = set(sys.modules)
        try:
            with self.deferring(), self.spying(), collecting_once():
                unwatched_import(self.library.name)
        except BaseException as error:
            self.refuse(f"importing it by itself raises {type(error).__name__}")
        for reason in self.baseline.hazards():
            self.refuse(reason)
        if reason := self.library.find_conflict(self.differing):
            self.refuse(reason)
        self.find_cached()
        # A package may also put modules there by itself.
        packages = {context.top_level(name) for name in self.library.modules}
        added = (name for name in sys.modules if name not in earlier)
        self.library.modules = [name for name in added if context.top_level(name) in packages]
