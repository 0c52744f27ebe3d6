"""`cancel`, `pause`, and `resume` or `retry` with task numbers."""

import pytest
from harness import sweep, until

LOSS = {"name": "loss", "goal": "minimize"}
HIGHEST = {"name": "loss", "goal": "maximize"}

# It reports and saves three epochs, and a task in HELD waits after the first until its gate opens.
TRAIN = """
    epoch=$(cat "$DROVER_CHECKPOINT_DIR/epoch" 2>/dev/null || echo 0)
    note "$DROVER_TASK" from "$epoch"
    echo "$DROVER_ATTEMPT" >"$DROVER_OUTPUT_DIR/attempt"
    while [ "$epoch" -lt 3 ]; do
        case "$epoch HELD " in 1*" $DROVER_TASK "*) hold ;; esac
        epoch=$((epoch + 1))
        echo "epoch=$epoch loss=$((DROVER_PARAM_N * 10 - epoch))"
        echo "$epoch" >"$DROVER_CHECKPOINT_DIR/epoch"
    done
"""


def training(count, held, **keys):
    script = TRAIN.replace("HELD", " ".join(map(str, held)))
    return sweep(count, script, **{"metric": LOSS, "parallel": 1, **keys})


def changes(run):
    return [(change["action"], change["tasks"]) for change in run.status()["steering"]]


def values(run, task):
    return [point["value"] for point in run.do("curves", task, "--json").json]


@pytest.mark.both
def test_trials_are_cancelled_paused_resumed_and_retried(project, gates):
    run = project.start(training(3, held=[1, 2, 3], budget={"failures": 1}))
    gates.wait("1.1")
    (row,) = run.do("cancel", "#1", "--json").json
    assert (row["state"], row["value"], row["reason"]) == ("cancelled", 9, "cancelled by hand")
    assert run.pull("--task", 1) == {"1/attempt": "1\n"}
    assert values(run, 1) == [9]

    gates.wait("2.1")
    assert "start over" not in run.do("pause", 2).err
    gates.wait("3.1")
    gates.open("all")
    stopped = run.do("attach", code=1)
    assert f"`drover resume {run.name} 2`" in stopped.err
    assert (run.status()["state"], run.status()["paused_by_hand"]) == ("stopped", 1)

    run.do("resume", 2)
    assert run.outcomes() == [("cancelled", 1), ("succeeded", 2), ("succeeded", 1)]
    assert values(run, 2) == [19, 18, 17]
    assert run.status()["best"]["task"] == 2

    run.do("retry", 1)
    assert run.status()["best"]["value"] == 7
    assert gates.notes() == ["1 from 0", "2 from 0", "3 from 0", "2 from 1", "1 from 1"]
    assert changes(run) == [("cancel", [1]), ("pause", [2]), ("resume", [2]), ("retry", [1])]
    assert all(change["by"] for change in run.status()["steering"])


@pytest.mark.local_only
def test_each_change_outlasts_the_coordinator(project, gates):
    run = project.start(training(3, held=[1, 2, 3], parallel=3))
    gates.wait("1.1", "2.1", "3.1")
    for command, task, states in [
        ("cancel", 1, ["cancelled", "running", "running"]),
        ("pause", 2, ["cancelled", "paused", "running"]),
    ]:
        run.do(command, task)
        run.kill("coordinator")
        assert run.column("state") == states
    run.do("retry", 1, "--detach")
    run.kill("coordinator")
    run.do("resume", 2, "--detach")
    run.kill("coordinator")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2), ("succeeded", 2), ("succeeded", 1)]
    assert "cancelled task 1" in run.do("status").out


def test_cancelling_the_last_paused_trial_ends_the_run(project, gates):
    run = project.start(training(3, held=[1, 2], parallel=3, finish="note best ${best.n}"))
    gates.wait("1.1", "2.1")
    run.do("pause", 1, 2)
    run.wait(code=1)
    run.do("cancel", 1)
    assert run.status()["state"] == "stopped"
    run.do("cancel", 2)
    run.wait()
    assert gates.notes()[-1] == "best 3"


@pytest.mark.parametrize("seeds", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_a_trial_is_resumed_although_the_range_has_left_it_out(project, gates, seeds):
    repeats = {"repeats": {"seed": list(range(seeds))}} if seeds else {}
    run = project.start(training(2, held=[1], **repeats))
    gates.wait("1.1")
    run.do("pause", 1)
    run.wait(code=1)
    run.do("resume", "--set", "parameters.n=[2]", code=1)
    gates.open("all")
    run.do("resume", 1, "--set", "parameters.n=[2, 3]")
    assert run.column("state") == ["succeeded"] * 3
    assert [row.get("added") for row in run.results()] == [True, None, None]
    assert (run.status()["best"]["value"], run.status()["total"]) == (7, 3 * (seeds or 1))


@pytest.mark.slow
def test_a_trial_with_other_parameters_than_the_file_is_not_retried(project, gates):
    run = project.start(training(1, held=[1]))
    gates.wait("1.1")
    run.do("cancel", 1)
    run.wait().do("resume", "--set", "parameters.m.value=1")
    assert "`drover add` makes a new task" in run.do("retry", 1, code=2).err


HUNG = 'echo kept >"$DROVER_OUTPUT_DIR/file"; trap "" TERM; hold'


@pytest.mark.parametrize("flags", [["--now"], pytest.param([], marks=pytest.mark.slow)])
def test_a_task_that_ignores_sigterm_still_ends(project, gates, flags):
    run = project.start(sweep(2, HUNG, parallel=2))
    gates.wait("1.1", "2.1")
    first = run.project.spawn("cancel", run.name, 1, *flags)
    until(lambda: changes(run), "the change")
    if not flags:
        run.kill("coordinator")
    first.wait()
    assert run.task_processes(1) == []
    assert run.pull("--task", 1) == {"1/file": "kept\n"}
    gates.open("all")
    assert run.wait().column("state") == ["cancelled", "succeeded"]


def test_a_wrong_number_or_state_changes_nothing(project, gates):
    run = project.start(sweep(4, "test $DROVER_PARAM_N = 1 || hold", parallel=2))
    gates.wait("2.1", "3.1")
    for args, message in [
        (["cancel", "1-3"], f"use `drover cancel {run.name} 2,3`"),
        (["cancel", 2, 4], "has no task 4"),
        (["pause", 1], "task 1 of trial has succeeded"),
        (["resume", 2], "task 2 of trial is running"),
        (["retry", "2,3"], "has failed, or was cancelled or pruned"),
        (["cancel", 0], "`prepare`"),
        (["cancel", "3-2"], "backwards"),
        (["cancel"], "needs the numbers of tasks"),
    ]:
        assert message in run.do(*args, code=2).err
    assert changes(run) == []
    assert "Tasks 2, 3 have no checkpoints, so they will start over" in run.do("pause", 2, 3).err
    gates.wait("4.1")
    run.do("resume", 3)
    gates.wait("3.2")
    run.do("cancel", "2,4")
    gates.open("all")
    assert run.wait().column("state") == ["succeeded", "cancelled", "succeeded", "cancelled"]


@pytest.mark.slow
def test_a_task_that_waits_for_a_retry_is_cancelled_and_is_no_failure(project):
    run = project.start(sweep(2, "test $DROVER_PARAM_N = 2", retries=100, parallel=2))
    until(lambda: run.column("state") == ["pending", "succeeded"], "a failure")
    run.do("stop")
    run.do("cancel", 1)
    assert project.drover("ls", "--json").json[0]["tasks"]["cancelled"] == 1
    run.do("resume")
    assert run.column("state") == ["cancelled", "succeeded"]


@pytest.mark.slow
def test_retry_takes_only_the_named_failures_and_a_new_file(project):
    run = project.finish(sweep(3, "test $DROVER_PARAM_N = 3", retries=0), code=1)
    project.write("trial.yaml", sweep(3, "true"))
    run.do("retry", 2, "--update", code=1)
    assert run.outcomes() == [("failed", 1), ("succeeded", 2), ("succeeded", 1)]


@pytest.mark.slow
def test_a_pruned_trial_that_is_retried_runs_to_its_end(project, gates):
    stopping = {"type": "hyperband", "min_iter": 1, "eta": 2}
    run = project.finish(training(3, held=[3], early_terminate=stopping))
    assert run.column("state")[2] == "pruned"
    gates.open("all")
    run.do("retry", 3)
    assert (run.column("state")[2], values(run, 3)) == ("succeeded", [29, 28, 27])


@pytest.mark.parametrize("method", ["sobol", "tpe", "bayes"])
@pytest.mark.slow
def test_a_cancelled_trial_counts_and_its_values_do_not_come_again(project, gates, method):
    run = project.start(training(3, held=[1], method=method, run_cap=2))
    gates.wait("1.1")
    run.do("cancel", 1)
    assert run.wait().column("state") == ["cancelled", "succeeded"]
    run.do("resume", "--trials", 3)
    assert sorted(params["n"] for params in run.column("params")) == [1, 2, 3]
    assert run.status()["best"]["task"] != 1


@pytest.mark.slow
def test_early_stopping_leaves_a_trial_that_is_paused_by_hand_alone(project, gates):
    stopping = {"type": "auto", "max_iter": 3}
    run = project.start(training(8, held=[1], early_terminate=stopping) | {"metric": HIGHEST})
    gates.wait("1.1")
    run.do("pause", 1)
    gates.open("all")
    run.wait(code=1)
    run.do("resume", "--set", "early_terminate=null", code=1)
    assert run.outcomes()[0] == ("paused", 1)
    run.do("resume", 1, "--set", "early_terminate={type: auto, max_iter: 3}")
    assert (run.outcomes()[0], values(run, 1)) == (("succeeded", 2), [9, 8, 7])


@pytest.mark.slow
def test_a_cancelled_finalist_is_replaced(project, gates):
    run = project.start(training(2, held=[3], repeats={"seed": [0, 1, 2]}, confirm=1))
    gates.wait("3.1")
    run.do("cancel", 1)
    assert run.wait().status()["best"]["tasks"] == [2, 4, 5]


def test_with_repeats_a_task_stands_for_its_trial(project, gates):
    run = project.start(training(3, held=[2, 4], repeats={"seed": [0, 1, 2]}))
    gates.wait("2.1")
    assert "cancelled task 2." in run.do("cancel", "1-2").err
    gates.wait("4.1")
    assert "paused task 4." in run.do("pause", 3).err
    run.wait(code=1)
    assert run.column("state") == ["cancelled", "paused", "succeeded"]
    assert [len(repeats) for repeats in run.column("repeats")] == [2, 2, 3]
    run.do("resume", 3, "--detach")
    gates.open("all")
    assert run.wait().column("state") == ["cancelled", "succeeded", "succeeded"]
    run.do("retry", 1)
    assert [len(repeats) for repeats in run.column("repeats")] == [3, 3, 3]
    assert run.status()["best"]["value"] == 7


@pytest.mark.slow
def test_a_batch_is_cancelled_whole_and_not_split(project, gates):
    project.write("list", "a\nb\nc\n")
    spec = {"items": {"lines": "list", "batch": 2}, "script": "hold", "parallel": 1}
    run = project.start(spec)
    gates.wait("1.1")
    run.do("cancel", 1)
    gates.open("all")
    assert "1 done, 2 cancelled" in run.do("attach").err
    run.do("retry", 1)
    assert run.status()["items"] == {"total": 3, "done": 3, "failed": 0}


@pytest.mark.slow
def test_a_chain_goes_on_without_a_cancelled_item(project, gates):
    project.write("list", "a\nb\nc\n")
    script = """
        printf %s "$DROVER_ITEM" >>"$DROVER_CHECKPOINT_DIR/model"
        test "$DROVER_ITEM" != b || hold
        cp "$DROVER_CHECKPOINT_DIR/model" "$DROVER_OUTPUT_DIR"
    """
    run = project.start({"items": {"lines": "list"}, "chain": True, "script": script})
    gates.wait("2.1")
    assert "is a chain" in run.do("pause", 2, code=2).err
    run.do("cancel", 2)
    assert run.wait().pull("--task", 3) == {"3/model": "ac"}
    assert "left out of the chain" in run.do("retry", 2, code=2).err


@pytest.mark.local_only
@pytest.mark.slow
def test_every_rank_of_a_gang_is_stopped(project, gates):
    run = project.start(sweep(2, 'hold "$DROVER_TASK.$DROVER_ATTEMPT.$RANK"', nodes=2, parallel=2))
    gates.wait("1.1.0", "1.1.1", "2.1.0", "2.1.1")
    run.do("cancel", 1)
    run.do("pause", 2)
    assert run.task_processes() == []
    gates.open("all")
    run.do("resume", 2, "--detach")
    assert run.wait().outcomes() == [("cancelled", 1), ("succeeded", 2)]


@pytest.mark.local_only
@pytest.mark.slow
def test_a_job_and_a_service_name_the_command_that_fits(project, gates, port):
    job = project.start({"script": "hold"}, name="job")
    assert "`drover stop job`" in job.do("cancel", 1, code=2).err
    service = project.start({"script": "hold", "serve": {"port": port}}, name="web")
    for command in ("cancel", "pause", "resume", "retry"):
        assert "web is a service" in service.do(command, 1, code=2).err
