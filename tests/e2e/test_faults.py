"""Failing tasks, and workers that are interrupted, silent, bad or killed."""

import signal

import pytest
from harness import sweep, until

SCORED = """
    echo loss=$DROVER_ATTEMPT
    echo $DROVER_ATTEMPT >"$DROVER_OUTPUT_DIR/from-$DROVER_ATTEMPT"
    hold
"""

# Each attempt fails if a process of an earlier one still holds the lock.
ESCAPING = """
    exec 9>>lock
    flock -n 9
    setsid sh -c 'trap "" TERM; hold "session-$DROVER_TASK.$DROVER_ATTEMPT"' &
    (sh -c 'trap "" TERM; hold "orphan-$DROVER_TASK.$DROVER_ATTEMPT"' &)
    hold
"""


def assert_only_kept(run, attempt):
    assert run.outcomes() == [("succeeded", attempt)]
    assert run.column("value") == [attempt]
    assert run.pull() == {f"1/from-{attempt}": f"{attempt}\n"}


@pytest.mark.both
def test_a_failure_is_retried_twice_and_the_end_of_its_stderr_is_kept(project):
    run = project.finish(sweep(1, "echo try $DROVER_ATTEMPT; echo no data >&2; exit 3"), code=1)
    assert run.outcomes() == [("failed", 3)]
    assert run.column("reason") == ["exit status 3: no data"]
    assert [line for line in run.log().splitlines() if "try" in line] == ["try 1", "try 2", "try 3"]
    assert "    try 3\n" in run.client.err


@pytest.mark.local_only
def test_the_pause_before_a_retry_grows(project, gates):
    project.finish({"script": 'note "$(date +%s.%N)"; test $DROVER_ATTEMPT = 3'})
    first, second, third = map(float, gates.notes())
    assert second - first > 0.9
    assert third - second > 1.9


def test_a_retry_that_waits_says_why(project):
    run = project.start({"command": "false", "retries": 100})
    run.until(lambda status: "tried again after a pause" in (status["waiting"] or ""))


def test_one_failed_task_fails_the_run_but_not_the_others(project):
    run = project.finish(sweep(3, "test $DROVER_TASK != 2", retries=0), code=1)
    assert run.column("state") == ["succeeded", "failed", "succeeded"]
    assert run.status()["reason"] == "1 of 3 tasks failed"


@pytest.mark.both
def test_a_timeout_is_a_failure_even_if_the_task_then_exits_0(project):
    spec = {"script": "trap 'exit 0' TERM; hold & wait", "timeout": "300ms", "retries": 1}
    run = project.finish(spec, code=1)
    assert run.outcomes() == [("failed", 2)]
    assert "timed out" in run.results()[0]["reason"]


def test_a_task_that_ignores_its_timeout_is_killed(project):
    run = project.finish({"script": "trap '' TERM; hold", "timeout": "1s", "retries": 0}, code=1)
    assert "timed out" in run.results()[0]["reason"]
    assert run.task_processes() == []


def test_a_killed_task_is_charged_and_memory_is_suspected(project, gates):
    run = project.start({"command": "hold", "retries": 0})
    gates.wait("1.1")
    run.kill("task")
    assert "memory" in run.wait(code=1).results()[0]["reason"]


@pytest.mark.parametrize(
    "victims", ["task", "runner", pytest.param("agent", marks=pytest.mark.both), "agent runner"]
)
def test_a_kill_leaves_exactly_one_result(project, gates, victims):
    retries = int(victims == "task")
    run = project.start({"script": SCORED, "metric": {"name": "loss"}, "retries": retries})
    gates.wait("1.1")
    run.kill(*victims.split())
    gates.wait("1.2")
    gates.open("all")
    assert_only_kept(run.wait(), 2)


@pytest.mark.both
def test_sigterm_to_a_worker_is_forwarded_and_free_even_if_the_task_exits_0(project, gates):
    script = """
        test ! -e "$DROVER_CHECKPOINT_DIR/state" || exec cat "$DROVER_CHECKPOINT_DIR/state"
        trap 'echo saved >"$DROVER_CHECKPOINT_DIR/state"; exit 0' TERM
        hold & wait
    """
    run = project.start({"script": script, "retries": 0})
    gates.wait("1.1")
    run.signal("agent", signal.SIGTERM)
    assert run.wait().outcomes() == [("succeeded", 2)]
    assert run.log() == "saved\n"


@pytest.mark.both
def test_a_silent_worker_is_replaced_and_its_result_refused(project, gates, backend):
    project.override(silence_ms=8000)
    run = project.start({"script": SCORED, "metric": {"name": "loss"}, "retries": 0})
    gates.wait("1.1")
    agent = run.signal("agent", signal.SIGSTOP)
    gates.open("1.1")
    gates.wait("1.2")
    assert agent.is_gone() or backend == "kube"  # where a node may never confirm it
    agent.wait()
    gates.open("all")
    assert_only_kept(run.wait(), 2)


@pytest.mark.parametrize("victim", ["agent", "runner"])
def test_stop_now_does_not_wait_for_a_frozen_worker(project, gates, victim):
    project.override(silence_ms=3_600_000)
    run = project.start({"command": "hold", "retries": 0})
    gates.wait("1.1")
    run.signal(victim, signal.SIGSTOP)
    run.do("stop", "--now")
    project.wait_until_idle()
    assert run.outcomes() == [("pending", 1)]


@pytest.mark.local_only
def test_the_run_halts_when_the_first_tasks_all_fail(project):
    run = project.finish(sweep(100, "cat missing.csv", retries=1), code=1)
    assert run.outcomes() == [("failed", 2)] * 5
    assert "the first 5 tasks all failed" in run.client.err
    assert "missing.csv: No such file" in run.client.err
    project.write("missing.csv", "")
    run.do("retry", "--update")
    assert run.column("state") == ["succeeded"] * 100


@pytest.mark.local_only
def test_a_task_that_keeps_taking_its_worker_down_is_ended(project):
    script = """
        test $DROVER_TASK = 1 || exit 0
        read -r _ _ _ agent _ </proc/$PPID/stat
        kill -9 "$agent"
        hold
    """
    run = project.finish(sweep(2, script), code=1)
    assert run.outcomes() == [("failed", 20), ("succeeded", 1)]
    assert "taking its worker down" in run.results()[0]["reason"]


@pytest.mark.local_only
def test_a_worker_that_fails_what_others_can_run_is_retired_free_of_charge(project, gates):
    project.add_gpus(2)
    bad = "0"
    # The first task to move to the good GPU convicts the bad one. The second then fails once more,
    # which it can afford only if its first failure was refunded.
    script = f"""
        note "$CUDA_VISIBLE_DEVICES"
        cd {project.folder}
        if [ "$CUDA_VISIBLE_DEVICES" = {bad} ]; then touch "struck-$DROVER_TASK"; exit 1; fi
        hold good
        if rm "struck-$DROVER_TASK" && ! mkdir first && mkdir second; then exit 1; fi
    """
    run = project.follow(sweep(30, script, resources={"gpu": 1}, retries=1))
    until(lambda: gates.notes().count(bad) >= 3)
    gates.open("good")
    assert "is retired" in run.client.wait().err
    assert run.column("state") == ["succeeded"] * 30
    assert (project.folder / "second").exists()
    assert gates.notes().count(bad) < 10


@pytest.mark.parametrize("victims", ["", "task", "runner", "agent", "agent runner"])
@pytest.mark.local_only
def test_escaped_children_are_gone_before_the_slot_is_reused(project, gates, victims):
    run = project.start(sweep(2, ESCAPING, retries=0))
    gates.wait("1.1", "session-1.1", "orphan-1.1")
    run.kill(*victims.split())
    if not victims:
        gates.open("1.1")
    following = "2.1" if victims in ("", "task") else "1.2"
    gates.wait(following)
    assert {f"{p.env['DROVER_TASK']}.{p.env['DROVER_ATTEMPT']}" for p in run.task_processes()} == {
        following
    }


@pytest.mark.local_only
def test_a_child_that_drops_its_variables_is_ended_too(project, gates):
    script = "exec 9>>lock; flock -n 9; setsid env -i sleep 100 &"
    assert project.finish(sweep(3, script, retries=0)).column("attempts") == [1, 1, 1]


@pytest.mark.parametrize(("victim", "attempts"), [("runner", [1, 2, 1]), ("agent", [2, 2, 2])])
@pytest.mark.local_only
def test_a_kill_in_a_worker_with_several_slots_costs_only_what_it_must(
    project, gates, victim, attempts
):
    project.override(slots=3)
    run = project.start(sweep(3, "hold", parallel=3, retries=0))
    gates.wait("1.1", "2.1", "3.1")
    run.kill(victim, task=2)
    gates.wait("2.2")
    gates.open("all")
    assert run.wait().column("attempts") == attempts
