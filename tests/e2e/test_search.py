"""Which tasks a sweep makes, and how many of them run at once."""

import itertools
import os

import pytest
from harness import sweep

RANDOM = {
    "command": "true",
    "method": "random",
    "run_cap": 6,
    "parameters": {"x": {"min": 0.0, "max": 1.0}},
}


def test_a_grid_runs_each_point_once(project, gates):
    parameters = {
        "a": {"values": ["x", "y"]},
        "model": {"parameters": {"depth": {"min": 1, "max": 3}}},
        "pair": {"values": [{"batch": 32}, {"batch": 64}]},
    }
    spec = {"command": "note ${a} ${model.depth} ${pair.batch}", "parameters": parameters}
    run = project.finish(spec, "--parallel", 3)
    points = list(itertools.product("xy", (1, 2, 3), (32, 64)))
    assert sorted(gates.notes()) == [" ".join(map(str, point)) for point in points]
    assert run.column("params") == [
        {"a": a, "model": {"depth": depth}, "pair": {"batch": batch}} for a, depth, batch in points
    ]


def test_every_distribution_draws_within_its_range(project):
    span, exponents, step = {"min": 1, "max": 8}, {"min": 0, "max": 2}, {"q": 2}
    cases = {
        "constant": ({"value": 3}, lambda v: v == 3),
        "categorical": ({"values": ["a", None]}, lambda v: v in ("a", None)),
        "categorical_w_probabilities": ({"values": [1, 2], "probabilities": [0, 1]}, (2).__eq__),
        "int_uniform": (span, lambda v: isinstance(v, int) and 1 <= v <= 8),
        "uniform": (span, lambda v: isinstance(v, float) and 1 <= v <= 8),
        "q_uniform": (span | step, lambda v: v in (0, 2, 4, 6, 8)),
        "log_uniform_values": (span, lambda v: 1 <= v <= 8),
        "q_log_uniform_values": (span | step, lambda v: v in (0, 2, 4, 6, 8)),
        "log_uniform": (exponents, lambda v: 1 <= v <= 7.39),
        "q_log_uniform": (exponents | step, lambda v: v in (0, 2, 4, 6, 8)),
        "inv_log_uniform": (exponents, lambda v: 0.135 <= v <= 1),
        "inv_log_uniform_values": (span, lambda v: 1 <= v <= 8),
        "normal": ({"mu": 100}, lambda v: 90 < v < 110),
        "q_normal": ({"mu": 100} | step, lambda v: 90 < v < 110 and v % 2 == 0),
        "log_normal": ({}, lambda v: v > 0),
        "q_log_normal": (step, lambda v: v >= 0 and v % 2 == 0),
        "beta": ({"a": 2, "b": 5}, lambda v: 0 <= v <= 1),
        "q_beta": ({"q": 0.5}, lambda v: v in (0, 0.5, 1)),
    }
    parameters = {name: {"distribution": name, **keys} for name, (keys, _) in cases.items()}
    drawn = project.finish(RANDOM | {"parameters": parameters, "run_cap": 30, "seed": 1})
    trials = drawn.column("params")
    assert len(trials) == 30
    assert [(k, v) for trial in trials for k, v in trial.items() if not cases[k][1](v)] == []


def test_a_seed_repeats_the_draws_however_they_are_run(project):
    first = project.finish(RANDOM | {"seed": 7}).column("params")
    assert project.finish(RANDOM | {"seed": 7, "parallel": 3}, name="b").column("params") == first
    assert project.finish(RANDOM | {"seed": 8}, name="c").column("params") != first
    planned = project.drover("plan", "trial.yaml", "--json").json["tasks"]
    assert [task["params"] for task in planned] == first


def test_an_unseeded_run_tells_the_seed_that_repeats_it(project):
    run = project.finish(RANDOM)
    again = project.finish(RANDOM, "--set", f"seed={run.status()['seed']}", name="again")
    assert again.column("params") == run.column("params")
    assert project.finish(RANDOM, name="other").column("params") != run.column("params")


@pytest.mark.both
def test_a_random_sweep_with_no_cap_goes_on_until_it_is_stopped(project):
    run = project.start(RANDOM | {"run_cap": None})
    assert run.until(lambda status: status["tasks"]["succeeded"] > 20)["total"] is None
    assert run.do("stop", "--json").json["state"] == "stopped"


def test_a_vast_grid_is_walked_lazily(project):
    parameters = {name: {"min": 1, "max": 1000} for name in "abcd"}
    run = project.start({"command": "hold", "parameters": parameters})
    assert project.drover("plan", "trial.yaml", "--json").json["total"] == 10**12
    project.gates.open("1.1")
    project.gates.wait("2.1")
    assert run.status()["tasks"]["pending"] == 10**12 - 2
    assert [params["d"] for params in run.column("params")] == [1, 2]


def test_run_cap_cuts_a_grid_short_and_can_be_raised(project):
    run = project.finish(sweep(9, "true", run_cap=2))
    assert run.column("task") == [1, 2]
    run.do("resume", "--trials", 4)
    assert run.column("params") == [{"n": n} for n in (1, 2, 3, 4)]


@pytest.mark.parametrize(("goal", "sign"), [("maximize", ""), ("minimize", "-")])
def test_no_trial_starts_once_the_target_is_reached(project, goal, sign):
    metric = {"name": "score", "goal": goal, "target": int(f"{sign}3")}
    run = project.finish(sweep(9, f"echo score={sign}$DROVER_TASK", metric=metric))
    assert run.column("task") == [1, 2, 3]
    assert "target" in run.status()["reason"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({}, 1), ({"parallel": 3}, 3), ({"resources": {"cpu": len(os.sched_getaffinity(0)) / 2}}, 2)],
)
@pytest.mark.local_only
def test_as_many_tasks_run_as_asked_for_or_fit(project, gates, keys, expected):
    run = project.start(sweep(5, "hold", **keys))
    gates.wait(*(f"{task + 1}.1" for task in range(expected)))
    status = run.status()
    assert (status["tasks"]["running"], len(status["workers"])) == (expected, expected)


@pytest.mark.local_only
def test_memory_limits_how_many_tasks_fit(project):
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    run = project.start(sweep(5, "hold", resources={"memory": f"{memory // 3 // 2**20}Mi"}))
    assert run.status()["parallel"] == 3


@pytest.mark.both
def test_workers_stay_warm_between_tasks_and_go_when_work_runs_out(project, gates):
    run = project.start(sweep(3, "hold", parallel=2))
    gates.wait("1.1", "2.1")

    def identify():
        return [(w["id"], w.get("pid"), w.get("pod")) for w in run.status()["workers"]]

    workers = identify()
    gates.open("1.1")
    gates.wait("3.1")
    assert identify() == workers
    gates.open("2.1")
    run.until(lambda status: len(status["workers"]) == 1)
    gates.open("3.1")
    project.wait_until_idle()
    assert run.status()["state"] == "succeeded"


@pytest.mark.local_only
def test_a_worker_with_several_slots_runs_several_tasks(project, gates):
    project.override(slots=3)
    run = project.start(sweep(7, "hold; echo task $DROVER_TASK", parallel=5))
    gates.wait(*(f"{task}.1" for task in range(1, 6)))
    status = run.status()
    assert (status["tasks"]["running"], len(status["workers"])) == (5, 2)
    gates.open("all")
    run.wait()
    assert [run.log(task) for task in range(1, 8)] == [f"task {task}\n" for task in range(1, 8)]
