"""`drover top`: every worker of every active run."""

import re
import signal

import pytest
from harness import sweep
from harness.waiting import until


@pytest.mark.local_only
def test_top_lists_the_workers_of_active_runs_and_wakes_no_other(project):
    rested = project.finish({"command": "true"}, name="rested")
    until(lambda: not rested.coordinator(), "the run to come to rest")
    going = project.start(sweep(1, "hold"), name="going")

    def measured():
        workers = project.drover("top", "--json").json
        return workers and workers[0]["usage"]["memory_bytes"] and workers

    [worker] = until(measured, "a reading")
    assert (worker["run"], worker["profile"]) == ("going", going.status()["profile"])
    assert (worker["id"], worker["tasks"], worker["usage"]["gpu_percent"]) == (1, 1, None)
    heading, row = project.drover("top", "going").out.splitlines()
    assert heading.split() == ["RUN", "WORKER", "STATE", "TASKS", "CPU", "MEMORY", "ON"]
    assert re.match(r"going +1 +active +1 +\S+ +[\d.]+ [KM]iB +\w+", row)

    client = rested.do("top")
    assert (client.out, client.err) == ("", "rested is not going.\n")
    assert not rested.coordinator()


@pytest.mark.local_only
def test_top_starts_no_coordinator_in_place_of_one_that_died(project, gates):
    run = project.start(sweep(1, "hold"))
    run.await_process("task")
    run.kill("coordinator")
    client = project.drover("top", "--json")
    assert client.json == []
    assert "trial: its coordinator is not running" in client.err


def test_on_a_terminal_runs_come_and_go_in_place(project, gates):
    terminal = project.terminal("top", columns=80)
    terminal.expect("No run is going.")
    run = project.start(sweep(1, "hold"))
    assert len(terminal.expect("RUN", "trial", "active").splitlines()) == 2
    gates.open("all")
    assert terminal.expect("No run is going.") == "No run is going."
    until(lambda: not run.coordinator(), "the run to come to rest")
    terminal.type("\x03")
    terminal.wait(-signal.SIGINT)
