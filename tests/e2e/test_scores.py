"""A person names the metric as they see it, and gets the number that they would have read."""

import itertools
import re
import runpy
import shlex

import pytest
from harness import REPOSITORY, sweep

PROGRAMS = sorted((REPOSITORY / "tests/fixtures/programs").glob("*.py"))
# See the README beside the programs. These ask which line is meant, and those need one stream.
ASKING = {"dgl_graphsage", "joeynmt", "megatron_lm"}
ON_TWO_STREAMS = {"ultralytics_classify", "yolov5"}
ACC = {"name": "acc"}

# Trial 1 is better in training and trial 2 in validation.
TRAIN_AND_VAL = """
    note trained
    for epoch in 1 2; do
        echo "Epoch $epoch/2"
        echo "train loss: 0.$((DROVER_PARAM_N + epoch)) acc: 0.9$((9 - DROVER_PARAM_N))"
        echo "val loss: 0.$((9 - DROVER_PARAM_N - epoch)) acc: 0.$DROVER_PARAM_N$((3 - epoch))"
    done
"""
TWO_MODELS = """
    note trained
    echo "epoch 1 teacher acc=0.9$((9 - DROVER_PARAM_N))"
    echo "epoch 1 student acc=0.$DROVER_PARAM_N"
"""


@pytest.mark.local_only
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_a_well_known_program_gets_its_score(project, program):
    known = runpy.run_path(program)
    metric = {"name": known["METRIC"], "goal": known["GOAL"]}
    spec = {"command": ["python3", str(program)], "metric": metric}
    run = project.finish(spec, code=int(program.stem in ASKING | ON_TWO_STREAMS))
    if program.stem in ASKING:
        assert run.column("value") == [None]
        first_offer = re.search(r"--set ('[^']+'|\S+)", run.client.err)
        run.do("resume", *shlex.split(first_offer[0]))
    elif program.stem in ON_TWO_STREAMS:
        assert run.column("value") == [None]
        run.do("rm", "--yes")
        run = project.finish({"script": f"python3 {program} 2>&1", "metric": metric})
    assert run.column("value") == [known["EXPECTED"]]


@pytest.mark.both
def test_the_choice_of_lines_is_shown_with_the_best_step_and_what_belongs_to_it(project, gates):
    run = project.finish(sweep(2, TRAIN_AND_VAL, metric=ACC, parallel=1))
    assert "acc is read from printed lines like: val loss: 0.7 acc: 0.12" in run.client.err
    assert run.status()["metric"]["source"]["line"] == "val loss: # acc: #"
    best = run.results()[1]
    assert (best["value"], best["best_step"], best["last_value"]) == (0.22, 1, 0.21)
    assert best["at_best"] == {
        "epoch": 1,
        "train loss": 0.3,
        "train acc": 0.97,
        "val loss": 0.6,
        "val acc": 0.22,
        "acc": 0.22,
    }


def test_a_new_name_goal_or_line_costs_no_training(project, gates):
    run = project.finish(sweep(2, TRAIN_AND_VAL, metric=ACC))
    assert [row["value"] for row in run.do("results", "--minimize", "loss", "--json").json] == [
        0.6,
        0.5,
    ]
    for setting, values, best in [
        ("metric.name=train_loss", [0.2, 0.3], 1),
        ("metric.summary=last", [0.3, 0.4], 1),
        ("metric.name=acc", [0.11, 0.21], 2),
        ("metric.line=train", [0.98, 0.97], 1),
        (r"metric.pattern=val loss: (\S+)", [0.6, 0.5], 1),
    ]:
        clear = ["--set", "metric.line=val"] if "pattern" in setting else []
        run.do("resume", "--set", setting, *clear)
        assert (run.column("value"), run.status()["best"]["task"]) == (values, best), setting
    assert gates.notes() == ["trained"] * 2


@pytest.mark.both
def test_lines_that_a_person_could_not_choose_between_halt_the_run(project, gates):
    run = project.finish(sweep(3, TWO_MODELS, metric=ACC, parallel=1), code=1)
    assert gates.notes() == ["trained"]
    assert run.status()["metric"]["candidates"] == [
        {"sample": "epoch 1 teacher acc=0.98", "setting": "metric.line=teacher"},
        {"sample": "epoch 1 student acc=0.1", "setting": "metric.line=student"},
    ]
    run.do("resume", code=1)
    offered = next(line for line in run.client.err.splitlines() if "=student" in line)
    project.drover(*shlex.split(offered)[1:])
    assert run.column("value") == [0.1, 0.2, 0.3]
    assert gates.notes() == ["trained"] * 3


def test_lines_that_agree_at_first_halt_the_run_once_they_differ(project):
    script = 'echo "teacher acc=0.1"; echo "student acc=0.$DROVER_PARAM_N"'
    run = project.finish(sweep(3, script, metric=ACC, parallel=1), code=1)
    assert run.column("state") == ["succeeded", "failed"]
    assert "--line student" in run.do("results", "--maximize", "Acc", code=2).err


@pytest.mark.parametrize("short", [1, 2])
def test_a_trial_that_never_prints_the_chosen_kind_has_no_score(project, short):
    script = f'echo "train acc=0.99"; test $DROVER_TASK = {short} || echo "val acc=0.5"'
    run = project.finish(sweep(2, script, metric=ACC, parallel=1), code=1)
    results = run.results()
    assert (results[short - 1]["value"], results[2 - short]["value"]) == (None, 0.5)
    assert 'lines like "val acc=0.5"' in results[short - 1]["reason"]
    assert run.status()["best"]["task"] == 3 - short


def test_a_name_that_never_appears_is_answered_with_the_nearest_and_their_lines(project):
    script = "echo 'step 5: train loss 1.5, valid loss 1.7'"
    run = project.finish(sweep(1, script, metric={"name": "val_loss"}), code=1)
    assert 'did you mean valid loss in "step 5: train loss 1.5' in run.column("reason")[0]


def test_batches_before_the_first_epochs_figure_stop_no_trial(project):
    script = """
        for epoch in 1 2; do
            for batch in 1 2 3 4; do echo "Epoch $epoch [$batch/9] loss=$DROVER_PARAM_N"; done
            test $DROVER_TASK = 2 || sleep 0.3
            echo "Epoch $epoch val loss=$((3 - DROVER_PARAM_N))"
        done
    """
    rule = {"type": "hyperband", "min_iter": 2}
    run = project.finish(
        sweep(2, script, metric={"name": "loss"}, early_terminate=rule, parallel=2)
    )
    assert (run.column("state"), run.column("value")) == (["succeeded"] * 2, [2, 1])


@pytest.mark.parametrize("count", ["$epoch", "$epoch/3"])
def test_a_trial_on_its_known_last_step_is_not_pruned(project, gates, count):
    """With a total on its lines, the step is known before any trial has ended."""
    script = f"""
        for epoch in 1 2 3; do echo "epoch {count} loss=$DROVER_PARAM_N"; done
        hold tested$DROVER_TASK
    """
    rule = {"type": "hyperband", "min_iter": 3}
    wait = "test $DROVER_TASK = 1 || hold begin;"
    keys = {"metric": {"name": "loss"}, "early_terminate": rule, "parallel": 2}
    run = project.start(sweep(2, wait + script, **keys))
    run.until(lambda status: 1 in [task["latest"] for task in status["running"]])
    if "/" not in count:
        gates.open("tested1")
        run.until(lambda status: status["tasks"]["succeeded"] == 1)
    gates.open("begin")
    run.until(lambda status: 2 in [task["latest"] for task in status["running"]])
    gates.open("all")
    assert run.wait().column("state") == ["succeeded"] * 2


@pytest.mark.parametrize("stop", [False, True])
def test_a_long_curve_is_thinned_and_decides_the_same_after_a_stop(project, gates, stop):
    script = """
        test $DROVER_TASK = 1 || hold begin
        seq 30000 | awk -v n=$DROVER_TASK '{
            print "step=" $1, "loss=" ($1 == 12345 ? "nan" : $1 == 23456 ? 0.5 : 1 + n * 1000 / $1)
        }'
    """
    rule = {"type": "hyperband", "min_iter": 7777}
    metric = {"name": "loss", "step": "step"}
    run = project.start(sweep(2, script, metric=metric, early_terminate=rule, parallel=1))
    gates.wait("begin")
    if stop:
        run.do("stop")
        run.do("resume", "--detach")
    gates.open("all")
    first, second = run.wait().results()
    assert (first["value"], first["best_step"], first["last_step"]) == (0.5, 23456, 30000)
    assert second["reason"] == "at step 7777, its loss of 1.25717 was not the best of 2"

    points = {row["step"]: row["value"] for row in run.do("curves", 1, "--json").json}
    assert (points[1], points[12345], points[23456]) == (1001, None, 0.5)
    steps = sorted(points)
    assert steps[-1] == 30000
    assert max(after - before for before, after in itertools.pairwise(steps)) <= 64


@pytest.mark.parametrize("order", ["1 2", "2 1"])
def test_the_order_of_the_trials_does_not_decide_between_a_curve_and_its_last_line(project, order):
    script = """
        echo "epoch 1 acc=0.5"; echo "epoch 2 acc=0.$((7 + DROVER_PARAM_N))"
        echo "Final acc=0.$((9 - DROVER_PARAM_N))"
    """
    parameters = {"n": {"values": [int(n) for n in order.split()]}}
    run = project.finish({"script": script, "parameters": parameters, "metric": ACC, "parallel": 1})
    assert {row["params"]["n"]: row["value"] for row in run.results()} == {1: 0.8, 2: 0.7}


def test_a_trial_that_was_pruned_in_an_easy_fold_does_not_win(project, gates):
    script = """
        echo "Fold 1 val acc=0.$((10 - DROVER_PARAM_N))"; test $DROVER_TASK = 1 || hold forever
        echo "Fold 2 val acc=0.1"
    """
    rule = {"type": "hyperband", "min_iter": 1}
    run = project.finish(sweep(2, script, metric=ACC, early_terminate=rule, parallel=1))
    assert "acc is the mean over the folds" in run.client.err
    assert (run.column("state"), run.column("value")) == (["succeeded", "pruned"], [0.5, None])


def test_a_trials_own_words_may_be_those_that_tell_lines_apart(project):
    parameters = {"word": {"values": ["train", "dev", "mean", "baseline", "batch", "other"]}}
    spec = {"command": "echo ${word} acc=0.5", "parameters": parameters, "metric": ACC}
    assert project.finish(spec | {"parallel": 1}).column("value") == [0.5] * 6
