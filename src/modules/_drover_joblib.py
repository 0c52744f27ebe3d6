"""Lets joblib divide a task's share of threads among its workers.

joblib does that only if OMP_NUM_THREADS is unset. It would take drover's value for the user's
choice, and give each worker the whole share.
"""

import os
import sys

from _drover_after_import import AfterImport

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any


def adapt(module: "Any") -> None:
    backend: Any = getattr(module, "ParallelBackendBase", None)
    prepare: Any = getattr(backend, "_prepare_worker_env", None)
    if not prepare:
        return

    def prepare_worker_env(self: "Any", n_jobs: int) -> "Any":
        env = prepare(self, n_jobs)
        share = os.environ.get("_DROVER_THREADS")
        is_chosen = getattr(self, "inner_max_num_threads", None) is not None
        if share and os.environ.get("OMP_NUM_THREADS") == share and not is_chosen:
            env["OMP_NUM_THREADS"] = str(max(int(share) // n_jobs, 1))
        return env

    backend._prepare_worker_env = prepare_worker_env


def install() -> None:
    sys.meta_path.insert(0, AfterImport({"joblib._parallel_backends"}, adapt))
