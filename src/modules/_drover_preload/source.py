"""Reads from the user's source what one trial's imports cannot show about the other trials."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from .context import top_level

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)


def is_main_guard(node: ast.AST) -> bool:
    parts = ast.walk(node.test) if isinstance(node, ast.If) else []
    return [part.id for part in parts if isinstance(part, ast.Name)] == ["__name__"]


def branches(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.If) and not is_main_guard(node):
        return [*node.body, *node.orelse]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return list(getattr(node, "body", [])) if type(node).__name__ == "match_case" else []


def spans(node: ast.AST, line: int) -> bool:
    return bool(getattr(node, "lineno", 0) <= line <= (getattr(node, "end_lineno", 0) or 0))


def bindings(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str, str]]:
    """Yields each name that is bound, the package that it comes from, and its name there."""
    for alias in node.names:
        package = top_level(getattr(node, "module", None) or alias.name)
        yield alias.asname or top_level(alias.name), package, alias.name


class Source:
    def __init__(self, tree: ast.AST) -> None:
        self.tree = tree
        nodes = list(ast.walk(tree))
        self.branches = [branch for node in nodes for branch in branches(node)]
        self.definitions = [node for node in nodes if isinstance(node, DEFINITIONS)]
        self.imports = [node for node in nodes if isinstance(node, IMPORTS)]

    def is_conditional(self, line: int) -> bool:
        return any(spans(branch, line) for branch in self.branches)

    def is_import(self, line: int) -> bool:
        return any(spans(node, line) for node in self.imports)


@functools.lru_cache(maxsize=None)  # noqa: UP033
def read(path: str) -> Source:
    try:
        with open(path, "rb") as file:
            return Source(ast.parse(file.read()))
    except (OSError, SyntaxError, ValueError):
        return Source(ast.parse(""))
