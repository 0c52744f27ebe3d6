"""Runs under a low limit on open files."""

import json
import os
import resource

import pytest
from harness import sweep

pytestmark = pytest.mark.local_only

SAVE = 'echo $DROVER_TASK >"$DROVER_OUTPUT_DIR/m"; echo w >"$DROVER_CHECKPOINT_DIR/w"'


def limited(project, limit, line):
    """Gives the exit status as the last line of stderr."""
    return project.shell(f"ulimit {limit}; drover {line}; echo $? >&2")


def test_a_low_soft_limit_is_raised(project):
    project.write("s.yaml", sweep(40, "true", parallel=40))
    plan = json.loads(limited(project, "-Sn 40", "plan s.yaml --json").out)
    assert plan["parallel"] == 40
    assert "open files" not in str(plan["warnings"])


def test_a_low_hard_limit_runs_fewer_at_once_and_says_so(project, gates):
    project.write("s.yaml", sweep(40, f"hold; {SAVE}", parallel=40, retries=0))
    cause = "the limit of 64 open files allows only 12 workers at once, not 40"
    plan = json.loads(limited(project, "-n 64", "plan s.yaml --json").out)
    assert plan["parallel"] == 12
    assert cause in str(plan["warnings"])
    message = limited(project, "-n 64", "run s.yaml --name trial -d").err
    assert cause in message
    assert "`ulimit -n 1024`" in message
    run = project.run("trial")
    gates.wait(*(f"{task}.1" for task in range(1, 13)))
    assert "open files (`ulimit -n`) allows only 12" in run.status()["waiting"]
    assert "allows only 12 workers at once, not 50" in run.do("scale", 50).err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 40
    assert run.pull() == {f"{task}/m": f"{task}\n" for task in range(1, 41)}


def test_a_coordinator_with_too_few_for_the_running_workers_does_not_take_over(project, gates):
    run = project.start(sweep(6, "hold", parallel=6))
    gates.wait(*(f"{task}.1" for task in range(1, 7)))
    run.kill("coordinator")
    assert "allows only 4 workers at once, not 6" in limited(project, "-n 56", "resume trial").err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 6


def test_a_limit_too_low_for_one_task_is_refused(project):
    message = limited(project, "-n 32", "run -- true").err
    assert "the limit of 32 open files is too low" in message
    assert message.endswith("\n2\n")
    assert project.names() == []


def lower_limit(process, spare):
    count = len(os.listdir(f"/proc/{process.pid}/fd")) + spare
    resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (count, count))


def test_a_coordinator_that_runs_out_stops_the_run_with_the_cause(project, gates):
    run = project.follow(sweep(2, f"hold; {SAVE}", parallel=1, retries=0))
    gates.wait("1.1")
    run.client.expect("at a time")
    lower_limit(run.coordinator(), 0)
    run.status()
    gates.open("all")
    message = run.client.wait(code=1).err
    assert "too many open files; raise the limit with `ulimit -n`" in message
    project.wait_until_idle()
    run.do("resume")
    assert run.pull() == {"1/m": "1\n", "2/m": "2\n"}


def test_an_agent_that_runs_out_is_replaced(project, gates):
    run = project.start(sweep(1, f"hold; {SAVE}", retries=0))
    gates.wait("1.1")
    resource.prlimit(run.await_process("agent").pid, resource.RLIMIT_NOFILE, (4, 4))
    gates.open("all")
    assert run.wait().pull() == {"1/m": "1\n"}


def test_a_runner_that_runs_out_names_the_cause(project, gates):
    run = project.follow(sweep(1, f"hold; {SAVE}", retries=0))
    gates.wait("1.1")
    resource.prlimit(run.await_process("runner").pid, resource.RLIMIT_NOFILE, (4, 4))
    gates.open("all")
    assert "too many open files; raise the limit" in run.client.wait(code=1).err
