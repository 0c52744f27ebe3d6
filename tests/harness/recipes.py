"""Sets a project up with the scripts of fixtures/recipes."""

import json
import shutil

from harness import conda
from harness.offline import activate_offline
from harness.project import REPOSITORY


def set_up_framework(project, environment, script):
    """`script` is the text of train.py."""
    activate_offline(project, conda.environment(environment) / "bin")
    shutil.copytree(REPOSITORY / "tests/fixtures/recipes", project.folder, dirs_exist_ok=True)
    project.write("train.py", script)
    project.env |= {"RECORD": str(project.root / "record.jsonl"), "KERAS_BACKEND": "torch"}


def recorded(project, task=1):
    """The epoch and the value of each evaluation, as the framework gave them to the script."""
    path = project.root / "record.jsonl"
    rows = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [(epoch, value) for own, epoch, value in rows if own == str(task)]
