"""Tasks of many items, and how a failed one is split."""

import csv
import json
import re

import pytest

# Takes every item of its batch, or fails at one that is bad.
WORK = """
    if grep -q bad "$DROVER_ITEMS_FILE"; then exit 1; fi
    while read -r item; do : >"$DROVER_OUTPUT_DIR/$item"; done <"$DROVER_ITEMS_FILE"
"""


def batches(items, size, script=WORK, **keys):
    return {"script": script, "items": {"list": items, "batch": size}, "retries": 0, **keys}


def with_bad(count, *places):
    return [f"bad{n}" if n in places else f"good{n}" for n in range(count)]


def items_of(run, state):
    return sorted(
        item for task in run.results() if task["state"] == state for item in task["items"]
    )


def assert_only_the_bad_failed(run, items):
    good = sorted(item for item in items if "good" in item)
    failed = [task["items"] for task in run.results() if task["state"] == "failed"]
    assert sorted(failed) == sorted([item] for item in items if "bad" in item)
    assert items_of(run, "succeeded") == good == sorted(run.pull("--merge"))
    assert run.status()["items"] == {"total": len(items), "done": len(good), "failed": len(failed)}


def test_a_batch_comes_as_words_and_as_a_file(project):
    script = 'printf "[%s]" "$@"; cat "$0" "$DROVER_ITEMS_FILE"; printenv DROVER_ITEM; true'
    spec = {"command": ["sh", "-c", script, "${items_file}", "${items}"]}
    spec["items"] = {"list": ["a b", "*", "c"], "batch": 2}
    run = project.finish(spec)
    assert [run.log(1), run.log(2)] == ["[a b][*]a b\n*\na b\n*\n", "[c]c\nc\n"]
    planned = project.drover("plan", "trial.yaml", "--json").json["tasks"]
    assert run.column("items") == [task["items"] for task in planned] == [["a b", "*"], ["c"]]
    assert "a b and 1 more" in run.do("results").out
    first, _ = csv.DictReader(run.do("results", "--csv").out.splitlines())
    assert json.loads(first["item"]) == ["a b", "*"]


@pytest.mark.parametrize("places", [(0,), (0, 1), (5, 6, 7, 8), (3, 20)])
def test_a_failed_batch_is_split_until_the_bad_item_stands_alone(project, places):
    items = with_bad(21, *places)
    run = project.finish(batches(items, 8, parallel=2), code=1)
    assert_only_the_bad_failed(run, items)
    first = next(task for task in run.results() if task["state"] == "cancelled")
    halves = re.search(r"split into tasks (\d+) and (\d+)", first["reason"]).groups()
    assert [item for n in halves for item in run.results()[int(n) - 1]["items"]] == first["items"]
    assert f"Items: {21 - len(places)} done, {len(places)} failed" in run.client.err


def test_retry_runs_only_the_bad_item(project, gates):
    run = project.finish(batches(with_bad(8, 2), 8), code=1)
    assert run.status()["reason"] == "1 of 8 items failed"
    run.do("retry", "--set", 'script=note $(cat "$DROVER_ITEMS_FILE")')
    assert gates.notes() == ["bad2"]
    assert run.status()["items"] == {"total": 8, "done": 8, "failed": 0}


def test_a_command_that_always_fails_halts_early_and_can_be_fixed(project):
    items = with_bad(2000)
    run = project.finish(batches(items, 100, "exit 1", parallel=2), code=1)
    assert len(run.results()) < 100
    run.do("retry", "--set", f"script={WORK}")
    assert items_of(run, "succeeded") == sorted(items)


@pytest.mark.parametrize("upset", ["kill", "stop"])
def test_a_split_outlasts_its_coordinator(project, gates, upset):
    items = with_bad(16, 5)
    script = 'test "$(wc -l <"$DROVER_ITEMS_FILE")" != 2 || hold pair' + WORK
    run = project.start(batches(items, 8, script, parallel=1))
    gates.wait("pair")
    if upset == "kill":
        run.kill("coordinator")
    else:
        run.do("stop")
    gates.open("all")
    run.do("resume", code=1)
    assert_only_the_bad_failed(run, items)


def test_halves_keep_their_batch_s_parameters(project):
    spec = batches(with_bad(4, 1), 4, f'test "$DROVER_PARAM_STRICT" = 1 || exit 0{WORK}')
    run = project.finish(spec | {"parameters": {"strict": {"values": [0, 1]}}}, code=1)
    failed = [
        (task["items"], task["params"]) for task in run.results() if task["state"] == "failed"
    ]
    assert failed == [(["bad1"], {"strict": 1})]
    assert run.status()["items"] == {"total": 8, "done": 7, "failed": 1}


def test_a_batch_that_saves_its_progress_is_retried_whole(project):
    script = 'cd "$DROVER_CHECKPOINT_DIR"; test -e saved || { touch saved; exit 1; }'
    assert project.finish(batches(with_bad(4), 4, script, retries=1)).outcomes() == [
        ("succeeded", 2)
    ]


def test_an_update_changes_the_size_of_the_batches_to_come(project, gates):
    items = with_bad(9)
    run = project.start(batches(items, 4, "hold" + WORK, parallel=1))
    gates.wait("1.1")
    run.do("stop")
    gates.open("all")
    run.do("resume", "--set", "items.batch=2")
    assert run.column("items") == [items[:4], items[4:6], items[6:8], items[8:]]


def test_an_item_with_a_line_break_fails_alone(project):
    run = project.finish(batches(["a", "b", "c\nd", "e"], 2), code=1)
    assert items_of(run, "failed") == ["c\nd"]
    assert sorted(run.pull("--merge")) == ["a", "b", "e"]
    assert "line break" in run.client.err


@pytest.mark.local_only
def test_a_batch_of_long_items_ends_early_and_still_shows(project):
    items = [f"{number:03}" + "x" * 60_000 for number in range(200)]
    project.write("long.txt", "\n".join(items))
    run = project.finish({"script": "true", "items": {"lines": "long.txt", "batch": 200}})
    assert run.outcomes() == [("succeeded", 1)] * 12
    assert [item for batch in run.column("items") for item in batch] == items


@pytest.mark.parametrize("mishap", ["echo loss=nan; exit", "kill -KILL $PPID; exit"])
def test_a_batch_is_split_however_its_bad_item_shows(project, mishap):
    items = with_bad(4, 2)
    script = "echo loss=1" + WORK.replace("exit 1", mishap)
    run = project.finish(batches(items, 4, script, metric={"name": "loss"}), code=1)
    assert_only_the_bad_failed(run, items)
