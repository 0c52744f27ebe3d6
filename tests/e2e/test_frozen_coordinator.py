"""A coordinator that is frozen gets its cause and a remedy, and loses nothing."""

import signal

import pytest
from harness import sweep
from harness.cluster_project import ClusterProject
from harness.project import TOOLS

SCORED = 'hold; echo model >"$DROVER_OUTPUT_DIR/m"; echo loss=$DROVER_TASK'


def start(project, gates):
    project.override(frozen_ms=3000 if isinstance(project, ClusterProject) else 500)
    spec = sweep(2, SCORED, parallel=1, metric={"name": "loss"}, retries=0)
    run = project.start(spec)
    gates.wait("1.1")
    return run


def assert_undisturbed(run, gates):
    gates.open("all")
    run.wait()
    assert (run.outcomes(), run.column("value")) == ([("succeeded", 1)] * 2, [1, 2])
    assert run.pull() == {"1/m": "model\n", "2/m": "model\n"}


@pytest.mark.both
def test_every_command_names_a_frozen_coordinator_and_changes_nothing(project, gates, backend):
    project.finish({"command": "true"}, name="other")
    run = start(project, gates)
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    try:
        names = ("status", "results", "logs", "stop", "pull", "attach", "resume")
        clients = [project.spawn(name, run.name) for name in names]
        listing, table = project.spawn("ls", "--json"), project.spawn("ls")
        remedy = "kubectl delete pod" if backend == "kube" else f"kill -CONT {coordinator.pid}"
        for client in [*(client.wait(code=1) for client in clients), listing.wait()]:
            assert "the coordinator of trial is frozen" in client.err
            assert remedy in client.err
        states = {entry["name"]: entry["state"] for entry in listing.json}
        assert states == {"trial": "frozen", "other": "succeeded"}
        assert ["trial", "frozen"] in [line.split()[:2] for line in table.wait().out.splitlines()]
    finally:
        coordinator.signal(signal.SIGCONT)
    assert_undisturbed(run, gates)


@pytest.mark.parametrize("sequel", [signal.SIGCONT, signal.SIGKILL])
def test_an_attached_client_reports_a_frozen_coordinator_and_waits(project, gates, sequel):
    project.override(frozen_ms=500)
    spec = sweep(2, SCORED, parallel=1, metric={"name": "loss"}, retries=0)
    run = project.watch(spec)
    gates.wait("1.1")
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    gates.open("1.1")
    run.client.expect("frozen")
    coordinator.signal(sequel)
    gates.wait("2.1")
    assert_undisturbed(run, gates)
    run.client.wait()


@pytest.mark.both
def test_stop_now_replaces_a_frozen_coordinator(project, gates):
    run = start(project, gates)
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    assert "was frozen, so it has been killed" in run.do("stop", "--now").err
    coordinator.wait()
    assert run.outcomes() == [("pending", 1)]
    gates.open("all")
    run.do("resume")
    assert run.column("value") == [1, 2]


def test_rm_removes_a_run_whose_coordinator_is_frozen(project, gates):
    run = start(project, gates)
    run.signal("coordinator", signal.SIGSTOP)
    run.do("rm", "--yes")
    project.wait_until_idle()
    assert project.names() == []


def test_a_frozen_coordinator_that_only_holds_the_lock_is_found(project, gates):
    run = start(project, gates)
    run.signal("coordinator", signal.SIGSTOP)
    (run.folder / "control.sock").unlink()
    assert "is frozen" in run.do("status", code=1).err
    run.do("rm", "--yes")


def test_a_coordinator_that_is_held_up_is_stuck_for_all_but_the_call_that_it_serves(project, gates):
    project.override(frozen_ms=250, stuck_ms=250)
    project.add_gpus(1)
    slow = project.write("bin/nvidia-smi", f'#!/bin/sh\nhold smi\nexec {TOOLS}/nvidia-smi "$@"\n')
    slow.chmod(0o755)
    env = {"PATH": f"{slow.parent}:{project.env['PATH']}"}
    run = project.follow({"command": "true", "resources": {"gpu": 1}}, env=env)
    gates.wait("smi")
    assert "is frozen or stuck: it has not answered" in run.do("status", code=1).err
    assert "frozen" not in run.client.err
    gates.open("smi")
    run.client.wait()
