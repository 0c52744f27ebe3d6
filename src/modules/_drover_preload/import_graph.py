"""Keeps track of which packages import which, since a change to one can reach the others."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from .context import top_level

# Nearly every library uses these, and none sets them up on its caller's behalf.
COMMON = {"numpy", "packaging", "six", "typing_extensions", "yaml", "tqdm", "PIL", "dateutil"}


class ImportGraph:
    def __init__(self) -> None:
        self.imported: dict[str, set[str]] = {}  # by the importing package

    def note(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> str:
        """Takes the arguments of __import__(), and returns the package that they ask for."""
        importer = top_level(str((globals or {}).get("__name__")))
        package = importer if level > 0 else top_level(name)
        self.imported.setdefault(importer, set()).add(package)
        return package

    def reach(self, packages: set[str], among: Collection[str]) -> set[str]:
        found: set[str] = set()
        while packages:
            found |= packages
            used = (name for package in packages for name in self.imported.get(package, ()))
            packages = {name for name in used if name in among} - found
        return found

    def affected(self, touched: set[str], loaded: set[str]) -> set[str]:
        """Returns those of the loaded packages that may act otherwise once `touched` were used."""
        changed = self.reach(touched & loaded, loaded - COMMON)
        return {name for name in loaded if changed and changed & self.reach({name}, loaded)}
