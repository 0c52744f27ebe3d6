"""Early stopping, as a task and its user see it."""

import pytest
from harness import sweep

HYPERBAND = {
    "metric": {"name": "loss", "step": "epoch"},
    "early_terminate": {"type": "hyperband", "min_iter": 2},
    "parallel": 1,
}

# Task N's loss is N, so every task but the first deserves to stop. Those then wait for ever.
TRAIN = """
    echo "$DROVER_TASK" >"$DROVER_OUTPUT_DIR/model"
    for epoch in 1 2; do echo "epoch=$epoch loss=$DROVER_PARAM_N"; done
    test "$DROVER_TASK" = 1 || hold forever
    echo "epoch=3 loss=$DROVER_PARAM_N"
"""
SECOND_OF_TWO = "at epoch 2, its loss of 2 was not the best of 2"


@pytest.mark.both
@pytest.mark.usefixtures("gates")
def test_a_pruned_trial_is_ended_and_keeps_its_value_and_output(project):
    run = project.finish(sweep(2, TRAIN, **HYPERBAND))
    assert run.outcomes() == [("succeeded", 1), ("pruned", 1)]
    assert run.column("value") == [1, 2]
    assert SECOND_OF_TWO in run.column("reason")[1]
    assert run.pull() == {"1/model": "1\n", "2/model": "2\n"}
    assert run.status()["tasks"]["pruned"] == 1
    row = run.do("results").out.splitlines()[2]
    assert row.split()[:3] == ["2", "pruned", "2"]
    assert SECOND_OF_TWO in row
    project.wait_until_idle()


def test_a_pruned_trial_may_save_before_it_exits(project, gates):
    script = """trap 'echo late >"$DROVER_OUTPUT_DIR/last"; exit 3' TERM""" + TRAIN
    run = project.finish(sweep(2, script.replace("hold forever", "{ hold & wait; }"), **HYPERBAND))
    assert run.outcomes()[1] == ("pruned", 1)
    assert run.pull()["2/last"] == "late\n"


def test_a_new_coordinator_knows_the_earlier_trials(project, gates):
    run = project.follow(sweep(2, 'test "$DROVER_TASK" = 1 || hold' + TRAIN, **HYPERBAND))
    gates.wait("2.1")
    run.kill("coordinator")
    gates.open("2.1")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1), ("pruned", 1)]
    assert SECOND_OF_TWO in run.column("reason")[1]


def test_a_trial_stays_pruned_if_the_coordinator_dies_while_it_ends(project, gates):
    script = "trap 'hold ending; exit 0' TERM" + TRAIN.replace("hold forever", "{ hold & wait; }")
    run = project.follow(sweep(2, script, **HYPERBAND))
    gates.wait("ending")
    run.kill("coordinator")
    gates.open("ending")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1), ("pruned", 1)]
    assert SECOND_OF_TWO in run.column("reason")[1]


def test_reports_repeated_after_a_resume_count_once(project, gates):
    """Were the second report counted twice, the trial would be judged on a loss of 7."""
    script = """
        cd "$DROVER_CHECKPOINT_DIR"
        if [ "$DROVER_TASK" = 1 ]; then printf 'loss=%s\\n' 5 5 5 5; exit; fi
        if [ ! -e state ]; then
            echo loss=8; echo 1 >state; hold saved
            echo loss=7; hold reported
        fi
        echo loss=7; echo loss=6; hold forever
    """
    rule = {"type": "hyperband", "min_iter": 3}
    run = project.start(sweep(2, script, metric={"name": "loss"}, early_terminate=rule, parallel=1))
    run.wait_for_commit("state", "1", task=2)
    gates.open("saved")
    run.until(lambda _: "loss=7" in run.log(2))
    run.kill("agent", "runner", "task", task=2)
    run.wait()
    assert run.outcomes()[1] == ("pruned", 2)
    assert "at report 3, its loss of 6 was not the best of 2" in run.column("reason")[1]


@pytest.mark.local_only
def test_the_median_rule_waits_for_enough_trials(project):
    report = 'echo "acc=$((10 - DROVER_PARAM_N))"'
    script = f'{report}; test "$DROVER_TASK" -lt 4 || hold forever; {report}'
    metric = {"name": "acc", "goal": "maximize"}
    run = project.finish(
        sweep(4, script, metric=metric, early_terminate={"type": "median"}, parallel=1)
    )
    assert run.column("state") == ["succeeded"] * 3 + ["pruned"]
    assert "best acc of 6 was worse than 8, the median of 3 others" in run.column("reason")[3]


@pytest.mark.local_only
def test_plan_prints_the_rungs(project):
    rule = {"type": "hyperband", "max_iter": 27, "s": 2}
    project.write("s.yaml", sweep(2, TRAIN, **HYPERBAND | {"early_terminate": rule}))
    assert "best 1 in 3 go on at epoch 3 and 9." in project.drover("plan", "s.yaml").out
    assert project.drover("plan", "s.yaml", "--json").json["early_terminate"]["rungs"] == [3, 9]
