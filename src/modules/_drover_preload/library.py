"""What one import in the preloading process brought, depended on, and did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import context, native

if TYPE_CHECKING:
    from .cached import Slot
    from .context import Context, Key


@dataclass(eq=False)
class Library:
    name: str
    context: Context  # just before the import
    files: frozenset[str]  # of the user's, whose source was read for it; none if it needs no check
    earlier: set[str]  # the packages that were loaded before it
    modules: list[str] = field(default_factory=list)  # the installed ones that it loaded

    used: set[Key] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)  # the ones that it asked for
    prefixes: tuple[str, ...] = ()  # It looked through the variables for names that start so.
    native_code: set[str] = field(default_factory=set)

    # An attempt does these when its script imports the library.
    variables: dict[str, str | None] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)  # added to sys.path
    filters: list[Any] = field(default_factory=list)  # of warnings
    warnings: list[Any] = field(default_factory=list)
    output: dict[int, bytes] = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)
    draws: dict[str, int] = field(default_factory=dict)  # words of 32 bits, by generator

    # The standard library is never hidden, so an attempt renews these as it starts.
    standard_slots: list[Slot] = field(default_factory=list)

    def depends_on(self, key: Key) -> bool:
        kind, name = key
        if kind == context.SETTING:
            # PyTorch's lazy parts are made to be imported at any time.
            return not self.name.startswith("torch.")
        if kind != context.VARIABLE or key in self.used:
            return key in self.used
        return name.startswith(self.prefixes) or native.may_read(self.native_code, name)

    def find_conflict(self, differing: set[Key]) -> str:
        """Says why the import would have gone otherwise with these keys changed, or returns ""."""
        return next((explain(key) for key in sorted(differing) if self.depends_on(key)), "")


def explain(key: Key) -> str:
    kind, name = key
    if kind == context.VARIABLE:
        return f"it may read {name}, which differs between attempts or is set by the script"
    if kind == context.MODULE:
        return f"it looks for {name}, which the script or its folder replaces"
    if kind == context.PACKAGE:
        return f"it uses {name}, which the script may change first"
    if kind == context.STREAM:
        return f"it keeps sys.{name}, which the script replaces first"
    return f"the script changes {name} first"
