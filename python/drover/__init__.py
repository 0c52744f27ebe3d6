"""Runs sweeps, queues and services, here or on Kubernetes, by way of the drover program.

    run = drover.sweep(train, {"lr": [0.1, 0.01]}, metric="loss", on="kube").wait()
    print(run.best())

Inside a task, `params`, `report` and the folders work with nothing installed.
"""

from ._cli import Error
from ._results import Best, Curves, Finish, Point, Result, Results
from ._run import Failed, Run, get, ls
from ._start import run, sweep
from ._task import _call as _call
from ._task import best_output_dir, checkpoint_dir, output_dir, params, prepared_dir, report

__all__ = [
    "Best",
    "Curves",
    "Error",
    "Failed",
    "Finish",
    "Point",
    "Result",
    "Results",
    "Run",
    "best_output_dir",
    "checkpoint_dir",
    "get",
    "ls",
    "output_dir",
    "params",
    "prepared_dir",
    "report",
    "run",
    "sweep",
]

# A traceback then names them as a user does.
Error.__module__ = Failed.__module__ = __name__
