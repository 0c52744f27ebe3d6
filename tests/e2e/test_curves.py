"""`drover curves`, and what `results` and `pull` tell of the best step and of other metrics."""

import csv
import io
import re
import shlex
from datetime import UTC, datetime

import pytest
from harness import sweep
from harness.older import older_coordinator

LOSS = {"name": "val_loss", "step": "epoch"}

# The first task overfits, the second improves to the end, and the third has NaNs on the way.
TRAIN = """
    case $DROVER_PARAM_N in
    1) set -- 0.5,0.6 0.2,0.7 0.9,0.95 1.5,0.4;;
    2) set -- 0.5,0.5 0.4,0.6 0.3,0.7 0.25,0.8;;
    3) set -- 0.6,0.1 nan,0.2 -inf,0.3 0.7,0.2;;
    esac
    e=0
    for pair; do
        e=$((e + 1)); echo "epoch=$e val_loss=${pair%,*} acc=${pair#*,}"
        echo $e >$DROVER_OUTPUT_DIR/model
    done
"""


def rows_of(client):
    return list(csv.DictReader(io.StringIO(client.out)))


def table_of(text):
    """Each row's cells by their headings, which two blanks set apart."""
    head, *lines = text.split("\n\n")[0].splitlines()
    headings = list(re.finditer(r"\S+( \S+)*", head))
    return [{h[0]: line[h.start() :].split("  ")[0] for h in headings} for line in lines]


@pytest.fixture
def run(project):
    return project.finish(sweep(3, TRAIN, metric=LOSS))


@pytest.mark.both
def test_every_point_of_any_metric_is_a_row(run):
    points = run.do("curves", "--metric", "acc", "--json").json
    assert [point["task"] for point in points] == [1] * 4 + [2] * 4 + [3] * 4
    assert [(p["step"], p["value"]) for p in points[:4]] == [
        (1, 0.6),
        (2, 0.7),
        (3, 0.95),
        (4, 0.4),
    ]
    assert {point["source"] for point in points} == {"printed"}
    created = datetime.fromisoformat(run.status()["created"])
    assert all(created <= datetime.fromisoformat(p["time"]) <= datetime.now(UTC) for p in points)

    own = run.do("curves", "3", "--json").json
    values = [(0.6, None), (None, "nan"), (None, "-inf"), (0.7, None)]
    assert [(point["value"], point.get("text")) for point in own] == values
    rows = rows_of(run.do("curves", "3,1", "--csv"))
    assert list(rows[0]) == ["task", "step", "value", "time", "source"]
    assert [row["value"] for row in rows[:5]] == ["0.6", "nan", "-inf", "0.7", "0.5"]


@pytest.mark.local_only
def test_a_chart_marks_the_best_and_what_is_not_finite_on_any_terminal(project, run):
    piped = run.do("curves", env={"LANG": "C"}).out
    assert piped.isascii()
    assert "\x1b" not in piped
    assert re.search(r"^ +0\.2 \|.*@", piped, re.MULTILINE)
    assert re.search(r"^nan/inf \| +\+ +\+$", piped, re.MULTILINE)
    assert "* task 1 @  best 0.2 at epoch 2   last 1.5   n=1\no task 2 " in piped
    assert "Read from lines like: epoch=" in piped

    narrow = project.terminal("curves", run.name, columns=30, rows=24).wait()
    lines = narrow.text.splitlines()
    assert lines[0] == "val_loss"
    assert [line[-1] for line in lines if "└" in line] == ["┬"]
    assert re.search("[\u2801-\u28ff]", narrow.text)

    other = run.do("curves", "2", "--metric", "acc").out
    assert other.startswith("acc\n")
    assert "min 0.5, max 0.8" in other
    assert "Task 1 is the best, with the highest acc" in run.do("curves", "--maximize", "acc").out


@pytest.mark.local_only
def test_a_chart_takes_the_best_tasks_that_have_the_metric(project):
    script = "echo loss=0.$((9 - DROVER_PARAM_N)); [ $DROVER_PARAM_N = 8 ] || echo extra=1.5"
    run = project.finish(sweep(8, script, metric={"name": "loss"}))
    for flags, best in ([], 8), (["--metric", "extra"], 7):
        text = run.do("curves", *flags).out
        assert re.findall(r"^. task (\d)", text, re.MULTILINE) == [str(best - i) for i in range(6)]
        assert "the best 6 of 8 tasks" in text
    assert "has not reported extra" in run.do("curves", "8", "--metric", "extra", code=2).err


@pytest.mark.local_only
def test_what_cannot_be_drawn_or_ranked_is_refused(project, run):
    for words, message in [
        (["curves", "9"], "has no task 9"),
        (["curves", "1,,2"], "TASK: expected numbers such as"),
        (["curves", "--metric", "accuracy", "--json"], "acc"),
        (["results", "--maximize", "accuracy", "--csv"], "acc"),
        (["results", "--maximize", "acc", "--minimize", "acc"], "not both"),
    ]:
        refusal = run.do(*words, code=2)
        assert message in refusal.err
        assert refusal.out == ""
    plain = project.finish({"script": "echo loss=0.5; echo loss=0.25"}, name="plain")
    assert "give --metric NAME" in plain.do("curves", code=2).err
    assert [p["value"] for p in plain.do("curves", "--metric=loss", "--json").json] == [0.5, 0.25]


@pytest.mark.both
def test_results_and_pull_tell_the_best_step_from_the_last(run):
    first = run.results()[0]
    assert (first["value"], first["best_step"], first["at_best"]["acc"]) == (0.2, 2, 0.7)
    assert (first["last_value"], first["last_step"], first["metrics"]["acc"]) == (1.5, 4, 0.4)

    row = rows_of(run.do("results", "--csv"))[0]
    released = ["task", "state", "attempts", "value", "n", "epoch", "val_loss", "acc", "reason"]
    assert list(row)[:9] == released
    names = ["value", "best_step", "at_best.acc", "last_step", "last_value", "last.acc", "acc"]
    assert [row[name] for name in names] == ["0.2", "2", "0.7", "4", "1.5", "0.4", "0.4"]

    assert table_of(run.do("results").out)[0] == {
        "task": "1",
        "state": "succeeded",
        "val_loss": "0.2",
        "best epoch": "2",
        "last val_loss": "1.5",
        "last epoch": "4",
        "n": "1",
        "acc at best": "0.7",
        "last acc": "0.4",
    }
    told = run.do("pull", "best", "--best").err
    assert "best at epoch 2 (val_loss=0.2), and not at its last, epoch 4 (val_loss=1.5)" in told
    assert run.do("pull", "steady", "--task", "2").err == ""


@pytest.mark.local_only
def test_a_narrow_table_leaves_out_metrics_and_says_so(project, run):
    screen = project.terminal("results", run.name, columns=72).wait().text
    assert "acc" not in screen
    assert screen.splitlines()[1].split() == ["1", "succeeded", "0.2", "2", "1.5", "4", "1"]
    assert "--json and --csv have 1 more metric." in screen


@pytest.mark.both
def test_any_metric_ranks_even_the_tasks_that_lacked_the_named_one(project):
    metric = {"name": "val_accuracy", "goal": "maximize", "step": "epoch"}
    run = project.finish(sweep(3, TRAIN, metric=metric, parallel=3), code=1)
    tasks = run.do("results", "--maximize", "acc", "--json").json
    assert [(task["value"], task["best_step"]) for task in tasks] == [(0.95, 3), (0.8, 4), (0.3, 3)]
    assert tasks[0]["at_best"]["val_loss"] == 0.9
    text = run.do("results", "--minimize", "acc").out
    assert [(r["task"], r["acc"]) for r in table_of(text)] == [
        ("3", "0.1"),
        ("1", "0.4"),
        ("2", "0.5"),
    ]
    assert "Ranked by acc, lowest first" in text
    assert run.column("value") == [None] * 3


@pytest.mark.local_only
def test_importance_is_by_the_metric_that_is_asked_for(project):
    spec = {
        "script": "echo loss=$DROVER_PARAM_A.5 cost=$DROVER_PARAM_B.5",
        "metric": {"name": "loss"},
        "parameters": {"a": {"values": [1, 2, 3, 4, 5]}, "b": {"values": [1, 2, 3, 4, 5]}},
    }
    run = project.finish(spec)
    for flags, name in ([], "a"), (["--minimize", "cost"], "b"):
        assert (
            run.do("results", "--importance", "--json", *flags).json["parameters"][0]["name"]
            == name
        )


@pytest.mark.local_only
def test_a_task_that_diverged_late_shows_its_earlier_best_and_keeps_its_files(project):
    script = """
        echo w >$DROVER_OUTPUT_DIR/best.pt
        case $DROVER_PARAM_N in 1) set -- 0.1 nan;; 2) set -- 0.5 0.4;; esac
        echo epoch=1 val_loss=$1; echo epoch=2 val_loss=$2
    """
    run = project.finish(sweep(2, script, metric=LOSS))
    assert [row["val_loss"] for row in table_of(run.do("results").out)] == ["0.4", "(reached 0.1)"]
    assert re.search(r"task 1 diverged +best 0.1 at epoch 1 +last nan", run.do("curves").out)
    assert run.pull("--task", "1") == {"1/best.pt": "w\n"}


@pytest.mark.local_only
def test_printed_arguments_crowd_out_no_metric(project):
    arguments = ", ".join(f"arg{i}={i}" for i in range(70))
    script = f"echo 'Namespace({arguments})'; echo val_loss=0.3 val_acc=0.9 test_acc=0.8"
    run = project.finish({"script": script, "metric": {"name": "val_loss"}})
    for row in rows_of(run.do("results", "--csv"))[0], table_of(run.do("results").out)[0]:
        assert (row["val_acc"], row["test_acc"]) == ("0.9", "0.8")


@pytest.mark.both
def test_lines_that_nobody_could_choose_between_each_get_a_command(project):
    script = (
        'echo "teacher model acc=0.9$DROVER_PARAM_N"; echo "student model acc=0.$DROVER_PARAM_N"'
    )
    run = project.finish(sweep(2, script, metric={"name": "acc"}, parallel=1), code=1)
    for text in run.client.err, run.do("status").out, run.do("results").out, run.do("curves").err:
        offers = dict(re.findall(r"^  (\w+) model acc=\S+\n    (drover .*)$", text, re.MULTILINE))
        assert offers.keys() == {"teacher", "student"}
    assert run.do("results", "--line", "teacher", "--json").json[0]["value"] == 0.91

    project.drover(*shlex.split(offers["student"])[1:])
    assert run.column("value") == [0.1, 0.2]
    assert "maximize acc, read from lines like: student model acc=" in run.do("status").out
    assert run.do("curves", "2", "--line", "teacher", "--json").json[0]["value"] == 0.92


@pytest.mark.local_only
def test_an_older_coordinator_never_gives_one_metric_for_another(project, gates):
    run = project.start(sweep(1, "echo val_loss=0.5 acc=0.9; hold", metric={"name": "val_loss"}))
    run.until(lambda status: status["running"] and status["running"][0]["latest"])
    with older_coordinator(run, fields=["metric"]):
        for words in ["results", "--maximize", "acc"], ["curves", "--metric", "acc", "--json"]:
            refusal = run.do(*words, code=2)
            assert "earlier drover" in refusal.err
            assert refusal.out == ""
        assert run.do("results", "--minimize", "val_loss", "--json").json[0]["value"] == 0.5
    with older_coordinator(run, calls=["events", "curves"]):
        assert "earlier drover" in run.do("curves", code=2).err
        assert table_of(run.do("results").out)[0]["val_loss"] == "0.5"
