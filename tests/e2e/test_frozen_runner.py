"""A runner that is frozen is noticed by its agent."""

import signal

import pytest
from harness import sweep, until
from harness.processes import AGENT


def start(project, gates):
    run = project.follow(sweep(2, 'hold; touch "$DROVER_OUTPUT_DIR/m"', parallel=1, retries=0))
    gates.wait("1.1")
    return run


@pytest.mark.both
def test_a_frozen_runner_is_killed_and_its_task_runs_again_uncharged(project, gates):
    run = start(project, gates)
    task = run.await_process("task")
    run.signal("runner", signal.SIGSTOP)
    gates.wait("1.2")
    assert task.is_gone()
    run.client.expect("the process that watched over it was frozen")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2), ("succeeded", 1)]


def test_a_frozen_helper_of_a_runner_is_noticed(project, gates):
    run = start(project, gates)
    runner = run.await_process("runner")
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    gates.open("1.1")

    def find_helper():
        return [p for p in project.processes() if (p.parent, p.name) == (runner.pid, AGENT)]

    (helper,) = until(find_helper, "the delivery of the output")
    helper.signal(signal.SIGSTOP)
    coordinator.signal(signal.SIGCONT)
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2), ("succeeded", 1)]
    assert helper.is_gone()


@pytest.mark.slow
def test_a_task_that_is_stopped_is_left_to_its_timeout(project):
    run = project.finish({"script": "kill -STOP $$", "timeout": "5s", "retries": 0}, code=1)
    assert run.outcomes() == [("failed", 1)]
    assert "timed out" in run.client.err
