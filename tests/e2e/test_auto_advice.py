"""When `plan` and a finished sweep suggest `early_terminate: auto`."""

import re

import pytest

SUGGESTION = "`early_terminate: auto`"

# Task N ends with a loss of N. With LATE, the last task is the worst until it wins at the end.
TRAINING = """
for epoch in $(seq 18); do
    sleep ${EPOCH_SECONDS:-0.03}
    loss=$DROVER_TASK.$((99 - epoch))
    if [ -n "$LATE" -a $DROVER_TASK = 16 -a $epoch = 18 ]; then loss=0.1; fi
    echo "Epoch $epoch/18 val_loss=$loss"
done
"""


def sweep(trials, **keys):
    return {
        "parameters": {"n": {"min": 1, "max": trials}},
        "metric": {"name": "val_loss"},
        "parallel": 4,
    } | keys


def advice_in_plan(project, spec, *args):
    project.write("sweep.yaml", spec)
    return project.drover("plan", "sweep.yaml", "--json", *args).json["advice"]


def run(project, spec):
    project.write("sweep.yaml", spec)
    return project.drover("run", "sweep.yaml").err


def test_a_sweep_says_what_it_would_have_saved_and_the_next_plan_repeats_that(project):
    # The epochs must outweigh what a slow machine takes to start and end a trial.
    spec = sweep(16, script=TRAINING, env={"EPOCH_SECONDS": "0.15"}, parallel=8)
    assert advice_in_plan(project, spec) == []
    found = re.search(rf"Advice: {SUGGESTION} would have saved about (\d+)%", run(project, spec))
    assert 30 <= int(found[1]) < 95
    assert project.run("sweep-1").status()["usage"]["auto_saving"] == int(found[1]) / 100
    project.wait_until_idle()
    said = f"In sweep-1, {SUGGESTION} would have saved about {found[1]}%"
    assert said in project.drover("plan", "sweep.yaml").out
    assert advice_in_plan(project, spec, "--set", "early_terminate=auto") == []
    assert advice_in_plan(project, spec, "--set", "metric.name=loss") == []


def test_nothing_is_said_if_the_best_would_have_been_lost(project):
    spec = sweep(16, script=TRAINING, env={"LATE": "1"})
    assert SUGGESTION not in run(project, spec)
    assert project.run("sweep-1").status()["usage"]["auto_saving"] == 0
    project.wait_until_idle()
    larger = ("--set", "parameters.n.max=100", "--set", "metric.step=epoch")
    assert advice_in_plan(project, spec, *larger) == []


def test_nothing_is_said_if_the_metric_comes_only_at_the_end(project):
    spec = sweep(8, script="sleep 0.3; echo val_loss=$DROVER_TASK")
    assert SUGGESTION not in run(project, spec)
    assert project.run("sweep-1").status()["usage"]["auto_saving"] == 0


@pytest.mark.parametrize(
    ("trials", "keys", "is_suggested"),
    [
        (40, {"command": "echo ${args} --epochs 90"}, True),
        (40, {"command": ["echo", "${args}", "--warmup-epochs", 2, "trainer.max_epochs=30"]}, True),
        (40, {"parameters": {"n": {"min": 1, "max": 40}, "epochs": {"value": 50}}}, True),
        (40, {"metric": {"name": "val_loss", "step": "epoch"}}, True),
        (40, {}, False),
        (10, {"command": "echo ${args} --epochs 90"}, False),
        (40, {"command": "echo ${args} --epochs 3"}, False),
        (40, {"command": "echo ${args} --epochs 90", "metric": None}, False),
        (40, {"command": "echo ${args} --epochs 90", "early_terminate": "auto"}, False),
    ],
)
def test_a_first_plan_goes_by_the_file(project, trials, keys, is_suggested):
    advice = advice_in_plan(project, sweep(trials, command="echo ${args}") | keys)
    assert [SUGGESTION in text for text in advice] == [True] * is_suggested
