"""`drover add`: trials and items that a user adds to a run."""

import csv
import io
import random
import signal

import pytest
from harness.older import older_coordinator
from harness.project import sweep

HELD = "note $DROVER_PARAM_N; hold; echo loss=$DROVER_PARAM_N"
LOSS = {"name": "loss", "goal": "minimize"}
NAMES = ("lr", "opt", "momentum", "model.depth", "model.width")
SHOW = ["sh", "-c", 'note "$@"; echo loss=1', "-", *(f"--{name}=${{{name}}}" for name in NAMES)]
SPACE = {
    "lr": {"distribution": "log_uniform_values", "min": 1e-4, "max": 1e-2},
    "opt": {"values": ["adam", "sgd"]},
    "momentum": {"min": 0.0, "max": 0.9, "when": {"opt": "sgd"}},
    "model": {"parameters": {"depth": {"min": 1, "max": 4}, "width": {"values": [8, 16, 32]}}},
}


def add(run, *words):
    return run.do("add", "--json", *words).json


def added(run):
    return [row["task"] for row in run.results() if row.get("added")]


def test_added_trials_run_next_and_a_grid_runs_each_point_once(project, gates):
    run = project.start(sweep(4, HELD, metric=LOSS, parallel=1))
    gates.wait("1.1")
    assert run.do("add", "n=3").out == "Added task 2: n=3\n"
    assert add(run, "n=9") == {"name": run.name, "tasks": [3], "params": {"n": 9}}
    run.kill("coordinator")
    assert "task 1 (running) already" in run.do("add", "n=1", code=2).err
    gates.open("all")
    run.wait()
    assert gates.notes() == ["1", "3", "9", "2", "4"]
    assert added(run) == [2, 3]
    status = run.status()
    assert (status["total"], status["state"]) == (5, "succeeded")
    assert [change["text"] for change in status["steering"]] == [
        "added task 2 with n=3",
        "added task 3 with n=9",
    ]
    assert "added" in run.do("results").out
    rows = csv.DictReader(io.StringIO(run.do("results", "--csv").out))
    assert sorted(row["task"] for row in rows if row["added"]) == ["2", "3"]


@pytest.mark.parametrize(
    "method",
    ["bayes", *(pytest.param(m, marks=pytest.mark.slow) for m in ("tpe", "sobol", "random"))],
)
def test_a_finished_sweep_runs_a_trial_outside_its_ranges_as_typed(project, gates, method):
    keys = {"method": method, "metric": LOSS, "run_cap": 10, "constraint": "model.depth < 4"}
    run = project.finish({"command": SHOW, "parameters": SPACE, **keys})
    call = run.do("add", "lr=5e-1", "momentum=1", "model.width=64")
    assert "runs again" in call.err
    run.wait()
    params = run.results()[-1]["params"]
    depth = params["model"]["depth"]
    assert params == {
        "lr": 0.5,
        "opt": "sgd",
        "momentum": 1,
        "model": {"depth": depth, "width": 64},
    }
    assert depth in (1, 2, 3)
    values = f"lr=5e-1 opt=sgd momentum=1 model.depth={depth} model.width=64"
    assert call.out == f"Added task 11: {values}\n"
    assert gates.notes()[10:] == [" ".join(f"--{word}" for word in values.split())]

    run.do("resume", "--trials", 11)
    assert run.column("state") == ["succeeded"] * 12
    assert run.results()[-1]["params"]["lr"] <= 1e-2


@pytest.mark.slow
@pytest.mark.local_only
def test_a_command_whose_coordinator_dies_under_it_takes_effect_once(project, gates):
    run = project.start(sweep(1, HELD, parallel=1))
    gates.wait("1.1")
    rng = random.Random(1)
    for n in range(2, 30):
        words = ("add", run.name, f"n={n}")
        if n % 2:
            words = ("resume", run.name, "--detach", "--set", f"timeout={n}h")
        client = project.spawn(*words)
        for _ in range(rng.randrange(3)):
            run.status()
        run.signal_at_random("coordinator", signal.SIGKILL, rng)
        client.wait()
    gates.open("all")
    assert run.wait().status()["revision"] == 15
    assert gates.notes() == ["1", *map(str, range(2, 30, 2))]


@pytest.mark.slow
def test_an_added_trial_can_be_cancelled_retried_rerun_and_win(project, gates):
    keys = {"metric": LOSS, "run_cap": 2, "parallel": 1, "finish": "note best ${best.n}"}
    run = project.start(sweep(3, HELD, **keys))
    gates.wait("1.1")
    add(run, "n=5e-1")
    run.do("cancel", 2)
    assert "drover retry trial 2" in run.do("add", "n=0.5", code=2).err
    gates.open("all")
    run.wait()
    run.do("retry", 2)
    run.do("rerun", 2)
    assert gates.notes() == ["1", "2", "best 1", "5e-1", "best 5e-1", "5e-1"]


def test_what_cannot_be_added_changes_nothing(project):
    keys = {"method": "random", "run_cap": 1, "constraint": "model.depth < 4"}
    run = project.finish({"command": "true ${args}", "parameters": SPACE, **keys})
    for words, message in [
        (["momentun=0.1"], 'did you mean "momentum"?'),
        (["depth=2"], 'did you mean "model.depth"?'),
        (["opt=adam", "momentum=0.5"], "a `when` leaves momentum out"),
        (["model.depth=4"], "satisfies the constraint, model.depth < 4"),
        (["lr=0,01"], "lr takes numbers"),
        ([], "too few arguments"),
    ]:
        assert message in run.do("add", *words, code=2).err
    status = run.status()
    assert (status["state"], status["total"], status["steering"]) == ("succeeded", 1, [])


@pytest.mark.slow
@pytest.mark.local_only
def test_an_older_coordinator_is_named_as_the_cause(project, gates):
    run = project.start(sweep(1, "hold"))
    gates.wait("1.1")
    with older_coordinator(run, calls=["add"]):
        assert "which cannot add tasks; start a new run" in run.do("add", "n=2", code=2).err


def test_jobs_and_services_refuse(project):
    job = project.finish({"command": "true"}, name="job")
    assert "is a single job" in job.do("add", "n=1", code=2).err
    service = project.start({"command": "sleep 600", "serve": {"port": 18000}}, name="service")
    assert "is a service" in service.do("add", "n=1", code=2).err


@pytest.mark.parametrize(
    "keys",
    [
        {"metric": LOSS | {"target": 1}},
        pytest.param({"metric": LOSS, "budget": {"time": "1ms"}}, marks=pytest.mark.slow),
    ],
)
def test_all_repeats_run_after_the_search_has_ended(project, gates, keys):
    script = "note $DROVER_PARAM_N.$DROVER_PARAM_SEED; echo loss=$DROVER_PARAM_N"
    run = project.finish(sweep(3, script, repeats={"seed": [0, 1]}, parallel=1, **keys))
    before = gates.notes()
    assert "leave it out" in run.do("add", "n=7", "seed=0", code=2).err
    assert len(add(run, "n=7")["tasks"]) == 2
    run.wait()
    assert gates.notes() == [*before, "7.0", "7.1"]
    row = run.results()[-1]
    assert (row["state"], row["value"], row["added"]) == ("succeeded", 7, True)


@pytest.mark.slow
def test_an_added_finalist_is_repeated_as_typed(project, gates):
    script = "note $DROVER_PARAM_N/$DROVER_PARAM_SEED; echo loss=$DROVER_PARAM_N"
    run = project.finish(sweep(2, script, metric=LOSS, repeats={"seed": [0, 1, 2]}, confirm=1))
    assert len(add(run, "n=5e-1")["tasks"]) == 1
    run.wait()
    assert sorted(gates.notes()[4:]) == ["5e-1/0", "5e-1/1", "5e-1/2"]
    assert run.status()["best"]["value"] == 0.5


@pytest.mark.slow
@pytest.mark.parametrize("rule", [{"type": "median"}, {"type": "hyperband", "min_iter": 1}, "auto"])
def test_early_stopping_leaves_an_added_trial_alone(project, rule):
    script = "for i in $(seq 9); do echo epoch=$i/9 loss=$DROVER_PARAM_N; sleep 0.05; done"
    run = project.finish(sweep(8, script, metric=LOSS, early_terminate=rule, parallel=1))
    assert "pruned" in run.column("state")
    add(run, "n=99")
    assert run.wait().column("state")[-1] == "succeeded"


def test_an_added_trial_goes_before_a_backlog_and_survives_a_new_range(project, gates):
    script = 'note $DROVER_PARAM_N; [ -e "$E2E_GATES/mended" ] || [ $DROVER_TASK = 1 ] || exit 1'
    script += "; [ $DROVER_TASK != 2 ] || [ $DROVER_ATTEMPT = 1 ] || hold mended"
    run = project.finish(sweep(4, script, retries=0, parallel=1), code=1)
    (gates.folder / "mended").touch()
    run.do("retry", "--detach")
    gates.wait("mended")
    add(run, "n=9")
    run.do("stop", "--now")
    gates.open("mended")
    run.do("resume", "--set", "parameters.n=[1, 2, 3]")
    assert gates.notes()[4:] == ["2", "9", "2", "3"]


@pytest.mark.parametrize(
    "items",
    [
        {"glob": "in/*"},
        pytest.param({"list": ["in/a", "in/b", "in/c"]}, marks=pytest.mark.slow),
        pytest.param({"lines": "list"}, marks=pytest.mark.slow),
    ],
)
def test_a_queue_takes_items_in_batches_at_every_point(project, gates, items):
    project.write("list", "in/a\nin/b\nin/c\n")
    for name in "abc":
        project.write(f"in/{name}", "")
    spec = {
        "command": 'sh -c \'note "$@"; hold; [ "$2" != bad ]\' - ${k} ${items}',
        "items": items | {"batch": 2},
        "parameters": {"k": {"values": [1, 2]}},
        "parallel": 1,
        "retries": 0,
    }
    run = project.start(spec)
    gates.wait("1.1")
    assert run.do("add", "--", "k=3", "-x", "c d").out == "Added tasks 2-5: 3 items\n"
    run.kill("coordinator")
    gates.open("all")
    run.wait()
    assert gates.notes() == [
        *("1 in/a in/b", "1 k=3 -x", "2 k=3 -x", "1 c d", "2 c d"),
        *("2 in/a in/b", "1 in/c", "2 in/c"),
    ]
    add(run, "bad", "good")
    items = run.wait(1).status()["items"]
    assert (items["total"], items["done"], items["failed"]) == (16, 14, 2)


def test_a_chain_takes_added_items_last(project, gates):
    script = """
        hold
        echo $DROVER_ITEM >>$DROVER_CHECKPOINT_DIR/seen
        note $(cat $DROVER_CHECKPOINT_DIR/seen)"""
    run = project.start({"script": script, "items": {"list": ["a", "b"]}, "chain": True})
    gates.wait("1.1")
    add(run, "c", "d")
    gates.open("all")
    run.wait()
    add(run, "e")
    run.wait()
    assert gates.notes() == ["a", "a b", "a b c", "a b c d", "a b c d e"]
