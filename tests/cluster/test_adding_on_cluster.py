"""`drover add` and changes of limits on a cluster."""

import pytest

SCRIPT = "note $DROVER_PARAM_X; hold; echo loss=$DROVER_PARAM_X"


@pytest.mark.parametrize("loses_coordinator", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_sweep_is_steered_without_a_new_pod(project, gates, loses_coordinator):
    run = project.start(
        {
            "script": SCRIPT,
            "metric": {"name": "loss"},
            "method": "bayes",
            "parameters": {"x": {"min": 0.0, "max": 1.0}},
            "run_cap": 1,
            "parallel": 1,
            "timeout": "1h",
            "retries": 1,
        }
    )
    gates.wait("1.1")
    pod = run.pod_of(1)["metadata"]["uid"]
    run.do("resume", "--trials", 2, "--set", "parameters.x={min: 2.0, max: 3.0}")
    assert run.do("add", "x=-1e0").out == "Added task 2: x=-1e0\n"
    if loses_coordinator:
        admin = project.namespace.kubectl
        admin.text("delete", "pod", "--selector=drover/part=coordinator", "--force")
    gates.open("1.1", "2.1")
    gates.wait("3.1")
    assert run.pod_of(3)["metadata"]["uid"] == pod
    run.do("resume", "--set", "timeout=1ms", "--set", "retries=0")
    run.wait(1)

    assert run.outcomes() == [("succeeded", 1), ("succeeded", 1), ("failed", 1)]
    assert gates.notes()[1] == "-1e0"
    assert float(gates.notes()[2]) >= 2
    assert "timed out" in run.results()[2]["reason"]
    assert [change["action"] for change in run.status()["steering"]] == ["set", "add", "set"]


@pytest.mark.slow
def test_a_run_without_pods_wakes_for_an_added_item(project, gates):
    project.override(idle_ms=500)
    run = project.finish({"script": "note $DROVER_ITEM", "items": {"list": ["a"]}})
    run.wait_until_asleep()
    run.do("add", "b")
    assert run.wait().column("item") == gates.notes() == ["a", "b"]
