"""Chooses the modules to preload, from the user's list or from the record."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from . import changed_packages, context, record, source

if TYPE_CHECKING:
    from .context import Context, Key

# What these import at a function's first use is made to be imported at any time.
LAZY_BY_DESIGN = ("torch", "lightning", "pytorch_lightning", "transformers", "numpy", "scipy")


class Step(NamedTuple):
    name: str
    context: Context | None  # in which an attempt imported it
    differed: set[Key]
    importer: str = ""  # a library that imported it lazily, without which it is not wanted
    is_conditional: bool = False
    files: frozenset[str] = frozenset()  # of the user's, if they were read for it
    is_minor: bool = False  # A function loads this part of a package, so the user has no remedy.


def is_conditional(lines: list[tuple[str, int]]) -> bool:
    """True if another trial may not reach the import. What a library changes as it is imported
    would then reach a trial that never asked for it."""
    return any(
        line == record.COMPUTED_NAME or source.read(path).is_conditional(line)
        for path, line in lines
    )


def is_in_call(importer: str, lines: list[tuple[str, int]]) -> bool:
    """False for `from package import part`, even if the package loads its parts lazily."""
    return bool(importer) and not any(source.read(path).is_import(n) for path, n in lines[:1])


def lines_to_check(importer: str, lines: list[tuple[str, int]]) -> list[tuple[str, int]]:
    return [] if importer in LAZY_BY_DESIGN and is_in_call(importer, lines) else lines


def configured(lines: list[tuple[str, int]]) -> set[Key]:
    return {(context.PACKAGE, name) for name in changed_packages.find(tuple(lines))}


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
    for name, then, importer, lines in record.read(record.IMPORTED):
        checked = lines_to_check(importer, lines)
        keys = {key for key in differed.get(name, ()) if checked or key[0] != context.PACKAGE}
        files = frozenset(path for path, _ in checked)
        is_minor = "." in name and bool(checked) and is_in_call(importer, lines)
        keys |= configured(checked)
        yield Step(name, then, keys, importer, is_conditional(checked), files, is_minor)
