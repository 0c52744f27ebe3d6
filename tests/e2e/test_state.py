"""The state folder: where it is, what is in it, and a disk that fills up."""

import contextlib
import os
import socket
import sqlite3
import struct
from pathlib import Path

import pytest
from harness import sweep
from harness.disk import SmallDisk

pytestmark = pytest.mark.local_only


@pytest.fixture
def mounted(tmp_path):
    disk = SmallDisk(tmp_path.resolve() / "disk", mebibytes=6)
    yield disk
    disk.unmount()


@pytest.fixture
def disk(mounted, project):
    """A test names this first, so that the project is closed before the disk is unmounted."""
    project.home = mounted.folder / "home"
    return mounted


def assert_halts_and_resumes(run, disk, count):
    assert "disk is full" in run.client.wait(code=1).err
    run.project.wait_until_idle()
    status = run.status()
    assert status["state"] == "stopped"
    assert "disk is full" in status["reason"]
    disk.make_room()
    run.project.gates.open("all")
    run.do("resume")
    assert run.column("value") == [*range(1, count + 1)]


def scored(count, script, **keys):
    script += "\necho; echo loss=$DROVER_TASK"
    return sweep(count, script, metric={"name": "loss"}, retries=0, **keys)


@pytest.mark.parametrize(
    "script",
    [
        "head -c 3M /dev/zero",
        'head -c 8M /dev/zero >"$DROVER_CHECKPOINT_DIR/weights"',
        'cd "$DROVER_CHECKPOINT_DIR"; head -c 8M /dev/zero >draft || { rm draft; exit 1; }',
        'head -c 3M /dev/zero >"$DROVER_CHECKPOINT_DIR/weights"',
        'head -c 3M /dev/zero >"$DROVER_CHECKPOINT_DIR/weights"; hold',
        'head -c 2M /dev/zero >"$DROVER_OUTPUT_DIR/model"',
    ],
    ids=["logs", "save", "save that tidies up", "commit at exit", "background commit", "outputs"],
)
def test_a_run_that_fills_the_disk_halts_and_resumes_later(disk, project, script):
    assert_halts_and_resumes(project.follow(scored(4, script)), disk, 4)


def test_a_disk_that_something_else_fills_halts_the_run(disk, project, gates):
    run = project.follow(scored(50, "hold", parallel=2))
    gates.wait("1.1", "2.1")
    disk.fill()
    gates.open("all")
    assert_halts_and_resumes(run, disk, 50)


def test_a_run_can_be_looked_at_and_removed_while_the_disk_is_full(disk, project, gates):
    run = project.start(scored(2, "hold"))
    gates.open("1.1")
    gates.wait("2.1")
    run.do("stop")
    disk.fill()
    assert run.column("value") == [1, None]
    assert "full" in run.do("resume", code=1).err
    assert project.names() == ["trial"]
    run.do("rm", "--yes")


def test_a_run_that_cannot_start_on_a_full_disk_leaves_nothing(disk, project):
    disk.fill()
    message = project.finish({"command": "true"}, code=1).client.err
    assert "full" in message or "No space" in message
    assert project.names() == []


def test_state_of_a_newer_format_is_refused_untouched(project):
    run = project.finish(sweep(2, 'touch "$DROVER_OUTPUT_DIR/model"'))
    project.wait_until_idle()
    run.pretend_newer_format()
    before = run.stored()
    calls = [[name] for name in ("status", "results", "logs", "attach", "stop", "resume", "retry")]
    for call in [*calls, ["pull"], ["scale", 2], ["rm", "--yes"]]:
        assert "newer drover" in run.do(*call, code=2).err
    project.drover("ls")
    assert run.stored() == before
    run.damage_state()  # so that it can be removed


def test_damaged_state_is_reported_and_can_be_removed(project):
    run = project.finish({"command": "true"})
    project.wait_until_idle()
    run.damage_state()
    assert "state.db" in run.do("results", code=1).err
    run.do("rm", "--yes")
    assert project.names() == []


def cut_short(path):
    os.truncate(path, path.stat().st_size - 100)


def zero_all_but_the_first_page(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096].ljust(len(data), b"\0"))


DAMAGES = {
    "is empty": lambda path: os.truncate(path, 0),
    "is missing": Path.unlink,
    "is cut short": cut_short,
    "is cut short or overwritten": lambda path: os.truncate(path, 10),
    "is damaged": zero_all_but_the_first_page,
}
SAVE = 'echo model >"$DROVER_OUTPUT_DIR/m"; echo weights >"$DROVER_CHECKPOINT_DIR/w"'


@pytest.mark.parametrize("flaw", DAMAGES)
def test_lost_state_is_named_and_only_rm_deletes_the_files(project, flaw):
    run = project.finish({"script": SAVE})
    project.wait_until_idle()
    DAMAGES[flaw](run.folder / "state.db")
    before = run.stored()
    assert {b"model\n", b"weights\n"} <= {*before.values()}
    calls = [[name] for name in ("status", "results", "logs", "attach", "stop", "resume", "retry")]
    for call in [*calls, ["pull"], ["scale", 2]]:
        message = run.do(*call, code=1).err
        assert f"state.db {flaw}," in message
        assert f"still in {run.folder}," in message
    listing = project.drover("ls", "--json")
    assert [entry["state"] for entry in listing.json] == ["damaged"]
    assert f"state.db {flaw}," in listing.err
    refusal = project.finish({"script": SAVE}, code=2).client.err
    assert f"state.db {flaw}," in refusal or flaw == "is damaged"  # which takes SQLite to see
    assert not run.stored().get("state.db-wal")  # SQLite leaves an empty one if it lacks the schema
    unchecked = {"status.json": None, "state.db-wal": None}
    assert run.stored() | unchecked == before | unchecked
    run.do("rm", "--yes")
    assert project.names() == []


@pytest.mark.parametrize("coordinator_lives", [True, False])
def test_state_that_is_emptied_under_a_run_leaves_its_outputs(project, gates, coordinator_lives):
    launch = project.follow if coordinator_lives else project.start
    run = launch(sweep(2, f"{SAVE}; hold", parallel=1))
    gates.open("1.1")
    gates.wait("2.1")
    if not coordinator_lives:
        run.kill("coordinator")
    os.truncate(run.folder / "state.db", 0)
    client = run.client if coordinator_lives else project.spawn("resume", run.name)
    assert "state.db is empty" in client.wait(code=1).err
    assert (run.folder / "outputs/1-1/m").read_text() == "model\n"


@pytest.mark.parametrize("coordinator_lives", [True, False])
def test_a_run_whose_state_is_deleted_ends(project, gates, coordinator_lives):
    run = project.start(sweep(2, "hold"))
    gates.wait("1.1")
    if not coordinator_lives:
        run.kill("coordinator")
    run.delete_by_hand()
    project.wait_until_idle()
    assert project.names() == []


def test_a_deleted_run_does_no_harm_to_a_new_one_of_its_name(project, gates):
    old = project.start({"command": "hold old"})
    gates.wait("old")
    leftovers = project.processes()
    old.delete_by_hand()
    new = project.start({"script": 'touch "$DROVER_OUTPUT_DIR/model"; hold new'})
    for process in leftovers:
        process.wait()
    gates.open("new")
    assert new.wait().pull() == {"1/model": ""}


def test_a_path_that_is_too_long_for_the_state_is_refused_with_a_remedy(project):
    project.home = project.root.joinpath(*["x" * 200] * 3)
    assert "shorter DROVER_HOME" in project.refuse({"command": "true"})


def test_a_very_long_path_to_the_state_works(project, gates):
    project.home = project.root.joinpath(*["a long name, with spaces " * 4] * 3)
    run = project.start({"script": 'echo 1 >"$DROVER_OUTPUT_DIR/model"; hold'})
    gates.wait("1.1")
    run.kill("coordinator")
    gates.open("all")
    assert run.wait().pull() == {"1/model": "1\n"}


@pytest.mark.parametrize(
    ("env", "place"),
    [
        ({"DROVER_HOME": "state"}, "project/state"),
        ({"DROVER_HOME": None, "XDG_STATE_HOME": "{}/xdg"}, "xdg/drover"),
        ({"DROVER_HOME": None}, ".local/state/drover"),
    ],
)
def test_state_goes_where_the_variables_say(project, env, place):
    project.home = project.root / place
    env = {name: value and value.format(project.root) for name, value in env.items()}
    project.finish({"script": 'touch "$DROVER_OUTPUT_DIR/model"', "isolate": True}, env=env)
    assert project.run("trial").pull() == {"1/model": ""}


def test_a_stored_file_that_is_cut_short_is_reported_and_the_outputs_stay(project):
    run = project.finish({"script": SAVE})
    project.wait_until_idle()
    with contextlib.closing(sqlite3.connect(run.folder / "state.db")) as database, database:
        database.execute("UPDATE revision SET submission = substr(submission, 1, 10)")
    assert "the run's file is damaged" in run.do("results", code=1).err
    assert (run.folder / "outputs/1-1/m").read_text() == "model\n"
    run.do("rm", "--yes")
    assert project.names() == []


def sized(data):
    return struct.pack("<I", len(data)) + data


def call_frame(request, version=1):
    """A MESSAGE_CALL, as src/wire/message.c encodes it."""
    return sized(bytes([13, version]) + sized(request + b"\0") + sized(b""))


def test_a_bad_control_call_is_refused_and_the_run_goes_on(project, gates):
    refusals = {
        call_frame(b'{"call": "scale", "parallel": 0}'): b"parallel must be from 1 to",
        call_frame(b'{"call": "quit"}'): b"the run is going again",
        call_frame(b'{"call": "resume"}'): b"the call lacks its environment",
        call_frame(b'{"call": '): b"knows no such call",
        call_frame(b"{}", version=2): b"another version of drover",
        sized(b"\xff"): b"a malformed message",
        b"\xff" * 4: b"is too large",
        sized(b"\x04"): b"",  # A heartbeat is no call, so the connection is closed.
    }
    run = project.start({"command": "hold", "retries": 0})
    gates.wait("1.1")
    for frame, refusal in refusals.items():
        with socket.socket(socket.AF_UNIX) as client, contextlib.chdir(run.folder):
            client.settimeout(30)
            client.connect("control.sock")
            client.sendall(frame)
            reply = client.recv(65536)
        assert refusal in reply if refusal else reply == b""
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]
