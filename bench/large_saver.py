"""A task that saves SIZE bytes, and again when told to. Its next attempt checks what it gets.

The arguments are SIZE and a folder that it shares with the benchmark."""

import itertools
import json
import os
import random
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

BLOCK_BYTES = 10**6
TICK_S = 0.1
WEIGHTS = Path(os.environ["DROVER_CHECKPOINT_DIR"], "weights")


def blocks(save: int, size: int) -> Iterator[bytes]:
    """No two are alike, in one save or across saves."""
    noise = random.Random(save).randbytes(BLOCK_BYTES - 9)
    return (bytes([save]) + n.to_bytes(8, "big") + noise for n in range(size // BLOCK_BYTES))


def write(save: int, size: int) -> None:
    draft = WEIGHTS.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.writelines(blocks(save, size))
    draft.replace(WEIGHTS)


def check(size: int, shared: Path) -> None:
    with WEIGHTS.open("rb") as file:
        save = file.peek(1)[0]
        same = all(file.read(BLOCK_BYTES) == block for block in blocks(save, size))
        intact = same and not file.read(1)
    (shared / "restored.json").write_text(json.dumps({"save": save, "intact": intact}))
    print("loss=0")


def tick() -> None:
    for count in itertools.count():
        print(f"loss={count}", flush=True)
        time.sleep(TICK_S)


def main() -> None:
    size, shared = int(sys.argv[1]), Path(sys.argv[2])
    if os.environ["DROVER_ATTEMPT"] != "1":
        check(size, shared)
        return
    threading.Thread(target=tick).start()
    write(1, size)
    while not (shared / "save-again").exists():
        time.sleep(TICK_S)
    write(2, size)


if __name__ == "__main__":
    main()
