"""Reads from the user's source what one trial's imports cannot show about the other trials."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from .context import top_level
from .record import LAST_LINE

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def is_main_guard(node: ast.AST) -> bool:
    names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return list(names) == ["__name__"]


def branches(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.If) and not is_main_guard(node.test):
        return [*node.body, *node.orelse]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return list(getattr(node, "body", [])) if type(node).__name__ == "match_case" else []


def spans(node: ast.AST, line: int) -> bool:
    return node.lineno <= line <= (node.end_lineno or 0)


def root_name(node: ast.AST) -> str:
    """Returns "a" for `a.b[0].c()`."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def acted_on(node: ast.AST) -> list[str]:
    """Returns the names whose parts a statement assigns to, or which it calls for no result."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return [root_name(node.value)]
    targets = node.targets if isinstance(node, ast.Assign) else []
    targets = [node.target] if isinstance(node, ast.AugAssign) else targets
    return [root_name(target) for target in targets if not isinstance(target, ast.Name)]


class Source:
    def __init__(self, tree: ast.AST) -> None:
        self.tree = tree
        self.branches: list[ast.AST] = []
        self.packages: dict[str, str] = {}  # by the names that imports bind
        self.functions: dict[str, ast.AST] = {}
        for node in ast.walk(tree):
            self.branches += branches(node)
            if isinstance(node, FUNCTIONS):
                self.functions[node.name] = node
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                for alias in node.names:
                    package = top_level(getattr(node, "module", None) or alias.name)
                    self.packages[alias.asname or top_level(alias.name)] = package

    def is_conditional(self, line: int) -> bool:
        return any(spans(branch, line) for branch in self.branches)

    def names_before(self, parent: ast.AST, line: int) -> Iterator[str]:
        for node in ast.iter_child_nodes(parent):
            is_skipped = (isinstance(node, FUNCTIONS) and not spans(node, line)) or (
                line == LAST_LINE and isinstance(node, ast.If) and is_main_guard(node.test)
            )
            if getattr(node, "lineno", 0) < line and not is_skipped:
                yield from acted_on(node) if getattr(node, "end_lineno", 0) < line else ()
                yield from () if isinstance(node, ast.expr) else self.names_before(node, line)

    def configured_before(self, line: int) -> set[str]:
        """Returns the packages that the code may change before it reaches the line, as
        `jax.config.update(...)` does. It follows calls of the file's own functions."""
        names: set[str] = set()
        new = set(self.names_before(self.tree, line))
        while new:
            names |= new
            called = [self.functions[name] for name in new if name in self.functions]
            new = {name for body in called for name in self.names_before(body, LAST_LINE)} - names
        return {self.packages[name] for name in names if name in self.packages}


@functools.lru_cache(maxsize=None)  # noqa: UP033
def read(path: str) -> Source:
    try:
        with open(path, "rb") as file:
            return Source(ast.parse(file.read()))
    except (OSError, SyntaxError, ValueError):
        return Source(ast.parse(""))
