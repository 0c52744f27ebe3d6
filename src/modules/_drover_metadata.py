"""Lightning and Accelerate look for wandb's package metadata before they import it."""

from __future__ import annotations

import sys
from typing import Any

VERSION = "0.25.0+drover"


def find_stand_in(context: Any, asked: Any) -> list[Any]:
    """Returns the stand-in's metadata, unless a finder other than `asked` has the real one's."""
    for finder in sys.meta_path:
        find = getattr(finder, "find_distributions", None)
        if find and finder is not asked and list(find(context)):
            return []

    # The question comes from importlib.metadata or from its backport.
    class StandIn(sys.modules[type(context).__module__].Distribution):  # type: ignore[misc]
        def read_text(self, filename: str) -> str | None:
            text = f"Metadata-Version: 2.1\nName: wandb\nVersion: {VERSION}\n"
            return text if filename == "METADATA" else None

        def locate_file(self, path: Any) -> Any:
            return path

    return [StandIn()]
