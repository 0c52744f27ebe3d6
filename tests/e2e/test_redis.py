"""Items from a list in Redis. The server is on loopback, so these runs are local."""

import os
import random
import signal
import socket
import time
from collections import Counter
from pathlib import Path

import pytest
from harness import until
from harness.redis import Redis, free_port

pytestmark = pytest.mark.local_only

PASSWORD = "open sesame %s"
NOTE = 'note "$DROVER_ITEM"'
HOLD = 'hold "$DROVER_ITEM"; note "$DROVER_ITEM"'
RIGHTS = "+eval +select +llen +lpop +lpush +rpush +lrem +hget +hset +hdel +hkeys +del"


@pytest.fixture
def redis(project, tmp_path_factory):
    server = Redis(tmp_path_factory.mktemp("redis"))
    yield server
    try:
        if names := project.names():
            project.drover("rm", "--yes", "--force", *names)
    finally:
        server.kill()


def queue(redis, script, items=None, **keys):
    return {"items": redis.items(**items or {}), "script": script, "parallel": 1, **keys}


def states(run):
    return [(task["item"], task["state"]) for task in run.results()]


def wait_for_cause(run, text):
    return run.until(lambda status: text in (status["waiting"] or ""))


def test_items_go_oldest_first_and_equal_ones_are_separate_tasks(project, gates, redis):
    items = ["b", "a", "a", "día 1", "$(x); 'y'\nz"]
    redis.push(*items)
    run = project.finish(queue(redis, 'printf %s "$DROVER_ITEM" >"$DROVER_OUTPUT_DIR/item"'))
    assert states(run) == [(item, "succeeded") for item in items]
    assert run.pull() == {f"{n}/item": item for n, item in enumerate(items, 1)}
    assert run.status()["items"] == {"total": 5, "done": 5, "failed": 0}
    assert redis.contents() == {}


def test_items_are_taken_only_as_slots_come_free(project, gates, redis):
    redis.push(*"abcde")
    run = project.start(queue(redis, HOLD, parallel=2))
    gates.wait("a", "b")
    assert redis.contents() == {"work": [*"cde"], "held": [*"ab"]}
    gates.open("b")
    redis.wait_for({"work": [*"de"], "held": [*"ac"]})
    redis.push("f")
    gates.open("all")
    assert run.wait().column("item") == [*"abcdef"]


def test_an_empty_list_ends_the_run_with_a_hint(project, redis):
    run = project.finish(queue(redis, NOTE))
    assert "the list work is empty" in run.client.err
    assert (run.results(), redis.contents()) == ([], {})


def test_the_last_task_may_add_to_the_list(project, gates, redis):
    redis.push(3)
    push = f"redis-cli -p {redis.port} RPUSH work $((DROVER_ITEM - 1))"
    run = project.finish(queue(redis, f'[ "$DROVER_ITEM" = 0 ] || {push}'))
    assert run.column("item") == [*"3210"]


def test_two_runs_share_a_list(project, gates, redis):
    items = [str(n) for n in range(60)]
    redis.push(*items)
    spec = queue(redis, f'hold "$DROVER_RUN"; {NOTE}')
    runs = [project.start(spec, name=name) for name in ("one", "two")]
    gates.wait("one", "two")
    gates.open("all")
    taken = [item for run in runs for item in run.wait().column("item")]
    assert sorted(taken) == sorted(gates.notes()) == sorted(items)
    assert redis.contents() == {}


def test_a_cap_leaves_the_rest_on_the_list(project, redis):
    redis.push(*"abcd")
    spec = queue(redis, "true", parameters={"n": {"values": [1, 2]}}, run_cap=3)
    assert project.finish(spec).column("item") == [*"aab"]
    assert redis.contents() == {"work": [*"bcd"]}


def test_an_item_is_held_until_all_its_tasks_have_ended(project, gates, redis):
    redis.push("a")
    script = 'hold "$DROVER_PARAM_N"; [ "$DROVER_PARAM_N" = 2 ]'
    run = project.start(queue(redis, script, parameters={"n": {"values": [1, 2]}}, retries=0))
    gates.open("1")
    gates.wait("2")
    assert redis.contents() == {"held": ["a"]}
    gates.open("2")
    run.wait(code=1)
    assert redis.contents() == {"work:dead": ["a"]}


def test_only_the_bad_item_of_a_batch_is_dead_lettered(project, redis):
    redis.push(*"abcdefg")
    spec = {"items": redis.items(batch=4), "command": "sh -c '! grep -qx c $0' ${items_file}"}
    run = project.finish(spec | {"retries": 0}, code=1)
    assert run.status()["items"] == {"total": 7, "done": 6, "failed": 1}
    assert redis.contents() == {"work:dead": ["c"]}


def test_a_cancelled_item_is_dead_until_its_task_is_retried(project, gates, redis):
    redis.push(*"abc")
    script = f'{HOLD}; test "$DROVER_ITEM.$DROVER_ATTEMPT" != b.1'
    run = project.start(queue(redis, script, retries=0))
    gates.wait("a")
    assert "Redis" in run.do("pause", 1, code=2).err
    run.do("cancel", 1)
    gates.open("all")
    run.wait(code=1)
    assert redis.contents() == {"work:dead": [*"ab"]}
    run.do("retry")
    assert redis.contents() == {"work:dead": ["a"]}
    run.do("retry", 1)
    assert redis.contents() == {}
    assert gates.notes() == [*"bcba"]


def test_an_item_that_is_cancelled_at_one_point_of_a_grid_outlasts_a_stop(project, gates, redis):
    redis.push("a")
    run = project.start(
        queue(redis, "hold; note $DROVER_PARAM_N", parameters={"n": {"values": [1, 2]}})
    )
    gates.wait("1.1")
    run.do("cancel", 1)
    gates.wait("2.1")
    run.do("stop")
    assert redis.contents() == {"held": ["a"]}
    gates.open("all")
    run.do("retry")
    assert redis.contents() == {"work:dead": ["a"]}
    run.do("retry", 1)
    assert (redis.contents(), gates.notes()) == ({}, ["2", "1"])


def test_a_task_whose_item_went_back_to_the_list_is_not_retried(project, gates, redis):
    redis.push("a")
    run = project.start(queue(redis, HOLD))
    gates.wait("a")
    run.do("stop")
    assert "other tasks may have its items" in run.do("retry", 1, code=2).err
    assert redis.contents() == {"work": ["a"]}


def test_retry_takes_an_item_off_the_dead_letter_list_when_it_succeeds(project, redis):
    redis("RPUSH", "work:dead", "b")
    redis.push(*"abc")
    project.write("a", "")
    run = project.finish(queue(redis, 'test -e "$DROVER_ITEM"', retries=0), code=1)
    assert redis.contents() == {"work:dead": [*"bbc"]}
    project.write("b", "")
    run.do("retry", code=1)
    assert redis.contents() == {"work:dead": [*"bc"]}
    project.write("c", "")
    run.do("retry")
    assert states(run) == [(item, "succeeded") for item in "abc"]
    assert redis.contents() == {"work:dead": ["b"]}


def test_unfit_entries_are_dead_lettered_whole(project, redis):
    unfit = ["", "x" * 100_000, "caf\udce9", "a\0b"]
    redis.push("first", *(os.fsencode(entry) for entry in unfit), "last")
    run = project.finish(queue(redis, "true"))
    assert run.column("item") == ["first", "last"]
    assert redis.contents() == {"work:dead": unfit}
    for flaw in ("is empty", "is too long", "is not UTF-8", "holds a NUL"):
        assert f"{flaw}, so it goes to the dead-letter list" in run.client.err


def test_stop_gives_items_back_in_order_and_resume_takes_them_anew(project, gates, redis):
    redis.push(*"abcde")
    gates.open("a")
    run = project.start(queue(redis, HOLD, parallel=3))
    gates.wait(*"bcd")
    run.do("stop")
    assert redis.contents() == {"work": [*"bcde"]}
    assert states(run) == [("a", "succeeded"), *((item, "cancelled") for item in "bcd")]
    assert run.results()[1]["reason"] == "its item went back to the list in Redis"
    assert run.status()["items"] == {"total": 5, "done": 1, "failed": 0}
    gates.open("all")
    run.do("resume")
    assert sorted(gates.notes()) == [*"abcde"]
    assert run.status()["items"] == {"total": 5, "done": 5, "failed": 0}
    assert redis.contents() == {}


@pytest.mark.parametrize("command", [["stop"], ["rm", "--yes"]])
def test_items_go_back_even_after_the_coordinator_has_died(project, gates, redis, command):
    redis.set_password(PASSWORD)
    project.env["SECRET"] = PASSWORD
    redis.push(*"abc")
    run = project.start(queue(redis, HOLD, {"password": "SECRET"}, parallel=2))
    gates.wait("a", "b")
    run.kill("coordinator")
    run.do(*command)
    assert redis.contents() == {"work": [*"abc"]}


def test_a_rerun_leaves_the_lists_alone_and_gets_no_password(project, redis):
    redis.set_password(PASSWORD)
    project.env["SECRET"] = PASSWORD
    redis.push("a")
    script = 'echo "$DROVER_ITEM ${SECRET-unset}"; test -n "$MENDED"'
    run = project.finish(queue(redis, script, {"password": "SECRET"}, retries=0), code=1)
    redis.push("b")
    before = redis.contents()
    assert run.do("rerun", 1, env={"MENDED": "1"}).out == "a unset\n"
    assert (redis.contents(), states(run)) == (before, [("a", "failed")])


def start_half_done_grid(project, gates, redis, batch=1):
    """The first batch has a result at n=1 and is running at n=2; n=3 has no task yet."""
    redis.push(*"abcd")
    gates.open("1")
    items = 'echo "$DROVER_ITEM"' if batch == 1 else 'cat "$DROVER_ITEMS_FILE"'
    script = f"""
        hold "$DROVER_PARAM_N"
        for item in $({items}); do note "$item$DROVER_PARAM_N"; done
    """
    grid = {"n": {"values": [1, 2, 3]}}
    run = project.start(queue(redis, script, {"batch": batch}, parameters=grid))
    gates.wait("2")
    return run


@pytest.mark.parametrize(
    ("batch", "flags", "victim"),
    [(1, [], None), (2, ["--now"], None), (1, [], "coordinator"), (1, [], "hash")],
)
def test_each_item_and_point_has_one_result_across_a_stop(
    project, gates, redis, batch, flags, victim
):
    run = start_half_done_grid(project, gates, redis, batch)
    if victim == "coordinator":
        run.kill(victim)
    for _ in range(2):
        message = run.do("stop", *flags).err
        assert f"keeps {batch} partly done item" in message
        assert "is removed.\n`drover resume" in message
        assert redis.contents() == {"held": [*"abcd"[:batch]], "work": [*"abcd"[batch:]]}
    if victim == "hash":
        redis("DEL", run.status()["holding"])
    gates.open("all")
    run.do("resume")
    assert gates.notes() == [
        item + n for start in range(0, 4, batch) for n in "123" for item in "abcd"[start:][:batch]
    ]
    assert run.column("state") == ["succeeded"] * (12 // batch)
    status = run.status()
    assert (status["items"], status["kept_items"]) == ({"total": 12, "done": 12, "failed": 0}, 0)
    assert redis.contents() == {}


@pytest.mark.parametrize("stopped", [False, True])
def test_rm_gives_back_a_partly_done_item(project, gates, redis, stopped):
    run = start_half_done_grid(project, gates, redis)
    if stopped:
        run.do("stop")
    run.do("rm", "--yes")
    assert redis.contents() == {"work": [*"abcd"]}


def test_retry_after_a_halt_runs_each_point_of_a_kept_item_once(project, gates, redis):
    redis.push(*"abcd")
    script = '[ -e "$E2E_GATES/mended.open" ] && note "$DROVER_ITEM$DROVER_PARAM_N"'
    spec = queue(redis, script, parameters={"n": {"values": [1, 2]}}, retries=0)
    run = project.finish(spec, code=1)
    run.do("stop")
    assert run.status()["state"] == "failed"
    assert redis.contents() == {"work:dead": [*"ab"], "held": ["c"], "work": ["d"]}
    gates.open("mended")
    run.do("retry")
    assert sorted(gates.notes()) == [item + n for item in "abcd" for n in "12"]
    assert redis.contents() == {}


def test_a_halt_gives_back_what_has_not_failed(project, redis):
    redis.push(*"abcdefgh")
    run = project.finish(queue(redis, "false", retries=0), code=1)
    assert "the first 5 tasks all failed" in run.status()["reason"]
    assert redis.contents() == {"work:dead": [*"abcde"], "work": [*"fgh"]}


def test_a_chain_keeps_its_checkpoint_and_order_over_a_stop_and_a_failure(project, gates, redis):
    redis.push(*"abcd")
    gates.open("a", "c", "d")
    script = """
        printf %s "$DROVER_ITEM" >>"$DROVER_CHECKPOINT_DIR/seen"
        hold "$DROVER_ITEM"
        [ "$DROVER_ITEM" != c ] || [ -e mended ]
        note "$(cat "$DROVER_CHECKPOINT_DIR/seen")"
    """
    run = project.start(queue(redis, script, chain=True, retries=0))
    gates.wait("b")
    run.do("stop")
    gates.open("b")
    run.do("resume", code=1)
    assert redis.contents() == {"work:dead": ["c"], "work": ["d"]}
    project.write("mended", "")
    run.do("retry")
    assert gates.notes() == ["a", "ab", "abc", "abcd"]
    assert redis.contents() == {}


@pytest.mark.parametrize("sequel", ["stop", "resume", "rm"])
def test_a_stop_while_redis_is_away_says_where_the_items_are(project, gates, redis, sequel):
    redis.push(*"abc")
    run = project.start(queue(redis, HOLD, parallel=2))
    gates.wait("a", "b")
    run.kill("coordinator")
    redis.kill()
    short_timeout = {"DROVER_TEST_REDIS_TIMEOUT_MS": "200"}
    message = run.do("stop", code=1, env=short_timeout).err
    key = run.status()["holding"]
    assert f"stay in Redis, in the hash {key}" in message
    assert "--force" in run.do("rm", "--yes", code=1, env=short_timeout).err
    redis.start()
    assert redis("HGET", key, 1) == "a"
    gates.open("all")
    run.do(sequel, *["--yes"] * (sequel == "rm"))
    assert redis.contents() == ({} if sequel == "resume" else {"work": [*"abc"]})
    assert sorted(gates.notes()) == ([*"abc"] if sequel == "resume" else [])


def test_a_forced_rm_names_the_hash_that_it_leaves(project, gates, redis):
    redis.push("a")
    run = project.start(queue(redis, HOLD))
    gates.wait("a")
    key = run.status()["holding"]
    run.kill("coordinator")
    run.damage_state()
    (run.folder / "state.db-wal").unlink()
    run.do("rm", "--yes", code=1)
    assert key in run.do("rm", "--yes", "--force").err
    assert (project.names(), redis.contents()) == ([], {"held": ["a"]})


OUTAGES = {
    "killed": (Redis.kill, Redis.start, "cannot be reached"),
    "silent": (Redis.freeze, Redis.thaw, "does not answer"),
    "replica": (
        lambda redis: redis("REPLICAOF", "127.0.0.1", redis.port),
        lambda redis: redis("REPLICAOF", "NO", "ONE"),
        "read-only replica",
    ),
    "locked": (
        lambda redis: redis("ACL", "SETUSER", "default", "-eval"),
        lambda redis: redis("ACL", "SETUSER", "default", "+eval"),
        "NOPERM",
    ),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_is_waited_out_while_tasks_go_on(project, gates, redis, outage):
    begin, end, cause = OUTAGES[outage]
    redis.push(*"abcd")
    run = project.start(queue(redis, HOLD, parallel=2))
    gates.wait("a", "b")
    begin(redis)
    gates.open("all")
    run.until(lambda status: status["tasks"]["succeeded"] == 2)
    assert wait_for_cause(run, cause)["state"] == "running"
    end(redis)
    assert run.wait().outcomes() == [("succeeded", 1)] * 4
    assert sorted(gates.notes()) == [*"abcd"]
    assert redis.contents() == {}


def test_a_server_that_is_still_loading_is_waited_for(project, redis):
    redis.push("a")
    redis("MSET", *(word for n in range(3000) for word in (f"ballast-{n}", n)))
    redis("SAVE")
    redis.kill()
    slowly = ["--key-load-delay", 20_000, "--loading-process-events-interval-bytes", 1024]
    redis.start("--appendonly", "no", *slowly, wait_for_data=False)
    run = project.start(queue(redis, "true"))
    wait_for_cause(run, "loading its data")
    redis.kill()
    redis.start()
    assert states(run.wait()) == [("a", "succeeded")]


def test_what_redis_forgets_of_its_last_moments_is_done_again(project, gates, redis):
    redis.push(*"abcdea")
    redis("CONFIG", "SET", "appendfsync", "always")
    run = project.start(queue(redis, f'hold; {NOTE}; [ "$DROVER_ITEM" != c ]', retries=0))
    gates.wait("1.1")
    size = redis.journal.stat().st_size
    gates.open("1.1", "2.1", "3.1")
    redis.wait_for({"work": [*"ea"], "held": ["d"], "work:dead": ["c"]})
    redis.kill()
    os.truncate(redis.journal, size)
    redis.start()
    redis.wait_for({"work": [*"ea"], "held": ["d"], "work:dead": ["c"]})
    gates.open("all")
    run.wait(code=1)
    assert gates.notes() == [*"abcdea"]
    assert redis.contents() == {"work:dead": ["c"]}


def test_resume_repairs_a_stop_whose_writes_redis_lost(project, gates, redis):
    redis.push(*"abcd")
    redis("CONFIG", "SET", "appendfsync", "always")
    run = project.start(queue(redis, HOLD, parallel=2))
    gates.wait("a", "b")
    size = redis.journal.stat().st_size
    gates.open("a")
    gates.wait("c")
    run.do("stop")
    redis.kill()
    os.truncate(redis.journal, size)
    redis.start()
    assert redis.contents() == {"work": [*"cd"], "held": [*"ab"]}
    gates.open("all")
    run.do("resume")
    assert sorted(gates.notes()) == [*"abcd"]
    assert redis.contents() == {}


def test_items_that_the_store_has_forgotten_are_adopted(project, gates, redis):
    redis.push(*"abc")
    run = project.start(queue(redis, HOLD))
    gates.wait("a")
    key = run.status()["holding"]
    run.kill("coordinator")
    redis("HSET", key, 2, redis("LPOP", "work"), "last", 2)
    gates.open("all")
    run.do("resume")
    assert gates.notes() == [*"abc"]
    assert redis.contents() == {}


def test_a_redis_that_comes_back_empty_draws_a_notice(project, gates, redis):
    redis.push(*"abc")
    gates.open("a")
    run = project.follow(queue(redis, HOLD))
    redis.wait_for({"work": ["c"], "held": ["b"]})
    redis.kill()
    redis.start("--appendonly", "no")
    redis.push("a")
    redis.wait_for({"work": ["a"], "held": ["b"]})
    run.do("stop")
    assert "Redis has lost what it knew of this run" in run.client.wait(code=130).err
    assert redis.contents() == {"work": [*"ba"]}


def test_a_user_with_the_documented_rights_works_in_its_database(project, gates, redis):
    assert RIGHTS in (Path(__file__).parents[2] / "docs/guides/redis.md").read_text()
    redis.set_password("another")
    redis("ACL", "SETUSER", "ana", "on", f">{PASSWORD}", "~work*", *RIGHTS.split())
    redis.database = 3
    redis.push(*"ab")
    items = {"redis": f"redis://ana@localhost:{redis.port}/3", "password": "SECRET"}
    script = 'env; [ "$DROVER_ITEM" = a ] || [ -e mended ]'
    env = {"SECRET": PASSWORD}
    run = project.finish(queue(redis, script, items, retries=0), env=env, code=1)
    project.write("mended", "")
    run.do("retry", env=env)
    assert redis.contents() == {}
    assert "DROVER_ITEM=a" in run.log()
    assert not [path for path, data in run.stored().items() if PASSWORD.encode() in data]


def test_a_password_that_is_not_exported_starts_nothing(project, redis):
    message = project.refuse(queue(redis, "true", {"password": "SECRET"}))
    assert "items.password: the variable that this names is not set" in message
    assert "SECRET" not in message


def lock(redis):
    redis.set_password("another")


MISTAKES = {
    "no server": (lambda redis: None, {"redis": "redis://127.0.0.1:{free}"}, "start it, or"),
    "no password": (lock, {}, "it wants a password"),
    "wrong password": (lock, {"password": "SECRET"}, "refuses the user or the password"),
    "needless password": (lambda redis: None, {"password": "SECRET"}, "remove items.password"),
    "no database": (lambda redis: None, {"redis": "redis://127.0.0.1:{port}/99"}, "no such data"),
    "no right": (lambda redis: redis("ACL", "SETUSER", "default", "-lpush"), {}, "right to LPUSH"),
    "no list": (lambda redis: redis("SET", "other", 1), {"key": "other"}, "other is not a list"),
    "no dead list": (lambda redis: redis("SET", "work:dead", 1), {}, "work:dead is not a list"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_at_the_start_is_an_error_with_a_remedy(project, redis, mistake):
    arrange, keys, remedy = MISTAKES[mistake]
    redis.push("a")
    arrange(redis)
    items = {key: value.format(free=free_port(), port=redis.port) for key, value in keys.items()}
    run = project.finish(queue(redis, "true", items), env={"SECRET": PASSWORD}, code=1)
    assert remedy in run.client.err
    assert "drover resume" in run.client.err
    assert PASSWORD not in run.client.err
    assert redis("LRANGE", "work", 0, -1) == ["a"]
    run.do("rm", "--yes")


def test_follow_has_workers_only_for_the_backlog(project, gates, redis):
    def worker_ids(count):
        status = run.until(lambda s: len(s["workers"]) == len(s["running"]) == count)
        return {worker["id"] for worker in status["workers"]}

    run = project.start(queue(redis, HOLD, {"follow": True}, parallel=3))
    idle = wait_for_cause(run, "the list work is empty")
    assert (idle["state"], idle["workers"], idle["total"]) == ("running", [], None)
    redis.push("a")
    first = worker_ids(1)
    redis.push(*"bcde")
    assert first < worker_ids(3)
    gates.open(*"bcde")
    redis.wait_for({"held": ["a"]})
    assert worker_ids(1) == first
    gates.open("a")
    worker_ids(0)
    assert run.outcomes() == [("succeeded", 1)] * 5
    assert wait_for_cause(run, "is empty")["state"] == "running"
    run.do("stop")
    assert (run.status()["state"], redis.contents()) == ("stopped", {})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("DROVER_TEST_SEEDS", 1))))
def test_each_item_has_one_result_though_anything_is_killed(project, redis, seed):
    rng = random.Random(seed)
    items = [f"item-{n // 2}" for n in range(2000)]
    redis.push(*items)
    script = 'echo "$DROVER_ITEM" >"$DROVER_OUTPUT_DIR/$DROVER_ATTEMPT"'
    run = project.follow(queue(redis, script, parallel=4, retries=20))
    until(lambda: b":drover:" in redis.journal.read_bytes(), "the run to reach Redis")

    victims = ["task", "worker", "coordinator", "redis"] * 8
    rng.shuffle(victims)
    for victim, left in zip(victims, range(1950, 0, -60), strict=False):
        until(lambda left=left: redis("LLEN", "work") <= left, "the run to go on")
        time.sleep(rng.random() / 50)
        if victim == "redis":
            redis.kill()
            redis.start()
        else:
            run.signal_at_random(victim, signal.SIGKILL, rng)
    run.client.wait(code=None)
    run.do("resume")  # A kill after the end may have cost Redis its last moment.

    results = run.results()
    assert Counter(task["item"] for task in results) == Counter(items)
    assert {task["state"] for task in results} == {"succeeded"}
    assert run.pull() == {f"{t['task']}/{t['attempts']}": f"{t['item']}\n" for t in results}
    assert redis.contents() == {}


@pytest.mark.parametrize(
    ("reply", "keys", "cause"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", {}, "is not Redis; check the port"),
        (b"+OK\r\n", {}, "is not Redis"),
        (b"*3\r\n:0\r\n:0\r\n:1\r\n", {}, "is not Redis"),
        (b"*4\r\n:0\r\n:0\r\n:1\r\n$-1\r\n", {}, "is not Redis"),
        (b"-ERR unknown command 'EVAL'\r\n", {}, "it says \"ERR unknown command 'EVAL'\""),
        (f"-ERR no AUTH {PASSWORD}\r\n".encode(), {"password": "SECRET"}, "refuses the login"),
    ],
    ids=["HTTP", "no array", "half an entry", "null item", "unknown error", "echoed password"],
)
def test_an_odd_reply_stops_the_run_with_its_cause(project, reply, keys, cause):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        items = {"redis": f"redis://127.0.0.1:{server.getsockname()[1]}", "key": "work", **keys}
        run = project.follow({"items": items, "command": "true"}, env={"SECRET": PASSWORD})
        with server.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(reply)
            message = run.client.wait(code=1).err
    assert cause in message
    assert PASSWORD not in message
    assert run.results() == []
    project.drover("rm", "--yes", "--force", run.name)


def test_added_items_run_next_and_stay_out_of_redis(project, gates, redis):
    redis.push("a", "b")
    run = project.start(queue(redis, HOLD))
    gates.wait("a")
    run.do("add", "x=1", "y")
    run.do("stop", "--now")
    assert redis.contents() == {"work": ["a", "b"]}
    gates.open("all")
    run.do("resume")
    assert gates.notes() == ["x=1", "y", "a", "b"]
    assert (run.status()["items"]["total"], redis.contents()) == (4, {})


@pytest.mark.slow
def test_limits_change_while_items_are_held(project, gates, redis):
    redis.push("a", "b", "c")
    run = project.start(queue(redis, HOLD, retries=0))
    gates.wait("a")
    run.do("resume", "--set", "timeout=1h")
    run.do("resume", "--set", "timeout=2h")
    assert redis.contents() == {"work": ["b", "c"], "held": ["a"]}
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 3
    assert redis.contents() == {}
