"""The runner's request for an attempt; see agent/preload/preloader.c."""

from __future__ import annotations

import os
from typing import NamedTuple


class Request(NamedTuple):
    should_record: bool
    words: list[str]  # of the key `preload`
    module: str  # what follows -m, or "" for a script
    arguments: list[str]  # as sys.argv is at the start
    command: list[str]
    variables: dict[bytes, bytes]
    folder: str


def read_exactly(fd: int, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (piece := os.read(fd, size - len(data))):
            raise EOFError
        data += piece
    return data


def read(fd: int) -> Request:
    """Raises EOFError once the runner has gone. A request is its size in ten digits, and then texts
    that each end in a NUL. Each list among them starts with its length."""
    texts = iter(read_exactly(fd, int(read_exactly(fd, 10))).split(b"\0"))
    should_record, words, module, folder, skipped = (os.fsdecode(next(texts)) for _ in range(5))
    command = [os.fsdecode(next(texts)) for _ in range(int(next(texts)))]
    entries = [next(texts).partition(b"=") for _ in range(int(next(texts)))]
    arguments = command[int(skipped) :]
    return Request(
        should_record=bool(should_record),
        words=words.split(),
        module=module,
        arguments=["-m", *arguments] if module else arguments,
        command=command,
        variables={name: value for name, equals, value in reversed(entries) if equals},
        folder=folder,
    )
