"""Services on this machine that sleep when they are idle."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import until
from harness.browser import serve
from harness.serving import ask, ask_on, balancers, connect, refuses, service

pytestmark = pytest.mark.local_only


@pytest.fixture
def loading(tmp_path):
    """While this file exists, a new replica does not listen."""
    return tmp_path / "loading"


@pytest.fixture
def sleeper(project, port, loading):
    """Gives the file of a service that sleeps at once."""
    project.override(sample_ms=50)

    def make(version="one", **rule):
        rule = {"min": 0, "down_after": "0.2s"} | rule
        return service(project, port, version, autoscale=rule, env={"LOADING": str(loading)})

    return make


def await_service(run, **fields):
    return run.until(lambda status: fields.items() <= status["service"].items())


def await_sleep(run):
    return run.until(lambda s: s["service"]["sleep"] == "asleep" and not s["workers"])


def test_it_frees_its_gpu_when_idle_and_a_burst_wakes_it(project, port, sleeper, loading):
    project.add_gpus(1)
    run = project.start(sleeper() | {"resources": {"gpu": 1}})
    await_sleep(run)
    assert re.search(r"running +asleep", project.drover("ls").out)
    assert "asleep, until a connection comes" in run.do("top").out
    project.finish({"command": "true", "resources": {"gpu": 1}}, name="other")

    loading.touch()
    with ThreadPoolExecutor(10) as pool:
        burst = [pool.submit(ask, port) for _ in range(10)]
        await_service(run, sleep="waking", held=10)
        assert re.search(r"replicas +waking\n *holding +10 connections", run.do("status").out)
        loading.unlink()
        assert len({answer.result() for answer in burst}) == 1

    decisions = await_sleep(run)["autoscale"]["decisions"]
    assert [decision["to"] for decision in decisions] == [1, 0, 1, 0]
    assert decisions[2]["reason"] == "a connection came"
    assert not run.task_processes()


@pytest.mark.slow
def test_an_idle_connection_or_short_ones_keep_it_awake(project, port, sleeper):
    run = project.start(sleeper(down_after="2s"))
    with connect(port) as connection:
        first = ask_on(connection)
        time.sleep(3)
        assert run.status()["service"]["sleep"] == "awake"
        assert ask_on(connection) == first
    for _ in range(30):
        assert ask(port) == first
        time.sleep(0.1)
    await_sleep(run)


@pytest.mark.slow
def test_no_request_fails_at_whatever_moment_it_comes(project, port, sleeper):
    """With no time to drain, a replica that got a connection as it went would drop it."""
    spec = sleeper(down_after="0s")
    spec["serve"]["drain"] = "0s"
    project.start(spec)
    rng = random.Random(1)
    replicas = set()
    while len(replicas) < 12:
        time.sleep(rng.uniform(0, 0.4))
        with connect(port) as connection:
            first = ask_on(connection)
            time.sleep(rng.choice([0, 0, 0.5]))
            assert ask_on(connection) == first
        replicas.add(first)


def test_a_client_is_closed_at_the_limit_and_status_says_why(project, port, sleeper, loading):
    run = project.start(sleeper(wake_timeout="1s"))
    await_sleep(run)
    loading.touch()
    with pytest.raises(ConnectionError):
        ask(port)
    trouble = await_sleep(run)["service"]["trouble"]
    assert trouble.startswith("1 connection was closed after 1s (autoscale.wake_timeout): ")
    assert trouble in " ".join(run.do("status").out.split())


@pytest.mark.slow
def test_a_replica_that_cannot_start_any_more_does_not_spin(project, port, sleeper, loading):
    spec = sleeper(wake_timeout="4s")
    spec["command"] = ["sh", "-c", f'test ! -e {loading} && exec "$@"', "-", *spec["command"]]
    run = project.start(spec)
    await_sleep(run)
    loading.touch()
    with pytest.raises(ConnectionError):
        ask(port)
    await_sleep(run)
    assert len(run.results()) == 2
    assert run.results()[1]["attempts"] <= 4
    loading.unlink()
    ask(port)
    assert run.status()["service"]["trouble"] is None


def test_a_first_run_fails_if_it_cannot_start(project, sleeper):
    run = project.finish(sleeper() | {"command": "exit 3 ${port}", "retries": 0}, code=1)
    assert "keeps crashing" in run.status()["reason"]


@pytest.mark.slow
def test_updates_and_stops_while_it_sleeps(project, port, sleeper, loading):
    run = project.start(sleeper())
    await_sleep(run)
    (balancer,) = balancers(project)
    assert "scales itself" in run.do("scale", 2, code=2).err
    assert run.do("forward").out == f"127.0.0.1:{port}\n"

    project.finish(sleeper(down_after="0.3s"))
    assert len(run.results()) == 1
    assert [process.pid for process in balancers(project)] == [balancer.pid]
    project.finish(sleeper("two"))
    await_sleep(run)
    assert ask(port).version == "two"

    await_sleep(run)
    project.finish(sleeper("two") | {"command": "exit 3 ${port}", "retries": 0}, code=1)
    assert ask(port).version == "two"
    project.finish(sleeper("three"))

    await_sleep(run)
    loading.touch()
    with ThreadPoolExecutor() as pool:
        held = pool.submit(ask, port)
        await_service(run, held=1)
        run.do("stop")
        assert isinstance(held.exception(), ConnectionError)
    assert refuses(port)
    loading.unlink()
    run.do("resume", "--detach")
    assert ask(port).version == "three"

    await_sleep(run)
    project.finish(sleeper("three", min=1, max=2, connections=5))
    await_service(run, sleep=None, ready=1)
    project.finish(sleeper("three"))
    await_sleep(run)


@pytest.mark.slow
def test_an_update_of_an_idle_service_needs_no_second_gpu(project, port, sleeper):
    project.add_gpus(1)
    gpu = {"resources": {"gpu": 1}}
    run = project.start(sleeper(down_after="1h") | gpu)
    await_service(run, ready=1)
    project.finish(sleeper("two") | gpu)
    await_sleep(run)
    project.finish(sleeper("three") | gpu)
    assert ask(port).version == "three"


@pytest.mark.slow
def test_the_page_says_that_it_sleeps_and_wakes(project, browser, port, sleeper, loading):
    run = project.start(sleeper())
    await_sleep(run)
    browser.open(serve(project))
    browser.expect("#runs", "asleep")
    browser.click("#runs a")
    browser.expect("#summary", "Service\nasleep")
    loading.touch()
    with connect(port) as connection:
        connection.connect()
        browser.expect("#summary", "Service\nwaking")
        loading.unlink()
        browser.expect("#summary", "Ready\n1 / 1")


@pytest.mark.slow
def test_without_a_coordinator_it_serves_or_holds_until_the_next(project, port, sleeper, loading):
    run = project.start(sleeper())
    await_sleep(run)
    with ThreadPoolExecutor() as pool:
        run.kill("coordinator")
        held = pool.submit(ask, port)
        assert "nothing wakes it" in await_service(run, sleep="asleep")["service"]["trouble"]
        assert not held.done()
        run.do("resume", "--detach")
        held.result()

        await_sleep(run)
        loading.touch()
        held = pool.submit(ask, port)
        await_service(run, sleep="waking", held=1)
        run.kill("coordinator")
        loading.unlink()
        run.do("resume", "--detach")
        held.result()

    with connect(port) as connection:
        replica = ask_on(connection)
        run.kill("coordinator")
    time.sleep(1)
    assert ask(port) == replica
    run.do("resume", "--detach")
    await_sleep(run)
    until(lambda: not run.task_processes(), "the replica to end")


def test_only_a_service_may_sleep_and_it_needs_a_target_to_grow(project, sleeper):
    queue = {"command": "echo ${item}", "items": {"list": ["a"]}, "autoscale": {"min": 0, "max": 2}}
    assert "only a service can scale to 0" in project.refuse(queue)
    assert "has no target" in project.refuse(sleeper(max=2))
