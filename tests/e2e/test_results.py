"""The rows of `results`, and the line that repeats the best of them."""

import csv
import io

import pytest
from harness.project import sweep

LOSS = {"name": "loss"}


def csv_rows(run):
    return list(csv.DictReader(io.StringIO(run.do("results", "--csv").out)))


def test_a_row_has_the_revision_of_its_last_attempt(project):
    spec = sweep(2, 'test $DROVER_PARAM_N = 1 -o -n "$MENDED" && echo loss=1', retries=0)
    run = project.finish(spec | {"metric": LOSS}, code=1)
    run.do("retry", "--set", "env.MENDED=1")
    assert run.column("revision") == [1, 2]
    assert [row["revision"] for row in csv_rows(run)] == ["1", "2"]
    table = [line.split() for line in run.do("results").out.splitlines()]
    assert [row[-1] for row in table[:3]] == ["revision", "1", "2"]


def test_csv_puts_each_value_under_its_own_name(project):
    script = "n=$DROVER_PARAM_N; echo own$n=$n; echo shared=1$n revision=7; echo last$((n % 2))=5"
    rows = csv_rows(project.finish(sweep(3, script)))
    assert [{k: float(v) for k, v in row.items() if v and k != "state"} for row in rows] == [
        {"task": n, "attempts": 1, "n": n, "task.revision": 1}
        | {f"own{n}": n, "shared": 10 + n, "revision": 7, f"last{n % 2}": 5}
        for n in (1, 2, 3)
    ]


def test_a_task_without_a_score_shows_what_it_reached_and_does_not_rank(project):
    script = """
        case $DROVER_PARAM_N in
        1) echo loss=0.1; echo loss=0.4; exit 3;;
        2) echo loss=0.2; echo loss=nan;;
        3) echo loss=0.9;;
        4) exit 3;;
        esac
    """
    run = project.finish(sweep(4, script, metric=LOSS, retries=0), code=1)
    assert run.column("value") == [None, None, 0.9, None]
    assert run.column("reached") == [0.1, 0.2, None, None]
    assert [row["reached"] for row in csv_rows(run)] == ["0.1", "0.2", "", ""]
    assert run.status()["best"]["task"] == 3
    _, best, failed, diverged, _ = run.do("results").out.splitlines()
    assert best.split()[0] == "3"
    assert "(reached 0.1)" in failed
    assert "(reached 0.2)" in diverged


@pytest.mark.local_only
def test_pages_of_changing_length_give_each_task_once(project):
    parameters = {"v": {"values": ["x" * 2500, "y" * 7000]}, "n": {"values": [*range(300)]}}
    run = project.finish({"command": ["true"], "parallel": 2, "parameters": parameters})
    assert run.column("task") == [int(row["task"]) for row in csv_rows(run)] == [*range(1, 601)]


TRAIN = "note trained; echo model >$DROVER_OUTPUT_DIR/model; "


@pytest.mark.both
def test_a_corrected_metric_scores_what_has_trained(project, gates):
    script = TRAIN + "echo val_acc=0.$DROVER_PARAM_N >&2; sleep 0.05; printf 'val_acc=0.05'"
    metric = {"name": "val_accuracy", "goal": "maximize"}
    run = project.finish(sweep(2, script, metric=metric), code=1)
    assert "`drover resume trial --set metric.name=val_acc`" in run.client.err

    told = run.do("retry", "--set", "metric.name=val_acc").err
    assert "scored 2 tasks without training again" in told
    assert gates.notes() == ["trained"] * 2
    assert run.outcomes() == [("succeeded", 1)] * 2
    assert run.column("value") == [0.1, 0.2]
    assert run.pull() == {"1/model": "model\n", "2/model": "model\n"}
    assert run.status()["best"]["task"] == 2


@pytest.mark.local_only
def test_each_task_that_has_the_new_metric_is_scored_however_long_its_log(project):
    script = """
        case $DROVER_PARAM_N in
        1) echo cost=0.3;;
        2) echo other=1;;
        3) echo cost=0.1; head -c 30000000 /dev/zero; echo; echo cost=0.2;;
        4) echo cost=0.1; echo cost=nan;;
        esac
    """
    run = project.finish(sweep(4, script, metric=LOSS), code=1)
    run.do("resume", "--set", "metric.name=cost", code=1)
    assert run.outcomes() == [("succeeded", 1), ("failed", 1), ("succeeded", 1), ("diverged", 1)]
    assert run.column("value") == [0.3, None, 0.1, None]


@pytest.mark.local_only
def test_a_task_that_was_resumed_is_scored_from_all_its_attempts(project, gates):
    script = """
        cd $DROVER_CHECKPOINT_DIR
        test -e saved && exec echo cost=0.4
        echo cost=0.1; echo 1 >saved; hold
    """
    run = project.start(sweep(1, script, metric=LOSS))
    run.wait_for_commit("saved", "1")
    run.do("stop")
    run.do("resume", code=1)
    run.do("resume", "--set", "metric.name=cost")
    assert (run.outcomes(), run.column("value")) == ([("succeeded", 2)], [0.1])
