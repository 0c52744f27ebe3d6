"""Chooses the modules to preload, from the user's list or from the record."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from . import record
from .recorder import COMPUTED_NAME

if TYPE_CHECKING:
    from .context import Context, Key


class Step(NamedTuple):
    name: str
    context: Context | None  # in which an attempt imported it
    differed: set[Key]
    importer: str = ""  # a library that imported it lazily, without which it is not wanted
    is_conditional: bool = False


def is_main_guard(node: ast.AST) -> bool:
    names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return list(names) == ["__name__"]


def branches(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.If) and not is_main_guard(node.test):
        return [*node.body, *node.orelse]
    if isinstance(node, ast.IfExp):
        return [node.body, node.orelse]
    return list(node.body) if type(node).__name__ == "match_case" else []  # type: ignore[attr-defined]


@functools.lru_cache(maxsize=None)  # noqa: UP033
def conditional_lines(path: str) -> set[int]:
    try:
        with open(path, "rb") as file:
            tree = ast.parse(file.read())
    except (OSError, SyntaxError, ValueError):
        return set()
    return {
        line
        for node in ast.walk(tree)
        for branch in branches(node)
        for line in range(branch.lineno, (branch.end_lineno or 0) + 1)
    }


def is_conditional(lines: list[tuple[str, int]]) -> bool:
    """True if another trial may not reach the import. What a library changes as it is imported
    would then reach a trial that never asked for it."""
    return any(line == COMPUTED_NAME or line in conditional_lines(path) for path, line in lines)


def steps(words: list[str]) -> Iterator[Step]:
    """`words` are those of the key `preload`."""
    differed: dict[str, set[Key]] = {}
    for name, keys in record.read(record.DIFFERED):
        differed.setdefault(name, set()).update(keys)
    if words != ["auto"]:
        for word in words:
            parts = word.split(".")
            for name in (".".join(parts[:count]) for count in range(1, len(parts) + 1)):
                yield Step(name, None, differed.get(name, set()))
        return
    for name, context, importer, lines in record.read(record.IMPORTED):
        yield Step(name, context, differed.get(name, set()), importer, is_conditional(lines))
