"""What `plan` says of a file's rules."""

import pytest
from harness import sweep

pytestmark = pytest.mark.local_only

SEARCH = {
    "command": "train ${x}",
    "method": "bayes",
    "metric": {"name": "loss"},
    "run_cap": 50,
    "parameters": {"x": {"min": 0.0, "max": 1.0}},
}


def plan(project, spec, *args):
    project.write("plan.yaml", spec)
    return project.drover("plan", "plan.yaml", *args)


@pytest.mark.parametrize(
    ("keys", "parallel", "words"),
    [
        ({}, 8, "4 tasks share each GPU"),
        ({"parallel": 3}, 3, "3 at a time"),
        ({"parallel": 30}, 8, "8 at a time"),
        ({"autoscale": {"max": 2, "gpu_percent": 70}}, 4, "on 1 to 2 workers"),
        ({"resources": {"gpu": "auto"}}, None, "as many at a time as fit"),
    ],
)
def test_shared_gpus_multiply_the_tasks_at_once(project, keys, parallel, words):
    project.add_gpus(2)
    spec = sweep(40, "true", resources={"gpu": 0.25}) | keys
    assert plan(project, spec, "--json").json["parallel"] == parallel
    assert words in plan(project, spec).out


def test_a_search_shows_only_the_trials_that_no_result_can_change(project):
    spec = SEARCH | {"seed": 1, "try_first": [{"x": 0.5}], "budget": {"failures": 3}}
    text = plan(project, spec).out
    assert "A bayes sweep of 50 tasks" in text
    assert "No trial starts after 3 failures." in text
    assert "Later trials depend on the results" in text

    planned = plan(project, spec, "--json", "--show", 50).json
    foreseen = [task["params"] for task in planned["tasks"]]
    assert foreseen[0] == {"x": 0.5}
    assert len(foreseen) == planned["foreseeable"] < 50
    run = project.finish(spec | {"command": "echo loss=${x}", "run_cap": len(foreseen)})
    assert run.column("params") == foreseen


def test_a_service_is_counted_in_replicas(project):
    spec = {"command": "server ${port}", "serve": {"port": 8080, "ready": "/up"}}
    assert "A service of 1 replica." in plan(project, spec).out
    text = plan(project, spec | {"autoscale": {"max": 4, "connections": 20}}).out
    assert "A service of 1 to 4 replicas." in text
    assert "connections near 20" in text
    assert "GET /up" in text


def test_a_service_has_as_many_replicas_as_were_planned(project, port):
    project.add_gpus(3)
    spec = {"script": "hold", "serve": {"port": port}, "resources": {"gpu": 1}}
    assert "A service of 3 replicas." in plan(project, spec).out
    assert project.start(spec).status()["parallel"] == 3


SGD = {"opt": {"values": ["adam", "sgd"]}, "m": {"values": [1, 2, 3], "when": {"opt": "sgd"}}}


@pytest.mark.parametrize(
    ("keys", "warning"),
    [
        ({"method": "random"}, "random search never ends"),
        ({"method": "random", "budget": {"time": "1h"}}, None),
        ({"method": "random", "run_cap": 4}, None),
        ({"method": "random", "run_cap": 5}, "run_cap: 5 random trials from only 4 combinations"),
        ({"method": "sobol"}, None),
        ({"method": "sobol", "parameters": {"x": {"min": 0.0, "max": 1.0}}}, "never ends"),
    ],
)
def test_a_search_is_measured_against_the_combinations_that_it_has(project, keys, warning):
    spec = {"command": "echo ${args}", "parameters": SGD, **keys}
    warnings = plan(project, spec, "--json").json["warnings"]
    assert [warning in text for text in warnings] == ([True] if warning else [])
