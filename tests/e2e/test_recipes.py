"""The manual's files for training frameworks, under the real ones. Those for several nodes are in
cluster/test_distributed.py."""

import pytest
from harness import until
from harness.manual import recipe
from harness.recipes import recorded, set_up_framework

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
    set_up_framework(project, "frameworks", f"import {script}")
    spec = recipe("guides/checkpoints.md", phrase)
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


LIGHTNING = """
import os, lightning, module
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.loggers import CSVLogger
trainer = lightning.Trainer(**module.TRAINER, {})
trainer.fit(module.Line())
"""


@pytest.mark.parametrize(
    ("environment", "script", "metric", "precision"),
    [
        ("keras", "import network; network.fit(verbose=1)", "val_loss", 1e-3),
        ("keras", "import network; network.fit(verbose=2)", "val_loss", 1e-3),
        ("frameworks", LIGHTNING.format(""), "val_loss", 1e-6),
        (
            "frameworks",
            LIGHTNING.format("logger=False, callbacks=TQDMProgressBar()"),
            "val_loss",
            5e-3,
        ),
        ("frameworks", "import trainer", "eval_loss", 1e-3),
    ],
    ids=["keras-1", "keras-2", "lightning", "lightning-bar", "trainer"],
)
def test_the_metrics_name_gives_its_curve(project, environment, script, metric, precision):
    set_up_framework(project, environment, script)
    spec = {"command": "python3 train.py", "isolate": True, "metric": {"name": metric}}
    check_curve(project, project.finish(spec), precision)


def test_lightnings_test_gives_one_report(project):
    set_up_framework(
        project, "frameworks", LIGHTNING.format("logger=False") + "trainer.test(ckpt_path='best')"
    )
    run = project.finish({"command": "python3 train.py", "metric": {"name": "test_loss"}})
    values = [row["value"] for row in run.do("curves", "--json").json]
    assert values == pytest.approx([recorded(project)[-1][1]])


def check_curve(project, run, precision):
    values = [row["value"] for row in run.do("curves", "--json").json]
    assert len(values) == 4
    assert values == pytest.approx([value for _, value in recorded(project)], rel=precision)


def test_lightnings_csv_file_can_be_named(project):
    set_up_framework(
        project, "frameworks", LIGHTNING.format("logger=CSVLogger(os.environ['DROVER_OUTPUT_DIR'])")
    )
    spec = "command: python3 train.py\n" + recipe("guides/metric-files.md", "lightning_logs")
    check_curve(project, project.finish(spec), 1e-6)


def test_outputs_can_keep_just_lightnings_checkpoints(project):
    set_up_framework(project, "frameworks", LIGHTNING.format(""))
    spec = "command: python3 train.py\nisolate: true\n" + recipe(
        "guides/folders.md", "lightning_logs"
    )
    project.finish(spec).do("pull", project.root / "got")
    kept = [path.name for path in project.root.glob("got/1/**/*") if path.is_file()]
    assert kept == ["epoch=3-step=8.ckpt"]
