"""Calls a function with a module once that has been imported."""

import sys

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from importlib.machinery import ModuleSpec
    from typing import Any


class AfterImport:
    """A finder for the front of `sys.meta_path`."""

    def __init__(self, names: "Container[str]", adapt: "Callable[[Any], None]") -> None:
        self.names = names
        self.adapt = adapt
        self.is_finding = False  # Another finder may ask all the others too.

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in self.names or self.is_finding:
            return None
        finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
        self.is_finding = True
        try:
            specs = (finder.find_spec(name, path, target) for finder in finders)
            spec = next(filter(None, specs), None)
        finally:
            self.is_finding = False
        loader: Any = spec and spec.loader
        if hasattr(loader, "exec_module"):
            execute = loader.exec_module

            def exec_module(module: "Any") -> None:
                execute(module)
                if module.__name__ == name:
                    self.adapt(module)

            loader.exec_module = exec_module
        return spec
