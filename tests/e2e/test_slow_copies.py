"""Checkpoints that take long to send. A frozen coordinator stands in for their size."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest
from harness import until
from harness.processes import AGENT

pytestmark = pytest.mark.local_only

SAVES = {
    "by renaming": "for f in model optimizer; do echo $1 >../$f; mv ../$f $f; done",
    "into a new folder": "mkdir $1; echo $1 >$1/model; echo $1 >$1/optimizer; rm -rf $(($1 - 1))",
    "in place": "echo $1 >model; echo $1 >optimizer",
}


def job(save):
    script = f"""
        cd "$DROVER_CHECKPOINT_DIR"
        if [ $DROVER_ATTEMPT = 2 ]; then note $(cat model optimizer); exit; fi
        save() {{ {save}; }}
        for n in 1 2 3; do hold save-$n; save $n; done
        hold end
    """
    return {"script": script, "retries": 0}


def commits(run):
    """What the files of each stored commit hold, oldest first."""
    with contextlib.suppress(OSError):
        return sorted(
            [path.read_text().strip() for path in folder.rglob("*") if path.is_file()]
            for folder in run.folder.glob("checkpoints/*")
        )
    return []


def is_waiting_with_a_whole_save(process):
    """It has connected and sleeps, and the runner has signalled that its save is whole."""
    with contextlib.suppress(OSError):
        folder = Path(f"/proc/{process.pid}")
        connected = any("socket:" in os.readlink(fd) for fd in folder.glob("fd/*"))
        status = (folder / "status").read_text()
        pending = int(re.search(r"ShdPnd:\s*(\w+)", status)[1], 16)
        return connected and "(sleeping)" in status and pending >> (signal.SIGUSR1 - 1) & 1
    return False


def stall_second_save(run, gates):
    """Commits one save. Returns the frozen coordinator, and the process that sends the next."""
    gates.open("save-1")
    until(lambda: commits(run) == [["1", "1"]])
    run.until(lambda status: status["running"][0]["checkpoint_age_seconds"] is not None)
    runner = run.await_process("runner")

    def senders():
        return [p for p in run.project.processes() if p.parent == runner.pid and p.name == AGENT]

    until(lambda: not senders())
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    gates.open("save-2")
    gates.wait("save-3")
    return coordinator, until(lambda: next(filter(is_waiting_with_a_whole_save, senders()), None))


@pytest.mark.parametrize("how", SAVES)
def test_a_save_is_committed_whole_though_the_next_overtakes_it(project, gates, how):
    run = project.start(job(SAVES[how]))
    coordinator, _ = stall_second_save(run, gates)
    gates.open("save-3")
    gates.wait("end")
    coordinator.signal(signal.SIGCONT)
    until(lambda: commits(run) == [["2", "2"], ["3", "3"]], "the second save to be kept too")


@pytest.mark.parametrize(("in_time", "restored"), [(True, "2 2"), (False, "1 1")])
def test_a_reclaim_lets_the_copy_go_on_while_the_worker_lives(project, gates, in_time, restored):
    run = project.start(job(SAVES["by renaming"]))
    coordinator, sender = stall_second_save(run, gates)
    task = run.await_process("task")
    agent = run.signal("agent", signal.SIGTERM)
    task.wait()
    assert not sender.is_gone()
    if not in_time:
        agent.signal(signal.SIGKILL)
        sender.wait()
    coordinator.signal(signal.SIGCONT)
    assert run.wait().outcomes() == [("succeeded", 2)]
    assert gates.notes() == [restored]


def test_reports_flow_during_a_copy_but_are_no_part_of_it(project, gates):
    script = """
        test $DROVER_ATTEMPT = 1 || exec echo loss=6
        cd "$DROVER_CHECKPOINT_DIR"
        save() { echo $1 >model; echo $1 >optimizer; }
        echo loss=5; hold save-1; save 1; hold save-2; save 2; hold save-3
        echo loss=6 # The next attempt makes this one again.
        echo loss=1; hold end
    """
    run = project.start({"script": script, "metric": {"name": "loss"}})
    run.until(lambda status: [task["latest"] for task in status["running"]] == [5])
    coordinator, sender = stall_second_save(run, gates)
    sender.signal(signal.SIGSTOP)
    coordinator.signal(signal.SIGCONT)
    until(lambda: [*run.folder.glob("incoming/*")])
    gates.open("save-3")
    run.until(lambda status: status["running"][0]["latest"] == 1)
    sender.signal(signal.SIGCONT)
    sender.wait()
    run.kill("agent")
    assert run.wait().column("value") == [5]
    assert run.pull("--checkpoints")["1/checkpoint/model"] == "2\n"
