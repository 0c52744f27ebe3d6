"""The tools that drover is measured against."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from workload import PARALLEL, SCRATCH, Contender, Outcome, Workload, note, time_process

XARGS = f"`xargs -P{PARALLEL}`"
OPTUNA_ENV = SCRATCH / "optuna"
OPTUNA_PYTHON = OPTUNA_ENV / "bin" / "python"
OPTUNA_PACKAGES = ["optuna", "pytorch-cpu", "scikit-learn"]  # Its GP sampler needs PyTorch.
OPTUNA_STORAGES = {"memory": "in memory", "journal": "journal file", "sqlite": "SQLite"}


def xargs(workload: Workload) -> Outcome:
    argv = ["xargs", f"-P{PARALLEL}", "-I{}", *workload.command]
    return time_process(argv, stdin="trial\n" * workload.trials)


def optuna(storage: str, workload: Workload) -> Outcome:
    script = Path(__file__).with_name("optuna_sweep.py")
    with tempfile.TemporaryDirectory(dir=SCRATCH) as folder:
        settings = [storage, folder, str(workload.trials), str(PARALLEL)]
        return time_process([OPTUNA_PYTHON, script, *settings, *workload.command])


def install(title: str, folder: Path, packages: list[str]) -> bool:
    """Makes an environment unless it is there. False, with a warning, if it cannot."""
    if (folder / "bin" / "python").exists():
        return True
    if not shutil.which("micromamba"):
        note(f"SKIPPED: installing {title} needs micromamba on PATH")
        return False
    note(f"installing {title} from conda-forge into {folder}")
    create = ["micromamba", "create", "-qy", "-p", str(folder), "-c", "conda-forge"]
    if subprocess.run([*create, *packages], stdout=sys.stderr, check=False).returncode != 0:
        shutil.rmtree(folder, ignore_errors=True)
        note(f"SKIPPED: micromamba could not install {title}")
        return False
    return True


@functools.cache
def install_optuna() -> bool:
    return install("Optuna", OPTUNA_ENV, OPTUNA_PACKAGES)


def become_optuna_python() -> bool:
    """Starts this program again where Optuna can be imported. False if it cannot be had."""
    if install_optuna() and not OPTUNA_PYTHON.samefile(sys.executable):
        os.execv(OPTUNA_PYTHON, [str(OPTUNA_PYTHON), *sys.argv])
    return OPTUNA_PYTHON.exists()


def optuna_contenders() -> dict[str, Contender]:
    """Empty if Optuna cannot be had."""
    if not install_optuna():
        return {}
    return {
        f"Optuna, {label}": functools.partial(optuna, storage)
        for storage, label in OPTUNA_STORAGES.items()
    }
