"""Makes /proc show an attempt's own name, arguments and variables. The runner has left room."""

from __future__ import annotations

import contextlib
import os

ARGUMENTS_FIELD = 48  # of /proc/PID/stat
VARIABLES_FIELD = 50
ROOM_VARIABLE = b"_DROVER_ROOM"  # agent/preload/preloader.c sets it.


def rename(name: str) -> str:
    """Returns the earlier name."""
    with contextlib.suppress(OSError), open("/proc/self/comm", "r+b", buffering=0) as file:
        earlier = os.fsdecode(file.read().rstrip(b"\n"))
        file.write(os.fsencode(name))
        return earlier
    return name


def overwrite(field: int, text: bytes) -> None:
    with contextlib.suppress(OSError, ValueError, IndexError):
        with open("/proc/self/stat", "rb") as file:
            fields = file.read().rpartition(b") ")[2].split()
        start, end = map(int, fields[field - 3 : field - 1])
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            memory.seek(start)
            memory.write(text[: end - start - 1].ljust(end - start, b"\0"))


def show_command(command: list[str]) -> None:
    overwrite(ARGUMENTS_FIELD, b"\0".join(map(os.fsencode, command)))


def show_variables(old: dict[bytes, bytes], new: dict[bytes, bytes]) -> None:
    """Call it after they were changed. The others stay in place, since native code may point to
    them. The gaps are filled with the variable `_`, because readers stop at an empty entry."""
    changed = {name for name, _ in old.items() ^ new.items()}

    def replace(entry: bytes) -> bytes:
        name = entry.partition(b"=")[0]
        if name != ROOM_VARIABLE:
            return b"_=".ljust(len(entry)) if name in changed else entry
        text = b""
        for added in sorted(
            (b"%s=%s\0" % (key, new[key]) for key in changed & new.keys()), key=len
        ):
            text += added if len(text + added + b"_=") <= len(entry) else b""
        return (text + b"_=").ljust(len(entry))

    with contextlib.suppress(OSError), open("/proc/self/environ", "rb") as file:
        if entries := file.read():
            overwrite(VARIABLES_FIELD, b"\0".join(map(replace, entries.split(b"\0"))))
