"""Queues whose items come from a list, a glob or a file's lines."""

import csv
import io
import re

import pytest
from harness.run import read_tree

KEEP_ITEM = 'printf %s "$DROVER_ITEM" >"$DROVER_OUTPUT_DIR/item"'
COPY = 'cp "$DROVER_ITEM" "$DROVER_OUTPUT_DIR"'


def queue(items, script="true", **keys):
    return {
        "script": script,
        "items": {"list": items} if isinstance(items, list) else items,
        **keys,
    }


def plan(project, spec, *args):
    project.write("trial.yaml", spec)
    return project.drover("plan", "trial.yaml", *args)


def test_an_item_arrives_as_one_word_and_is_never_syntax(project):
    items = ["a b", "$(touch x)", "${task}", "it's; *", "-n", "two\nlines", "数据", "a b"]
    script = 'printf "%s|%s|%s|%s" $# "$1" "$MINE" "$DROVER_ITEM" >"$DROVER_OUTPUT_DIR/seen"'
    command = ["sh", "-c", script, "-", "${item}"]
    run = project.finish({"command": command, "env": {"MINE": "${item}"}, "items": {"list": items}})
    assert run.column("item") == items
    assert run.column("items") == [None] * len(items)
    assert run.pull() == {f"{n}/seen": f"1|{it}|{it}|{it}" for n, it in enumerate(items, 1)}


@pytest.mark.both
def test_a_glob_is_listed_in_byte_order_and_its_outputs_merge(project):
    names = ["B.csv", "a b.csv", "deep/er/c.csv", "é.csv"]
    for name in [*reversed(names), ".hidden.csv", "notes.txt"]:
        project.write(f"data/{name}", name)
    run = project.finish(queue({"glob": "data/**/*.csv"}, COPY, parallel=2))
    assert run.column("item") == [f"data/{name}" for name in names]
    assert run.pull("--merge") == {name.split("/")[-1]: name for name in names}
    assert run.status()["items"] == {"total": 4, "done": 4, "failed": 0}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_lines_are_read_as_windows_saves_them(project, encoding):
    project.write("list.txt", "a b.csv \r\n\r\n  данные 🙂\r\nlast".encode(encoding))
    run = project.finish(queue({"lines": "list.txt"}))
    assert run.column("item") == ["a b.csv", "данные 🙂", "last"]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ({"glob": "data/*.cvs"}, r"trial.yaml:4:\d+: items.glob: nothing matches data/\*.cvs"),
        ({"lines": "lost.txt"}, r"trial.yaml:4:\d+: items.lines: cannot read lost.txt: No such"),
        ({"lines": "latin.txt"}, r"items.lines: latin.txt:2: not UTF-8"),
        ({"glob": "${envvar:UNSET}/*"}, "export UNSET"),
    ],
)
def test_a_listing_that_must_fail_starts_nothing(project, items, message):
    project.write("latin.txt", "tea\ncafé\n".encode("latin-1"))
    assert re.search(message, project.refuse(queue(items)))


@pytest.mark.local_only
@pytest.mark.parametrize("items", [{"glob": "./data/*"}, {"lines": "data/a"}])
def test_items_that_would_not_be_sent_to_a_cluster_are_refused(project, items):
    project.write("data/a", "a")
    project.write(".gitignore", "data/\n")
    message = project.refuse(queue(items, image="busybox"), "--on", "kube")
    assert re.search(r"trial.yaml:4:.*would not be sent.*\.gitignore", message)


@pytest.mark.local_only
def test_a_volume_s_path_is_no_pattern(project):
    project.write("set [1]/a", "first")
    spec = queue({"glob": "${volume.data}/*"}, COPY, volumes={"data": {"local": "set [1]"}})
    assert project.finish(spec).pull() == {"1/a": "first"}


def test_items_that_prepare_makes_outlast_a_stop(project, gates):
    prepare = ["sh", "-c", 'cd "$DROVER_OUTPUT_DIR"; echo 1 >a; echo 2 >b']
    spec = queue({"glob": "${prepared_dir}/*"}, "hold; " + COPY, prepare=prepare, parallel=1)
    assert "listed after prepare" in plan(project, spec).out
    run = project.start(spec)
    gates.wait("1.1")
    run.do("stop")
    gates.open("all")
    run.do("resume")
    assert run.pull("--merge") == {"a": "1\n", "b": "2\n"}


def test_a_listing_that_fails_after_prepare_can_be_fixed(project):
    spec = queue({"lines": "${prepared_dir}/lost"})
    spec["prepare"] = ["sh", "-c", 'seq 2 >"$DROVER_OUTPUT_DIR/list"']
    run = project.finish(spec, code=1)
    assert "lost: No such file" in run.client.err
    run.do("retry", "--set", "items.lines=${prepared_dir}/list")
    assert run.column("item") == ["1", "2"]


def test_every_item_runs_at_every_point_as_planned(project):
    spec = {"command": "echo ${item} ${lr}", "items": {"list": ["a", "b"]}}
    spec["parameters"] = {"lr": {"values": [1, 2]}}
    planned = plan(project, spec, "--json").json
    run = project.finish(spec)
    pairs = [(item, {"lr": lr}) for item in "ab" for lr in (1, 2)]
    assert (planned["kind"], planned["item_count"], planned["total"]) == ("queue", 2, 4)
    for tasks in (planned["tasks"], run.results()):
        assert [(task["item"], task["params"]) for task in tasks] == pairs
    assert run.log(3) == "b 1\n"
    assert "A queue of 2 items in 4 tasks" in plan(project, spec).out


def test_plan_says_when_it_cannot_list(project):
    spec = {"command": "echo ${item}", "items": {"redis": "redis://127.0.0.1:1", "key": "jobs"}}
    assert "from Redis" in plan(project, spec).out
    planned = plan(project, spec, "--json").json
    assert (planned["total"], planned["item_count"], planned["tasks"][0]["item"]) == (None,) * 3


def test_a_list_is_read_once_and_an_update_changes_only_the_command(project, gates):
    project.write("list.txt", "a\nb\nc\n")
    spec = queue({"lines": "list.txt"}, 'hold; note old "$DROVER_ITEM"', parallel=1)
    run = project.start(spec)
    gates.open("1.1")
    gates.wait("2.1")
    run.do("stop")
    project.write("list.txt", "x\ny\n")
    assert "new run" in run.do("resume", "--set", "items.lines=other.txt", code=2).err
    project.write("trial.yaml", spec | {"script": 'note new "$DROVER_ITEM"'})
    run.do("resume", "--update")
    assert gates.notes() == ["old a", "new b", "new c"]


def test_a_new_coordinator_goes_on_from_the_same_item(project, gates):
    items = [str(n) for n in range(40)]
    project.write("list.txt", "\n".join(items))
    script = f'test "$DROVER_ITEM" != 20 || hold half; {KEEP_ITEM}'
    run = project.follow(queue({"lines": "list.txt"}, script, parallel=2))
    gates.wait("half")
    run.kill("coordinator")
    gates.open("all")
    run.client.wait()
    assert run.column("item") == items
    assert sorted(run.pull().values()) == sorted(items)


def test_every_command_that_shows_a_task_names_its_item(project):
    script = 'test "$DROVER_ITEM" != bad.csv; echo loss=0.$DROVER_TASK'
    spec = queue(["a.csv", "bad.csv", "=c,d"], script, retries=0, metric={"name": "loss"})
    run = project.finish(spec, code=1)
    for text in ("a queue of 3 items", "loss=0.1  (a.csv)", "Items: 2 done, 1 failed"):
        assert text in run.client.err
    assert "task 2 (bad.csv) failed" in run.client.err
    assert "Best: task 1  loss=0.1  a.csv" in run.client.out
    assert "task 2 (bad.csv): exit status 1" in run.do("status").out
    assert re.search(r"2 +failed +bad.csv", run.do("results").out)
    assert re.search(r"queue +failed +3/3 +1 ", project.drover("ls").out)
    rows = csv.DictReader(io.StringIO(run.do("results", "--csv").out))
    assert [row["item"] for row in rows] == ["a.csv", "bad.csv", "'=c,d"]


def test_the_live_view_counts_items_and_keeps_them_harmless(project, gates):
    terminal = project.watch(queue(["a.csv", "b\x1b[2J.csv"], "hold", parallel=1)).client
    terminal.expect("0/2 items", "a.csv")
    gates.open("1.1")
    terminal.expect("1/2 items", r"b\x1b[2J.csv")
    assert b"\x1b[2J" not in terminal.raw


def test_a_task_that_only_lists_is_not_called_prepare(project):
    run = project.finish(queue({"glob": "*.yaml"}))
    assert "listing succeeded" in run.client.err
    assert "prepare" not in run.client.err


def test_many_outputs_merge_into_shared_folders(project):
    script = 'cd "$DROVER_OUTPUT_DIR"; mkdir -p a/b; echo "$DROVER_ITEM" >"a/b/$DROVER_ITEM"'
    run = project.finish(queue([*range(150)], script, parallel=4))
    assert run.pull("--merge") == {f"a/b/{n}": f"{n}\n" for n in range(150)}


@pytest.mark.parametrize("second", ["touch x/y", "mkdir x/y", "ln -s .. x/y"])
def test_a_merge_with_a_collision_changes_nothing(project, second):
    steps = ["touch a x/y", "touch b", second]
    run = project.finish(queue(steps, 'cd "$DROVER_OUTPUT_DIR"; mkdir x; $DROVER_ITEM'))
    project.write("merged/a", "mine")
    assert "tasks 1 and 3 both have x/y" in run.do("pull", "merged", "--merge", code=2).err
    assert read_tree(project.folder / "merged") == {"a": b"mine"}
    assert not (project.folder / "merged/x").exists()


@pytest.mark.local_only
def test_an_item_that_a_shell_would_read_as_code_draws_a_warning(project):
    for command, count in [('sh -c "echo ${item}"', 1), ("tool -c ${item}", 0)]:
        project.write("q.yaml", {"command": command, "items": {"list": ["a"]}})
        warnings = project.drover("plan", "q.yaml", "--json").json["warnings"]
        assert sum("run as code" in warning for warning in warnings) == count


@pytest.mark.parametrize(
    ("kept", "cause"),
    [(None, "No such file"), (13, "list is damaged"), (16, "list is damaged")],
    ids=["missing", "cut between items", "cut within the last item"],
)
@pytest.mark.local_only
def test_a_damaged_list_of_items_stops_the_run_until_it_is_restored(project, gates, kept, cause):
    items = ["first", "second", "third"]
    project.write("items.txt", "\n".join(items))
    run = project.start(queue({"lines": "items.txt"}, 'hold; note "$DROVER_ITEM"', parallel=1))
    gates.wait("1.1")
    run.do("stop")
    project.wait_until_idle()
    (stored,) = run.folder.rglob("list")
    whole = stored.read_bytes()
    stored.unlink()
    if kept:
        stored.write_bytes(whole[:kept])
    gates.open("all")
    assert cause in run.do("resume", code=1).err
    stored.write_bytes(whole)
    run.do("resume")
    assert gates.notes() == items


@pytest.mark.local_only
def test_a_list_of_items_that_is_emptied_under_a_run_stops_it(project, gates):
    """The list is longer than what the coordinator has read ahead."""
    project.write("items.txt", "\n".join(f"{n:04000}" for n in range(100)))
    run = project.follow(queue({"lines": "items.txt"}, "hold", parallel=1))
    gates.wait("1.1")
    (stored,) = run.folder.rglob("list")
    stored.write_bytes(b"")
    gates.open("all")
    assert "the list of items is cut short" in run.client.wait(code=1).err
    assert {len(item) for item in run.column("item")} == {4000}
