"""Whether a metric is maximized or minimized when the file gives no goal."""

import pytest
from harness import sweep

SCRIPT = "echo val_acc=0.$DROVER_PARAM_N loss=0.$DROVER_PARAM_N"


def goal(run):
    return run.status()["metric"]["goal"]


@pytest.mark.both
def test_an_accuracy_is_maximized_and_stays_so(project):
    spec = sweep(3, SCRIPT, metric={"name": "val_acc"}, run_cap=2)
    run = project.finish(spec)
    assert "to maximize val_acc" in run.client.err.split("trial: ")[1].splitlines()[0]
    assert run.status()["best"]["value"] == 0.2
    run.do("resume", "--update", "--trials", 3)
    assert (goal(run), run.status()["best"]["value"]) == ("maximize", 0.3)


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ({"name": "eval/rougeL"}, "maximize"),
        ({"name": "dice_loss"}, "minimize"),
        ({"name": "val_acc", "goal": "minimize"}, "minimize"),
    ],
)
def test_plan_tells_the_goal(project, metric, expected):
    project.write("s.yaml", sweep(2, SCRIPT, metric=metric))
    assert f"to {expected} {metric['name']}" in project.drover("plan", "s.yaml").out.split("\n")[0]
    assert project.drover("plan", "s.yaml", "--json").json["metric"]["goal"] == expected


@pytest.mark.local_only
def test_another_name_or_a_stated_goal_replaces_the_assumed_one(project):
    spec = sweep(1, "false", metric={"name": "val_acc"}, retries=0)
    run = project.finish(spec, code=1)
    for setting, expected in [("metric.name=loss", "minimize"), ("metric.name=f1", "maximize")]:
        run.do("retry", "--set", setting, code=1)
        assert goal(run) == expected
    project.write("trial.yaml", spec | {"metric": {"name": "val_acc", "goal": "minimize"}})
    assert "is dropped" not in run.do("retry", "--update", code=1).err
    assert goal(run) == "minimize"


@pytest.mark.local_only
def test_a_target_asks_for_a_goal(project):
    message = project.refuse(sweep(2, SCRIPT, metric={"name": "val_acc", "target": 0.9}))
    assert "metric.target: needs a goal" in message
    assert "--set metric.goal=maximize" in message

    run = project.finish(sweep(1, SCRIPT, metric={"name": "loss"}))
    assert "--set metric.goal=minimize" in run.do("resume", "--set", "metric.target=0", code=2).err
