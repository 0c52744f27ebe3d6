"""Tasks that have stalled are shown as such. unit/engine/stalls.c has the rule's many cases."""

import signal

import pytest
from harness import sweep, until
from harness.preloading import Site

pytestmark = pytest.mark.local_only

HINTS = ("task 2 has stalled", "`drover exec trial 2`", "py-spy", "`drover cancel trial 2`")


@pytest.fixture(autouse=True)
def short_times(project):
    project.override(stall_ms=400, sample_ms=100)


def stalled(status):
    return [task["task"] for task in status["running"] if task["stalled_seconds"]]


def test_a_hung_task_is_shown_everywhere_until_it_recovers(project):
    script = "[ $DROVER_TASK = 1 ] || { kill -STOP $$; while :; do echo busy; sleep 0.05; done; }"
    run = project.follow(sweep(2, script, parallel=1))
    until(run.await_process("task", 2).is_stopped)
    run.client.expect(HINTS[0])
    terminal = project.terminal("attach", run.name)
    terminal.expect("task 2 (stalled)", *HINTS)
    for text in (run.client.err, run.do("status").out, run.do("top").out):
        assert all(hint in text for hint in HINTS), text
    assert [worker["stalled"] for worker in run.do("top", "--json").json] == [[2]]

    before = run.until(stalled)["running"][0]["stalled_seconds"]
    run.do(
        "exec", "--", "sh", "-c", "echo noise; timeout 0.3 sh -c 'while :; do :; done'", code=124
    )
    later = run.until(lambda status: status["running"][0]["stalled_seconds"] != before)
    assert later["running"][0]["stalled_seconds"] > before

    run.until(lambda status: status["remaining_seconds"] is None)

    run.signal("task", signal.SIGCONT, task=2)
    run.until(lambda status: not stalled(status))
    assert run.outcomes() == [("succeeded", 1), ("running", 1)]


@pytest.mark.slow
def test_only_the_hung_one_of_a_gpus_tasks_is_stalled(project):
    project.add_gpus(1)
    project.override(stall_ms=3000)
    script = "[ $DROVER_TASK = 1 ] || exec sleep 1000; while :; do :; done"
    run = project.start(sweep(2, script, parallel=2, resources={"gpu": 0.5}))
    assert stalled(run.until(stalled)) == [2]


@pytest.mark.slow
def test_a_preloaded_attempt_with_a_polling_thread_stalls(project):
    project.override(stall_ms=8000)
    site = Site(project)
    site.install("heavy")
    source = "import heavy, sys, time\nwhile sys.argv[1] == '4': time.sleep(0.01)"
    run = project.start(site.spec(source, parallel=1))
    assert stalled(run.until(stalled)) == [4]
    assert site.preloaders()


@pytest.mark.slow
def test_a_task_with_nodes_stalls_once_every_rank_is_quiet(project, gates):
    script = """[ $RANK = 0 ] || until [ -e "$E2E_GATES/quiet.open" ]; do echo; sleep 0.05; done
                sleep 1000"""
    run = project.start({"script": script, "nodes": 2})
    assert not stalled(run.until(lambda status: status["elapsed_seconds"] > 4))
    gates.open("quiet")
    run.until(stalled)
    assert [worker["stalled"] for worker in run.do("top", "--json").json] == [[1], [1]]


@pytest.mark.slow
def test_an_idle_replica_is_not_stalled(project, port):
    run = project.start({"script": "exec sleep 1000", "serve": {"port": port}})
    until(lambda: run.status()["running"])
    assert not stalled(run.until(lambda status: status["running"][0]["elapsed_seconds"] > 4))


@pytest.mark.slow
def test_a_hung_finish_is_stalled(project):
    keys = {"metric": {"name": "loss"}, "finish": {"command": "sleep 1000"}}
    run = project.start(sweep(1, "echo loss=1", **keys))
    run.until(lambda status: status["finish"]["stalled_seconds"])
    text = run.do("status").out
    assert "finish has stalled" in text
    assert "`drover exec trial finish`" in text
