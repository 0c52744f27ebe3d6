"""Tells Lightning the size of a task with `nodes`, and each of its processes its rank.

Lightning takes the number of nodes only from the argument `num_nodes`, which is 1 by default, so
every node would train alone as rank zero.
"""

from __future__ import annotations

import os
import sys

from _drover_after_import import AfterImport

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any

CLASSES = {
    "lightning.pytorch.trainer.trainer": "Trainer",
    "pytorch_lightning.trainer.trainer": "Trainer",
    "lightning.fabric.fabric": "Fabric",
    "lightning_fabric.fabric": "Fabric",
}


def read_number(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0


def is_under_torchrun() -> bool:
    return "TORCHELASTIC_RUN_ID" in os.environ


def count_nodes() -> int:
    """Flags of torchrun take precedence over the file."""
    return read_number("GROUP_WORLD_SIZE" if is_under_torchrun() else "PET_NNODES")


def correct_inherited_rank() -> None:
    """The processes that Lightning starts get a LOCAL_RANK and the whole WORLD_SIZE, but inherit
    their worker's RANK. On the first worker they would all act as rank zero until `fit`."""
    local, node = read_number("LOCAL_RANK"), read_number("NODE_RANK")
    per_node = read_number("WORLD_SIZE") // max(count_nodes(), 1)
    if 0 < local < per_node and os.environ.get("RANK") == str(node):
        os.environ["RANK"] = str(node * per_node + local)


def let_lightning_start_processes(built: Any) -> None:
    """With LOCAL_RANK set it starts none, and would wait for them until it timed out."""
    devices = len(getattr(built.strategy, "parallel_devices", None) or [])
    one_per_node = read_number("WORLD_SIZE") == count_nodes() and not is_under_torchrun()
    if devices > 1 and one_per_node:
        os.environ.pop("LOCAL_RANK", None)


class Hook:
    """Wraps the constructors in CLASSES.

    Only a process's first object is concerned. A later one may be meant for one device, as is usual
    for testing a model on rank zero."""

    def __init__(self) -> None:
        self.is_first = True

    def wrap(self, module: Any) -> None:
        from functools import wraps

        kind = getattr(module, CLASSES[module.__name__])
        construct = kind.__init__

        @wraps(construct)
        def init(built: Any, *args: Any, **options: Any) -> None:
            nodes = count_nodes()
            if not self.is_first or not nodes:
                return construct(built, *args, **options)  # type: ignore[no-any-return]
            self.is_first = False
            given = options.setdefault("num_nodes", nodes)
            if str(given) != str(nodes):
                raise ValueError(
                    f"Lightning's {kind.__name__} has num_nodes={given}, but the task has "
                    f"`nodes: {nodes}`; set num_nodes to {nodes}, or leave it out"
                )
            construct(built, *args, **options)
            let_lightning_start_processes(built)

        kind.__init__ = init


def install() -> None:
    correct_inherited_rank()
    sys.meta_path.insert(0, AfterImport(CLASSES, Hook().wrap))
