"""The file in which attempts leave what the preloading process should know.

Entries are appended one by one, so the file is of use however the attempt ends.
"""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FOLDER = os.path.dirname(os.path.dirname(__file__))
PATH = os.path.join(FOLDER, "record")  # sitecustomize.py makes it.
MISMATCH_PATH = os.path.join(FOLDER, "mismatch")  # The runner knows both names.

# With a module's name and context, the library that imported it by itself or else "", and the
# line that each of the user's files had reached.
IMPORTED = "imported"
# With a module's name, and keys of its context that have differed from the preloading process's.
DIFFERED = "differed"

# These stand in place of a line's number.
COMPUTED_NAME = 0  # The import was a call of importlib.import_module().
LAST_LINE = 2**31  # The file is a module that has been imported.


def append(*entry: Any) -> None:
    try:
        with open(PATH, "ab", buffering=0) as file:
            file.write(marshal.dumps(entry))
    except OSError:
        pass  # A full disk must not fail the attempt.


def size() -> int:
    return os.path.getsize(PATH) if os.path.exists(PATH) else 0


def read(kind: str) -> list[tuple[Any, ...]]:
    entries = []
    try:
        with open(PATH, "rb") as file:
            while True:
                entries.append(marshal.load(file))
    except (OSError, EOFError, ValueError, TypeError):
        return [entry[1:] for entry in entries if entry[0] == kind]
