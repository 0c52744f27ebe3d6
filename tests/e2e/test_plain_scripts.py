"""Real Lightning and Hydra scripts that know nothing of drover, from fixtures/plain."""

import shutil
import subprocess

import pytest
from harness import REPOSITORY, conda
from harness.run import read_tree

pytestmark = [pytest.mark.slow, pytest.mark.both, pytest.mark.image("libc")]

PROJECTS = REPOSITORY / "tests/fixtures/plain"
RATES = [0.06, 0.1, 0.15, 0.18]  # The first is the best, so that is one that gets stopped.


def evaluate(framework, model):
    """With the code as it was submitted."""
    python = conda.environment("lightning") / "bin/python"
    command = [python, "-B", PROJECTS / framework / "evaluate.py", model]
    return float(subprocess.check_output(command, cwd=model.parent, text=True))


@pytest.mark.parametrize(
    ("framework", "arguments", "models"),
    [
        ("lightning", "${args}", "lightning_logs/*/checkpoints/*.ckpt"),
        ("hydra", "${args_no_hyphens}", "outputs/*/*/best.pt"),
    ],
    ids=["lightning", "hydra"],
)
def test_the_best_model_gives_its_score_again_after_an_edit_and_a_stop(
    project, framework, arguments, models
):
    conda.activate(project, "lightning")
    shutil.copytree(PROJECTS / framework, project.folder, dirs_exist_ok=True)
    run = project.start(
        {
            "command": f"python train.py {arguments}",
            "parameters": {"lr": {"values": RATES}},
            "parallel": 2,
            "metric": {"name": "val_loss"},
        }
    )
    code = (project.folder / "model.py").read_text()
    project.write("model.py", code.replace("NOISE = 0.3", "NOISE = 3.0"))
    edited = read_tree(project.folder)

    def is_past_its_best(task):
        return (task["metrics"].get("epoch") or 0) >= 5

    run.until(lambda _: any(map(is_past_its_best, run.results())))
    run.do("stop")
    assert "pending" in run.column("state")
    run.do("resume", "--detach")
    for done in range(1, len(RATES) + 1):
        run.until(lambda status, done=done: status["tasks"]["succeeded"] >= done)
    results = run.wait().results()
    assert max(task["attempts"] for task in results) == 2
    assert read_tree(project.folder) == edited

    # Lightning's progress bar shows three digits.
    best = run.status()["best"]
    assert best["value"] == min(task["value"] for task in results)
    run.do("pull", project.root / "best", "--best")
    (model,) = (project.root / "best").rglob(models)
    assert evaluate(framework, model) == pytest.approx(best["value"], rel=0.002)

    run.do("pull", project.root / "all")
    for task in results:
        assert task["value"] < 0.2 < task["metrics"]["val_loss"]
        (model,) = (project.root / "all" / str(task["task"])).glob(models)
        assert evaluate(framework, model) == pytest.approx(task["value"], rel=0.005)
