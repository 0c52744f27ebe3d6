"""The death of the coordinator or of the command line, and the signals of a terminal."""

import random
import signal
import time

import pytest
from harness import sweep, until

SCORED = sweep(
    4,
    """
    note $DROVER_TASK
    printf 'before\\nloss=0.'
    hold
    echo $DROVER_TASK
    echo $DROVER_TASK >"$DROVER_OUTPUT_DIR/model"
    echo $DROVER_TASK >"$DROVER_CHECKPOINT_DIR/state"
    hold $DROVER_TASK.end
    """,
    metric={"name": "loss"},
    parallel=2,
    retries=0,
)
STUBBORN = "trap 'note asked' TERM; until hold; do :; done"


def assert_each_ran_once(run, gates):
    tasks = (1, 2, 3, 4)
    assert run.outcomes() == [("succeeded", 1)] * 4
    assert sorted(gates.notes()) == ["1", "2", "3", "4"]
    assert run.column("value") == [0.1, 0.2, 0.3, 0.4]
    assert [run.log(task) for task in tasks] == [f"before\nloss=0.{task}\n" for task in tasks]
    assert run.pull() == {f"{task}/model": f"{task}\n" for task in tasks}


@pytest.mark.both
def test_an_attached_client_replaces_a_dead_coordinator(project, gates, backend):
    run = project.follow(SCORED)
    gates.wait("1.1", "2.1")
    run.kill("coordinator")
    if backend == "local":
        run.client.expect("coordinator died")
    gates.open("all")
    run.client.wait()
    assert_each_ran_once(run, gates)


@pytest.mark.parametrize("command", ["resume", "attach"])
@pytest.mark.local_only
def test_tasks_go_on_while_the_coordinator_is_away(project, gates, command):
    run = project.start(SCORED)
    gates.wait("1.1", "2.1")
    run.kill("coordinator")
    gates.open("1.1", "2.1", "1.end")
    gates.wait("2.end")
    until(lambda: not run.task_processes(1))
    status = run.status()
    assert status["state"] == "stopped"
    assert "coordinator died" in status["reason"]
    gates.open("all")
    run.do(command)
    assert_each_ran_once(run, gates)


# A pod whose agent has not reconnected in time is deleted by force, and ends a moment later.
STOP_NOW = pytest.param(("stop", "--now"), marks=pytest.mark.local_only)


@pytest.mark.parametrize("args", [("stop",), STOP_NOW, ("rm", "--yes")], ids=" ".join)
def test_a_run_without_a_coordinator_can_be_ended(project, gates, args):
    run = project.start(sweep(3, "hold", parallel=2, secrets=["KEY"]), env={"KEY": "x"})
    gates.wait("1.1", "2.1")
    run.kill("coordinator")
    run.do(*args)
    assert run.task_processes() == []
    project.wait_until_idle()


@pytest.mark.parametrize("victims", ["agent", "agent runner", "agent runner task"])
@pytest.mark.local_only
def test_a_worker_that_died_with_the_coordinator_is_replaced(project, gates, victims):
    run = project.start({"script": "exec 9>>lock; flock -n 9; hold", "retries": 0})
    gates.wait("1.1")
    run.kill("coordinator", *victims.split())
    gates.open("1.2")
    run.do("resume")
    assert run.outcomes() == [("succeeded", 2)]


@pytest.mark.local_only
def test_workers_give_up_on_a_coordinator_that_stays_away(project, gates):
    project.override(reconnect_ms=1000)
    run = project.start({"script": "setsid hold & wait", "retries": 0})
    gates.wait("1.1")
    run.kill("coordinator")
    project.wait_until_idle()
    gates.open("all")
    run.do("resume")
    assert run.outcomes() == [("succeeded", 2)]


def test_workers_are_not_timed_out_for_the_time_that_the_coordinator_was_frozen(project, gates):
    project.override(silence_ms=8000)
    run = project.start(SCORED)
    gates.wait("1.1", "2.1")
    coordinator = run.signal("coordinator", signal.SIGSTOP)
    time.sleep(9)  # Nothing shows that the time is up while the one who counts it is frozen.
    coordinator.signal(signal.SIGCONT)
    gates.open("all")
    assert_each_ran_once(run.wait(), gates)


def test_a_stop_outlasts_the_coordinator(project, gates):
    run = project.start(sweep(2, STUBBORN))
    gates.wait("1.1")
    stop = project.spawn("stop", run.name)
    until(gates.notes)
    run.kill("coordinator")
    gates.open("all")
    stop.wait()
    assert run.status()["state"] == "stopped"
    assert not gates.is_reached("2.1")


def test_several_clients_agree_on_one_new_coordinator(project, gates):
    run = project.start(SCORED)
    gates.wait("1.1", "2.1")
    run.kill("coordinator")
    clients = [project.spawn(command, run.name) for command in ("attach", "resume") * 2]
    gates.open("all")
    for client in clients:
        client.wait()
    assert_each_ran_once(run, gates)


@pytest.mark.parametrize(
    "number", [pytest.param(signal.SIGKILL, marks=pytest.mark.both), signal.SIGHUP, signal.SIGTERM]
)
def test_the_run_outlives_its_client(project, gates, number):
    run = project.follow(SCORED)
    gates.wait("1.1", "2.1")
    run.client.signal(number)
    run.client.wait(code=None)
    gates.open("all")
    run.until(lambda status: status["state"] == "succeeded")
    assert_each_ran_once(run, gates)


def test_the_run_outlives_its_terminal(project, gates):
    run = project.watch(SCORED)
    gates.wait("1.1", "2.1")
    run.client.hang_up()
    run.client.wait(code=None)
    gates.open("all")
    run.until(lambda status: status["state"] == "succeeded")
    assert_each_ran_once(run, gates)


@pytest.mark.both
def test_ctrl_c_stops_a_run_so_that_it_can_be_resumed(project, gates):
    run = project.watch(sweep(3, "hold", parallel=2, retries=0))
    gates.wait("1.1", "2.1")
    run.client.type("\x03")
    assert "drover resume trial" in run.client.wait(code=130).text
    project.wait_until_idle()
    assert run.status()["state"] == "stopped"
    gates.open("all")
    run.do("resume")
    assert run.outcomes() == [("succeeded", 2), ("succeeded", 2), ("succeeded", 1)]


def test_a_second_ctrl_c_kills_a_task_that_will_not_stop(project, gates):
    run = project.watch({"script": STUBBORN})
    gates.wait("1.1")
    run.client.type("\x03")
    until(gates.notes)
    assert "stopping" in run.status()["waiting"]
    run.client.type("\x03")
    assert "Killing" in run.client.wait(code=130).text
    assert run.task_processes() == []


def test_ctrl_c_on_attach_only_detaches(project, gates):
    run = project.start(sweep(1, "hold"))
    terminal = project.terminal("attach", run.name)
    terminal.expect("task 1")
    terminal.type("\x03")
    assert "Detached" in terminal.wait(code=130).text
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.parametrize(("seed", "slots"), [(1, 1), (2, 2)])
@pytest.mark.local_only
def test_random_kills_leave_each_task_exactly_one_result(project, gates, seed, slots):
    count, stride = 200, 5
    script = f"""
        echo $DROVER_TASK >"$DROVER_CHECKPOINT_DIR/state"
        echo "$DROVER_TASK $DROVER_ATTEMPT" >"$DROVER_OUTPUT_DIR/from"
        note $DROVER_TASK
        test $((DROVER_TASK % {stride})) != 0 || hold $DROVER_TASK
        echo loss=$DROVER_TASK attempt=$DROVER_ATTEMPT
    """
    project.override(slots=slots)
    rng = random.Random(seed)
    run = project.follow(sweep(count, script, metric={"name": "loss"}, parallel=4, retries=50))
    blows = [(role, signal.SIGKILL) for role in ("coordinator", "worker", "task")]
    blows = [*blows, ("worker", signal.SIGTERM)] * (count // stride // 4)
    rng.shuffle(blows)
    # In any order: later tasks can fill every slot while a killed one waits to be retried.
    shut = list(range(stride, count + 1, stride))
    for blow in blows:
        task = until(lambda: next(filter(gates.is_reached, shut), None), "a task at its gate")
        shut.remove(task)
        gates.open(task)
        run.signal_at_random(*blow, rng)
    run.client.wait()

    results = run.results()
    assert [(r["task"], r["state"], r["value"], r["params"]["n"]) for r in results] == [
        (task, "succeeded", task, task) for task in range(1, count + 1)
    ]
    assert [r["metrics"]["attempt"] for r in results] == [r["attempts"] for r in results]
    assert run.pull() == {f"{r['task']}/from": f"{r['task']} {r['attempts']}\n" for r in results}
    assert all(gates.notes().count(str(r["task"])) <= r["attempts"] for r in results)
    assert run.status()["tasks"]["succeeded"] == count
