"""The manual's files for training frameworks, under the real ones. Those for several nodes are in
cluster/test_distributed.py."""

import pytest
from harness import until
from harness.manual import recipe
from harness.recipes import furnish, recorded

pytestmark = [pytest.mark.slow, pytest.mark.local_only]


@pytest.mark.parametrize(
    ("phrase", "script", "metric", "save"),
    [
        ("--resume_from_checkpoint", "trainer", "eval_loss", "checkpoint-8/trainer_state.json"),
        ("--ckpt_path", "resumable", "val_loss", "epoch=1-step=4.ckpt"),
    ],
    ids=["trainer", "lightning"],
)
def test_a_stopped_trial_resumes_to_the_score_of_an_undisturbed_one(
    project, phrase, script, metric, save
):
    furnish(project, "frameworks", f"import {script}")
    spec = recipe("faults.md", phrase)
    spec += f"metric: {{name: {metric}}}\nretries: 0\nparallel: 2\n"
    run = project.start(spec + "parameters: {at: {values: [2, 9]}}\nenv: {PAUSE_AT: '${at}'}")

    def has_saved_twice():
        assert "failed" not in run.column("state"), run.log()
        run.do("pull", project.root / "saves", "--checkpoints", "--overwrite", code=None)
        return [*project.root.glob(f"saves/1/**/{save}")]

    until(lambda: recorded(project) or "failed" in run.column("state"), "an epoch")
    until(has_saved_twice, "the second save")
    run.until(lambda status: status["tasks"]["succeeded"])
    run.do("stop")
    run.do("resume")
    assert run.outcomes() == [("succeeded", 2), ("succeeded", 1)]
    assert [epoch for epoch, _ in recorded(project)] == [0, 1, 2, 3]
    assert recorded(project, 1) == recorded(project, 2)
    best = min(value for _, value in recorded(project))
    assert run.column("value") == pytest.approx([best, best], rel=0.005)
