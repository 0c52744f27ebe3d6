"""Pods, nodes and networks that fail in the middle of a sweep. Starting a run takes seconds and
losing a node a minute, so each test has several faults."""

import signal

from harness import sweep, until

SCRIPT = """
state=$DROVER_CHECKPOINT_DIR/state
note $DROVER_RUN $DROVER_TASK from $(cat "$state" 2>/dev/null || echo scratch)
test -e "$state" || echo halfway >"$state"
hold $DROVER_RUN.$DROVER_TASK.$DROVER_ATTEMPT
echo loss=0.$DROVER_TASK
echo $DROVER_ATTEMPT >"$DROVER_OUTPUT_DIR/attempt"
hold $DROVER_RUN.$DROVER_TASK.end
"""
TAKEOVER = "the coordinator was lost, and a new one has taken over"


def checkpointing(count, parallel):
    return sweep(count, SCRIPT, metric={"name": "loss"}, parallel=parallel, retries=0)


def wait_until_halfway(run, *tasks):
    for task in tasks:
        run.project.gates.wait(f"{run.name}.{task}.1")
        run.wait_for_commit("state", "halfway", task)


def assert_one_result_each(run, count, interrupted=()):
    """With no retries, a task whose interruption was charged would have failed."""
    attempts = {task: 1 + (task in interrupted) for task in range(1, count + 1)}
    results = [(task["state"], task["attempts"], task["value"]) for task in run.results()]
    assert results == [("succeeded", last, task / 10) for task, last in attempts.items()]
    assert run.pull() == {f"{task}/attempt": f"{last}\n" for task, last in attempts.items()}

    starts = [f"{run.name} {task} from scratch" for task in attempts]
    starts += [f"{run.name} {task} from halfway" for task in interrupted]
    notes = [note for note in run.project.gates.notes() if note.split()[0] == run.name]
    assert sorted(notes) == sorted(starts)


def test_workers_that_are_deleted_evicted_or_lose_their_job_are_replaced(project, gates):
    user = project.namespace.user
    run = project.follow(checkpointing(5, parallel=3))
    wait_until_halfway(run, 1, 2, 3)
    screen = project.terminal("attach", run.name, columns=120)
    screen.expect("0/5")
    deleted, evicted, jobless = map(run.worker_of, (1, 2, 3))

    user.text("delete", "pod", deleted["pod"], "--wait=false")
    user.evict(user("get", "pod", evicted["pod"]))
    user.text("delete", "job", f"--selector=drover/worker={jobless['id']}", "--wait=false")
    gates.wait("trial.1.2", "trial.2.2", "trial.3.2")
    causes = [
        f"worker {deleted['id']} was deleted",
        f"worker {evicted['id']} was evicted from node {evicted['node']}, which is being drained",
        f"worker {jobless['id']} was deleted",
    ]
    screen.expect(*causes)
    status = run.do("status").out
    for cause in causes:
        run.client.expect(cause)
        assert cause in status
    until(lambda: len(run.objects("jobs")) == 3, "the old Jobs to go")

    gates.open("all")
    run.client.wait()
    screen.wait()
    assert_one_result_each(run, 5, interrupted=(1, 2, 3))


def test_trials_go_on_without_their_coordinator_and_their_client(project, gates, relay):
    admin = project.namespace.kubectl
    run = project.follow(checkpointing(4, parallel=2))
    wait_until_halfway(run, 1, 2)

    admin.text("delete", "pod", "--selector=drover/part=coordinator", "--force")
    run.client.expect(TAKEOVER)
    assert run.disruptions() == [TAKEOVER]

    for outage, (task, following) in enumerate([(1, 3), (3, 4)]):
        relay.cut()
        until(lambda earlier=outage: run.client.err.count("out of reach") > earlier, "a complaint")
        gates.open(f"trial.{task}.1", f"trial.{task}.end")
        gates.wait(f"trial.{following}.1")
        relay.restore()
        run.client.expect(f"task {task} succeeded")
    assert "the coordinator answers again" in run.client.err

    # With no client to wake it, the coordinator stays away for as long as the test likes.
    run.client.signal(signal.SIGKILL)
    run.client.wait(-signal.SIGKILL)
    admin.text("scale", "deployment", "--selector=drover/part=coordinator", "--replicas=0")
    until(lambda: not run.pods("coordinator"), "the coordinator to go")
    assert "`drover status trial` starts one" in project.drover("ls").err
    gates.open("trial.2.1")
    gates.wait("trial.2.end")
    gates.open("all")
    run.wait()
    assert_one_result_each(run, 4)


def test_a_node_is_lost_with_workers_and_coordinators_on_it(project, gates, all_nodes):
    """`first` loses a worker, `second` a worker and its coordinator, and `third` is removed."""

    def only(node, other):
        all_nodes.cordon(other)
        all_nodes.uncordon(node)

    only("cpu", "cpu2")
    first = project.follow(checkpointing(3, parallel=1), name="first")
    gates.wait("first.1.1")
    only("cpu2", "cpu")
    first.do("scale", 2)
    second = project.follow(checkpointing(3, parallel=1), name="second")
    third = project.start(checkpointing(3, parallel=1), name="third")
    gates.wait("first.2.1", "second.1.1", "third.1.1")
    only("cpu", "cpu2")
    second.do("scale", 2)
    wait_until_halfway(first, 1, 2)
    wait_until_halfway(second, 1, 2)
    assert {pod["spec"]["nodeName"] for pod in third.pods()} == {"cpu2"}

    all_nodes.unplug("cpu2")
    status = project.spawn("status", "second")
    third.do("rm", "--yes")
    assert not [name for name in project.namespace.run_objects() if "third" in name]
    gates.open("second.2.1")
    gates.wait("second.2.end", "first.2.2", "second.1.2")

    for client in (status.wait(), second.client):
        client.expect("the coordinator's node cpu2 does not answer")
    second.client.expect(TAKEOVER)
    for run in (first, second):
        cause = run.disruptions()[-1]
        assert "lost" in cause
        assert "node cpu2" in cause
        run.client.expect(cause)

    gates.open("all")
    for run, interrupted in [(first, [2]), (second, [1])]:
        run.client.wait()
        assert_one_result_each(run, 3, interrupted)
    project.remove_runs()
    assert project.namespace.run_objects() == []


def test_emptied_state_is_named_and_the_outputs_stay(project):
    project.override(idle_ms=500)
    run = project.finish({"script": 'echo model >"$DROVER_OUTPUT_DIR/m"'})
    run.wait_until_asleep()
    (run.folder / "state.db").write_bytes(b"")
    for command in ("results", "resume"):
        assert "state.db is empty" in run.do(command, code=1).err
    assert [entry["state"] for entry in project.drover("ls", "--json").json] == ["damaged"]
    assert (run.folder / "outputs/1-1/m").read_text() == "model\n"
