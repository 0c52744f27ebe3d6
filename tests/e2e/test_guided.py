"""Searches that learn from their results."""

import pytest

BOWL = """
test ! -e $E2E_GATES/pause-$DROVER_TASK || hold
echo $DROVER_PARAM_X $DROVER_PARAM_N |
    awk '{ x = $1 - 0.3; n = ($2 - 4) / 10; print "loss=" x * x + n * n }'
"""


def search(method, **keys):
    parameters = {"x": {"min": 0.0, "max": 1.0}, "n": {"min": 1, "max": 9}}
    spec = {"script": BOWL, "parameters": parameters, "metric": {"name": "loss"}}
    return spec | {"method": method, "seed": 5, "run_cap": 24} | keys


@pytest.mark.parametrize("method", ["sobol", "tpe", "bayes"])
def test_a_seed_gives_the_same_trials_across_a_stop_a_crash_and_an_extension(
    project, gates, method
):
    straight = project.finish(search(method), name="straight")
    for task in (10, 14):
        (gates.folder / f"pause-{task}").touch()
    run = project.start(search(method, run_cap=18))
    gates.wait("10.1")
    run.do("stop")
    gates.open("10.2")
    run.do("resume", "--detach")
    gates.wait("14.1")
    run.kill("coordinator")
    gates.open("all")
    run.do("resume")
    run.do("resume", "--trials", 24)
    assert run.column("params") == straight.column("params")


@pytest.mark.both
def test_bayes_finds_the_minimum_in_parallel_and_a_warm_start_begins_there(project):
    first = project.finish(search("bayes", run_cap=30, parallel=3), name="first")
    assert first.status()["best"]["value"] < 1e-3
    assert len({str(params) for params in first.column("params")}) == 30
    later = project.finish(search("bayes", run_cap=3, seed=6, warm_start="first"))
    assert later.status()["best"]["value"] < 1e-2


def test_a_condition_leaves_a_parameter_out_and_try_first_entries_run_first(project):
    parameters = {
        "opt": {"values": ["adam", "sgd"]},
        "momentum": {"values": [0, 0.9], "when": {"opt": "sgd"}},
    }
    spec = {
        "command": "echo loss=1 --opt ${opt} --momentum ${momentum}",
        "parameters": parameters,
        "method": "bayes",
        "metric": {"name": "loss"},
        "try_first": [{"opt": "sgd", "momentum": 0.9}, {"opt": "adam"}],
    }
    run = project.finish(spec)
    assert [run.log(task).removeprefix("loss=1 ") for task in range(1, 4)] == [
        "--opt sgd --momentum 0.9\n",
        "--opt adam\n",
        "--opt sgd --momentum 0\n",
    ]
    assert len(run.results()) == 3


def test_a_budget_of_time_ends_a_search_that_has_no_other_end(project):
    run = project.finish(search("tpe", run_cap=None, budget={"time": "2s"}))
    assert set(run.column("state")) <= {"succeeded"}
    assert "budget.time" in run.client.err


def test_a_budget_of_failures_says_that_it_ended_the_search(project):
    spec = search("sobol", script="false", retries=0, budget={"failures": 2})
    assert "2 of 2 tasks failed, and budget.failures was used up" in (
        project.finish(spec, code=1).client.err
    )


@pytest.mark.parametrize(
    ("key", "value", "script", "code"),
    [
        ("budget.time", "1ms", "sleep 0.1; echo loss=1", 0),
        ("budget.failures", 1, "[ $DROVER_TASK != 1 ] && echo loss=1", 1),
        ("metric.target", 1, "echo loss=1", 0),
    ],
)
def test_more_trials_are_refused_by_the_key_that_ended_the_search(
    project, key, value, script, code
):
    spec = search("sobol", script=script, retries=0, parallel=1, run_cap=2)
    run = project.finish(spec, "--minimize", "loss", "--set", f"{key}={value}", code=code)
    assert f"--set {key}=null" in run.do("resume", "--trials", 3, code=2).err
    assert run.status()["revision"] == 1
    run.do("resume", "--trials", 3, "--set", f"{key}=null", code=code)
    assert len(run.results()) == 3


def test_a_step_that_is_never_printed_is_reported(project):
    spec = search("sobol", script="echo loss=2; echo loss=1", run_cap=2)
    spec |= {"metric": {"name": "loss", "step": "epcoh"}, "early_terminate": {"type": "median"}}
    assert project.finish(spec).client.err.count("loss has come without any epcoh") == 1
