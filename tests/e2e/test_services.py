"""Services on this machine, seen through the balancer as a client sees them."""

import os
import random
import re
import shutil
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest
from harness import REPOSITORY, until
from harness.redis import encode, read_reply
from harness.serving import ask, ask_on, balancers, connect, meet, refuses, service, try_to_ask

pytestmark = pytest.mark.local_only

LEAST_BACK_OFF_SECONDS = 0.5


def settle(run, count):
    def is_settled(status):
        entry = status["service"]
        counts = {entry["replicas"], entry["ready"], entry["updated"], len(status["workers"])}
        return counts == {count} and entry["rollout"] == "done"

    status = run.until(is_settled)
    numbers = [worker["task"] for worker in status["workers"]]
    assert numbers == sorted(numbers)
    return status


@contextmanager
def constant_load(port):
    """Gives the answers so far, and fails if any request does."""
    answers = []
    done = threading.Event()

    def keep_asking():
        while not done.wait(0.005):
            answers.append(ask(port))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking) for _ in range(2)]
        try:
            until(lambda: answers or any(client.done() for client in clients), "a first answer")
            yield answers
        finally:
            done.set()
            for client in clients:
                client.result()


def test_replicas_have_their_own_ports_and_follow_scale_stop_and_resume(project, port):
    run = project.start(service(project, port, parallel=2))
    assert len({answer.port for answer in meet(port, 2)} - {port}) == 2
    entry = settle(run, 2)["service"]
    assert (entry["address"], entry["port"]) == ("127.0.0.1", port)

    with constant_load(port):
        run.do("scale", 3)
        meet(port, 3)
        run.do("scale", 1)
        settle(run, 1)

    run.do("stop")
    assert refuses(port)
    project.wait_until_idle()
    run.do("resume", "--detach")
    assert ask(port).version == "one"
    run.do("rm", "--yes")
    assert refuses(port)


def test_a_port_in_use_is_refused_before_anything_runs(project, port):
    spec = service(project, port)
    with socket.create_server(("127.0.0.1", port)):
        assert f"serve.port: another program listens on 127.0.0.1:{port}" in project.refuse(spec)
        assert "serve.port" in project.drover("plan", "trial.yaml", code=2).err
    project.start(spec)
    ask(port)
    assert "another service has" in project.finish(spec, name="other", code=2).client.err
    assert "only as its update" in project.drover("plan", "trial.yaml", "--json").out


def test_a_client_waits_while_a_crashed_replica_backs_off_and_comes_back(project, port):
    run = project.start(service(project, port))
    first = ask(port)
    crashed_at = time.monotonic()
    os.kill(first.pid, signal.SIGKILL)
    until(lambda: not os.path.exists(f"/proc/{first.pid}"))
    assert ask(port).pid != first.pid
    assert time.monotonic() - crashed_at > LEAST_BACK_OFF_SECONDS
    assert run.outcomes() == [("running", 2)]


def test_a_service_that_never_starts_fails_and_says_why(project, port):
    spec = {"script": "echo no model here; exit 3", "serve": {"port": port}, "retries": 0}
    assert "no model here" in project.finish(spec, code=1).client.err
    assert refuses(port)


def test_an_update_rolls_out_under_load_and_no_change_does_nothing(project, port):
    run = project.start(service(project, port, parallel=2))
    first = meet(port, 2)
    with constant_load(port) as answers:
        project.start(service(project, port, parallel=2))
        assert {worker["revision"] for worker in settle(run, 2)["workers"]} == {1}
        assert meet(port, 2) == first

        update = project.start(service(project, port, "two", parallel=2))
        assert "The code changed" in update.client.err
        assert {worker["revision"] for worker in settle(run, 2)["workers"]} == {2}
        until(lambda: answers[-1].version == "two")
    assert {answer.version for answer in meet(port, 2)} == {"two"}
    assert run.status()["setbacks"] == []


def test_a_version_that_never_gets_ready_leaves_the_old_one_serving(project, port):
    run = project.start(service(project, port))
    old = ask(port)
    with constant_load(port) as answers:
        project.start(service(project, port, "sick"))
        status = run.until(lambda status: "503" in (status["waiting"] or ""))
    assert set(answers) == {old}
    assert (status["service"]["ready"], status["service"]["updated"]) == (1, 0)

    os.kill(old.pid, signal.SIGKILL)
    revived = until(lambda: (answer := try_to_ask(port)) and answer.pid != old.pid and answer)
    assert revived.version == "one"

    project.start(service(project, port, "three"))
    settle(run, 1)
    assert ask(port).version == "three"


@pytest.mark.parametrize(("command", "version"), [("resume", "one"), ("retry", "two")])
def test_after_a_stop_in_a_failing_rollout_resume_goes_back(project, port, gates, command, version):
    run = project.start(service(project, port))
    settle(run, 1)
    start = f"test -e $E2E_GATES/mended; exec {sys.executable} -S server.py $DROVER_PORT"
    failing = service(project, port, "two", script=start, retries=0) | {"command": None}
    project.finish(failing, code=1)
    run.do("stop")
    assert "a resume goes back to revision 1" in run.status()["reason"]

    (gates.folder / "mended").touch()
    assert ("goes back" in run.do(command, "--detach").err) == (command == "resume")
    settle(run, 1)
    assert ask(port).version == version
    run.do("stop")
    assert run.status()["reason"] is None


def test_an_update_moves_the_port_and_lets_open_connections_finish(project, port, new_port):
    run = project.start(service(project, port))
    moved = new_port()
    with connect(port) as held:
        old = ask_on(held)
        project.start(service(project, moved, "two"))
        until(lambda: ask(moved).version == "two")
        until(lambda: refuses(port))
        assert ask_on(held) == old
    assert settle(run, 1)["service"]["port"] == moved
    until(lambda: len(balancers(project)) == 1)


def test_it_serves_without_a_coordinator_and_the_next_one_restores_the_balancer(project, port):
    run = project.start(service(project, port, parallel=2))
    replicas = meet(port, 2)
    settle(run, 2)
    (balancer,) = balancers(project)
    with constant_load(port):
        run.kill("coordinator")
        assert meet(port, 2) == replicas
        run.do("resume", "--detach")
        settle(run, 2)
        assert meet(port, 2) == replicas
    assert [process.pid for process in balancers(project)] == [balancer.pid]

    balancer.signal(signal.SIGKILL)
    balancer.wait()
    assert until(lambda: try_to_ask(port)) in replicas


def test_without_a_coordinator_it_shows_as_unsupervised_for_as_long_as_it_serves(project, port):
    spec = service(project, port)
    run = project.start(spec)
    settle(run, 1)
    run.kill("coordinator")
    listing = project.drover("ls")
    assert re.search(r"unsupervised +1/1 ready", listing.out)
    assert "coordinator died" in listing.err
    assert "revision 1, unsupervised\n" in run.do("status").out
    assert run.status()["state"] == "unsupervised"
    assert "coordinator died" in run.status()["service"]["trouble"]
    assert run.do("forward").out == f"127.0.0.1:{port}\n"

    project.start(spec)
    assert run.is_coordinator_named_in(settle(run, 1))
    assert run.status()["service"]["trouble"] is None

    run.kill("coordinator")
    (balancer,) = balancers(project)
    balancer.signal(signal.SIGKILL)
    balancer.wait()
    status = run.status()
    assert (status["state"], status["reason"]) == ("stopped", "its coordinator died")


def test_connections_scale_it_up_and_the_idlest_replica_is_drained_first(project, port):
    rule = {"max": 2, "connections": 2, "up_after": "0s", "down_after": "1s", "warm_up": "0s"}
    run = project.start(service(project, port, autoscale=rule))
    with ExitStack() as everyone:
        with ExitStack() as crowd:
            for _ in range(4):
                first = ask_on(crowd.enter_context(connect(port)))
            settle(run, 2)
            stayer = everyone.enter_context(connect(port))
            second = ask_on(stayer)
            assert second != first

        decisions = settle(run, 1)["autoscale"]["decisions"]
        assert ask(port) == ask_on(stayer) == second
    assert [(decision["from"], decision["to"]) for decision in decisions] == [(1, 2), (2, 1)]
    assert all("connections" in decision["reason"] for decision in decisions)


def call_redis(port, *words):
    with socket.create_connection(("127.0.0.1", port), 60) as connection:
        connection.sendall(encode(words))
        with connection.makefile("rb") as replies:
            return read_reply(replies)


def test_redis_as_a_service_feeds_a_queue_and_keeps_its_data(project, port):
    file = (REPOSITORY / "examples/batch/redis-server.yaml").read_text()
    server = project.start(file, "--set", f"serve.port={port}", name="redis")
    large = random.Random(1).randbytes(2_000_000).hex()
    assert call_redis(port, "SET", "large", large) == "OK"
    assert call_redis(port, "RPUSH", "datasets", "a", "b") == 2
    server.do("stop")
    server.do("resume", "--detach")

    items = {"redis": f"redis://127.0.0.1:{port}", "key": "datasets"}
    assert project.finish({"command": "echo ${item}", "items": items}).column("item") == ["a", "b"]
    assert call_redis(port, "GET", "large") == large


def test_the_example_answers_its_load_generator(project, port):
    shutil.copytree(REPOSITORY / "examples/serve", project.folder, dirs_exist_ok=True)
    project.drover("run", "service.yaml", "--detach", "--set", f"serve.port={port}")
    project.run("reader").until(lambda status: status["service"]["ready"])
    report = project.shell(f"python3 load.py 127.0.0.1:{port} --clients 2 --seconds 0.5").out
    assert report.endswith(" failed=0\n")
    assert not report.startswith("answered=0 ")


def test_autoscale_takes_over_from_the_number_that_is_running(project, port):
    run = project.start(service(project, port, parallel=3))
    settle(run, 3)
    project.start(service(project, port, autoscale={"max": 4, "connections": 5}))
    assert run.status()["autoscale"]["workers"] == 3
