"""Queues and sweeps that scale on what their tasks really use."""

import pytest
from harness import sweep, until

pytestmark = pytest.mark.local_only

# Busy until the gate `calm` opens, and then idler than `hold`, until its own does.
WORK = """
    note "$DROVER_TASK"
    until [ -e "$E2E_GATES/calm.open" ]; do :; done
    until [ -e "$E2E_GATES/$DROVER_TASK.open" ] || [ -e "$E2E_GATES/all.open" ]; do sleep 0.5; done
"""

# So low a target that a busy task passes it on the most crowded machine.
TARGET = 4


def autoscale(signal, **keys):
    times = {"warm_up": "0s", "up_after": "2s", "down_after": "2s"}
    return {"min": 1, "max": 2, signal: TARGET} | times | keys


def steps(status):
    return [(each["from"], each["to"]) for each in status["autoscale"]["decisions"]]


def held(status):
    return status["autoscale"]["held"] or ""


@pytest.fixture(autouse=True)
def _sample_often(project):
    project.override(sample_ms=300)


def test_a_queue_scales_out_and_in_and_kills_no_busy_worker(project, gates):
    items = {"list": ["a", "b", "c", "d"]}
    run = project.start({"script": WORK, "items": items, "autoscale": autoscale("cpu_percent")})
    status = run.until(lambda status: "max is 2" in held(status))
    assert steps(status)[0] == (1, 2)
    assert "cpu_percent is" in status["autoscale"]["decisions"][0]["reason"]
    until(lambda: len(gates.notes()) == 2, "a second task")

    gates.open("calm")
    status = run.until(lambda status: status["autoscale"]["workers"] == 1)
    assert sorted(task["task"] for task in status["running"]) == [1, 2]
    gates.open("1", "2")
    run.until(lambda status: status["tasks"]["succeeded"] == 2 and len(status["workers"]) == 1)

    gates.open("all")
    run.wait()
    assert run.outcomes() == [("succeeded", 1)] * 4


def test_a_sweep_scales_on_its_gpus_and_its_decisions_are_kept(project, gates):
    project.add_gpus(2)
    rule = autoscale("gpu_percent", down_after="1h")
    run = project.follow(sweep(3, WORK, resources={"gpu": 1}, autoscale=rule))
    until(lambda: len(gates.notes()) == 2, "a second task")
    (decision,) = run.status()["autoscale"]["decisions"]
    assert decision["reason"].endswith(f"against a target of {TARGET}")
    run.client.expect(decision["reason"])

    run.kill("coordinator")
    run.client.expect("coordinator died")
    assert run.status()["autoscale"]["workers"] == 2
    gates.open("calm", "all")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1)] * 3
    assert run.status()["autoscale"]["decisions"][0] == decision


def test_an_unreadable_gpu_is_not_taken_for_an_idle_one(project, gates):
    project.add_gpus(2)
    rule = autoscale("gpu_percent")
    run = project.start(sweep(4, WORK, resources={"gpu": 1}, autoscale=rule))
    until(lambda: len(gates.notes()) == 2, "a second task")
    (gates.folder / "gpu-fault").write_text("mig\n")
    run.until(lambda status: held(status) == "gpu_percent is unknown on 2 workers")
    gates.open("calm")
    assert run.status()["autoscale"]["workers"] == 2
    (gates.folder / "gpu-fault").unlink()
    run.until(lambda status: steps(status)[-1] == (2, 1))
