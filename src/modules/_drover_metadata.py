"""Package metadata for the wandb stub. Lightning and Accelerate check it before importing."""

from __future__ import annotations

import sys
from typing import Any

VERSION = "0.25.0+drover"


def find_stub(context: Any, caller: Any) -> list[Any]:
    """Returns the stub's metadata, unless a finder other than `caller` has the real one's."""
    for finder in sys.meta_path:
        find = getattr(finder, "find_distributions", None)
        if find and finder is not caller and list(find(context)):
            return []

    # The query comes from importlib.metadata or from its backport.
    class StubDistribution(sys.modules[type(context).__module__].Distribution):  # type: ignore[misc]
        def read_text(self, filename: str) -> str | None:
            text = f"Metadata-Version: 2.1\nName: wandb\nVersion: {VERSION}\n"
            return text if filename == "METADATA" else None

        def locate_file(self, path: Any) -> Any:
            return path

    return [StubDistribution()]
