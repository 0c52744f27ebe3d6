"""The example, unchanged, on GPU and spot nodes."""

import shutil
import subprocess
import sys

import pytest
from harness import REPOSITORY, until

SPOT = {"key": "cloud.google.com/gke-spot", "operator": "Exists"}
SCORE = """
import pickle, sys
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
images, labels = load_digits(return_X_y=True)
split = train_test_split(images / 16, labels, test_size=0.2, stratify=labels, random_state=0)
print(pickle.load(open(sys.argv[1], "rb")).score(split[1], split[3]))
"""


@pytest.mark.image("sklearn")
@pytest.mark.slow
def test_the_digits_sweep_outlives_its_spot_node(project, gpu_nodes):
    shutil.copytree(REPOSITORY / "examples/digits", project.folder, dirs_exist_ok=True)
    # At two GPUs each, two workers fill the node `gpu` and the third fills `spot`.
    project.configure(pod={"spec": {"tolerations": [SPOT]}}, resources={"gpu": 2})
    run = project.run("digits-1", project.spawn("run", "sweep.yaml", "--parallel", 3))

    def wait_for_trials(count):
        """Each has a deadline of its own, since they are slow on a busy machine."""
        for done in range(count):
            until(lambda done=done: run.client.err.count(" succeeded in ") > done, "a trial")

    wait_for_trials(6)
    halfway = run.until(lambda status: len(status["running"]) == 3)
    gpu_nodes.unplug("spot")
    assert sorted(worker["node"] for worker in halfway["workers"]) == ["gpu", "gpu", "spot"]

    wait_for_trials(16)
    run.client.wait()
    assert "node spot" in run.client.err
    results = run.results()
    assert [task["state"] for task in results] == ["succeeded"] * 16
    assert sum(task["attempts"] for task in results) == 17

    run.do("pull", "best", "--best")
    best = max(results, key=lambda task: task["value"])
    (model,) = (project.folder / "best").rglob("*.pkl")
    assert model.relative_to(project.folder).parts == ("best", str(best["task"]), "model.pkl")
    assert float(subprocess.check_output([sys.executable, "-c", SCORE, model])) >= 0.97
