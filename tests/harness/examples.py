"""The examples for training frameworks, and their recordings in fixtures/examples."""

import json
import subprocess
from typing import NamedTuple

from harness.project import REPOSITORY

FIXTURES = REPOSITORY / "tests/fixtures/examples"
VARIABLES = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "LANG": "C.UTF-8"}


class Recording(NamedTuple):
    example: str
    environment: str
    pick_best: object
    tolerance: float  # half of the last digit that drover gets to see


RECORDINGS = {
    "lightning": Recording("lightning", "frameworks", min, 1e-7),
    "lightning-bare": Recording("lightning", "lightning", min, 0),
    "hydra": Recording("hydra", "frameworks", max, 0),
    "transformers": Recording("transformers", "frameworks", max, 0),
    "xgboost": Recording("xgboost", "frameworks", max, 5e-6),
}


def read_truth(example, environment, folders):
    """What the framework recorded of the trial in each folder."""
    command = [environment / "bin/python", "-B", FIXTURES / "truth.py", example, *folders]
    return [*map(json.loads, subprocess.check_output(command).splitlines())]
