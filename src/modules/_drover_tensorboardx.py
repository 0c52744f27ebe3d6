"""Keeps tensorboardX from overwriting its own event files.

It names a file by the second and the host, so a second writer within that second empties the first
one's file, as when Lightning's `test` follows a short `fit`. This adds the process id and a count
to the name, as PyTorch's writer does.
"""

import os
import sys

from _drover_after_import import AfterImport

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any


def adapt(module: "Any") -> None:
    from itertools import count

    writer: Any = getattr(module, "EventsWriter", None)
    if not writer:
        return
    construct = writer.__init__
    numbers = count()

    def init(self: "Any", file_prefix: str, filename_suffix: str = "") -> None:
        construct(self, file_prefix, f".{os.getpid()}.{next(numbers)}{filename_suffix}")

    writer.__init__ = init


def install() -> None:
    sys.meta_path.insert(0, AfterImport({"tensorboardX.event_file_writer"}, adapt))
