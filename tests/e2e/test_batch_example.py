"""examples/batch, from a glob."""

import pickle
import runpy
import shutil
import sys

import pytest
from harness.project import REPOSITORY

EXAMPLE = REPOSITORY / "examples/batch"


def weights(path):
    model = pickle.loads(path.read_bytes())
    return model.coef_.tolist(), model.intercept_.tolist()


@pytest.mark.slow
@pytest.mark.local_only
def test_the_chain_ends_with_the_weights_of_the_script_run_by_hand(project, monkeypatch, capsys):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)
    project.drover("run", "glob.yaml", "--detach")

    def by_hand(script, *words):
        monkeypatch.setattr(sys, "argv", [script, *map(str, words)])
        runpy.run_path(str(EXAMPLE / script), run_name="__main__")

    days = project.root / "by-hand"
    by_hand("make_days.py", days)
    shards = sorted(days.glob("day-*.npz"))
    for shard in shards:
        by_hand("train.py", shard, "--held-out", days / "held-out.npz", "--checkpoint-dir", days)
    reports = capsys.readouterr().out.splitlines()

    run = project.run("days")
    for task in range(1, len(shards)):
        run.until(lambda status, task=task: status["tasks"].get("succeeded", 0) >= task)
    results = sorted(run.wait().results(), key=lambda result: result["task"])
    assert [result["value"] for result in results] == [float(r.split("=")[1]) for r in reports]
    assert results[-1]["value"] > 0.9
    run.do("pull", "--checkpoints")
    last = project.folder / f"days-1/{len(shards)}"
    assert (last / "report.txt").read_text() == f"{reports[-1]}\n"
    assert weights(last / "checkpoint/model.pkl") == weights(days / "model.pkl")
