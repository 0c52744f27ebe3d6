"""Finds the packages whose settings the user's code may change before an import.

Code can reach a package only through a name, so any use of one counts, and a function or class that
is named may run. The names of all the files are taken together, which can only find too much.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from . import source
from .record import LAST_LINE

# Modules often ask for these as they are imported, which changes nothing.
HARMLESS = ("__version__", "device", "is_available", "no_grad", "inference_mode")


def root_name(node: ast.AST) -> str:
    """Returns "a" for `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def parts_that_run(node: ast.AST, is_called: bool) -> Iterator[ast.AST]:
    skipped = ["annotation", "returns"]
    if not is_called:
        skipped += ["body"] if isinstance(node, source.FUNCTIONS) else ["bases"]
    for field, value in ast.iter_fields(node):
        if field not in skipped:
            parts = value if isinstance(value, list) else [value]
            yield from (part for part in parts if isinstance(part, ast.AST))


class Program:
    """`lines` has the line that each of the user's files has reached; see record.IMPORTED."""

    def __init__(self, lines: tuple[tuple[str, int], ...]) -> None:
        self.places = [(source.read(path), line) for path, line in lines]
        self.running = {
            node
            for file, line in self.places
            for node in file.definitions
            if isinstance(node, source.FUNCTIONS) and source.spans(node, line)
        }
        self.definitions: dict[str, list[ast.AST]] = {}
        self.origins: dict[str, set[tuple[str, str]]] = {}
        for file in {file for file, _ in self.places}:
            for node in file.definitions:
                self.definitions.setdefault(node.name, []).append(node)
            for statement in file.imports:
                for name, package, original in source.bindings(statement):
                    self.origins.setdefault(name, set()).add((package, original))

    def names_in(self, node: ast.AST, line: int, is_called: bool) -> Iterator[str]:
        """Yields the names that are used up to the line."""
        if isinstance(node, ast.stmt) and node.lineno > line:
            return
        if line == LAST_LINE and source.is_main_guard(node):
            return
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.Attribute) and root_name(node) in self.origins:
            if node.attr in HARMLESS and isinstance(node.ctx, ast.Load):
                return
            yield node.attr  # The root may be a module of the user's.
        if node in self.running:
            parts = parts_that_run(node, is_called=source.spans(node, line))
        else:
            parts = parts_that_run(node, is_called)
        for part in parts:
            yield from self.names_in(part, line, is_called)

    def names_behind(self, name: str) -> Iterator[str]:
        yield from (original for _, original in self.origins.get(name, ()))
        for node in self.definitions.get(name, ()):
            yield from self.names_in(node, LAST_LINE, is_called=True)

    def touched(self) -> set[str]:
        new = {name for file, line in self.places for name in self.names_in(file.tree, line, False)}
        names = {"*"} if new else set()  # Any name may have come from such an import.
        while new:
            names |= new
            new = {behind for name in new for behind in self.names_behind(name)} - names
        return {package for name in names for package, _ in self.origins.get(name, ())}


@functools.lru_cache(maxsize=None)  # noqa: UP033
def find(lines: tuple[tuple[str, int], ...]) -> set[str]:
    return Program(lines).touched()
