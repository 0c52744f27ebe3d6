"""Checkpoints and outputs on a shared volume."""

import pytest
from harness import sweep
from harness.disk import SmallDisk
from harness.run import read_tree

pytestmark = pytest.mark.local_only

PUBLISH = 'echo "$DROVER_PARAM_N" >"$DROVER_OUTPUT_DIR/n"'


def stored_on(folder, **storage):
    return {"volumes": {"data": {"local": str(folder)}}, "storage": {"volume": "data", **storage}}


@pytest.fixture
def data(project):
    (project.folder / "data").mkdir()
    return project.folder / "data"


@pytest.fixture
def disk(tmp_path):
    """A test names this first, so that the project is closed before the disk is unmounted."""
    disk = SmallDisk(tmp_path.resolve() / "disk", mebibytes=1)
    yield disk
    disk.unmount()


def test_outputs_lie_on_the_volume_until_rm(project, data):
    project.write("data/team/runs/notes", "mine")
    run = project.finish(sweep(2, PUBLISH, isolate=True, **stored_on("./data", path="team/runs/")))
    place = run.status()["storage"]
    assert place["volume"] == "data"
    assert place["path"].startswith("team/runs/trial-")
    assert f"data:{place['path']}" in run.do("status").out
    assert read_tree(data / place["path"]) == {"outputs/1-1/n": b"1\n", "outputs/2-1/n": b"2\n"}
    assert not [path for path in run.stored() if path.endswith(("/n", "/notes"))]
    assert run.pull() == {"1/n": "1\n", "2/n": "2\n"}
    run.do("rm", "--yes")
    assert [path.name for path in (data / "team/runs").iterdir()] == ["notes"]


def test_a_task_resumes_from_the_volume_under_a_new_coordinator(project, gates, data):
    script = """
        cd "$DROVER_CHECKPOINT_DIR"
        if [ -e state ]; then cp state "$DROVER_OUTPUT_DIR"; else echo saved >state; hold go; fi
    """
    run = project.start({"script": script, **stored_on(data)})
    run.wait_for_commit("state", "saved")
    run_folder = data / run.status()["storage"]["path"]
    assert list(run_folder.glob("checkpoints/1-*/state"))
    run.do("stop", "--now")
    (run_folder / "incoming/1").mkdir()
    (run_folder / "incoming/1/torn").touch()
    run.do("resume")
    assert run.pull() == {"1/state": "saved\n"}
    assert not list(run_folder.glob("incoming/*"))


def test_a_chain_passes_its_checkpoint_on_through_the_volume(project, data):
    project.write("days", "a\nb\n")
    script = 'cd "$DROVER_CHECKPOINT_DIR"; echo "$DROVER_ITEM" >>seen; cp seen "$DROVER_OUTPUT_DIR"'
    queue = {"script": script, "items": {"lines": "days"}, "chain": True}
    assert project.finish(queue | stored_on(data)).pull() == {"1/seen": "a\n", "2/seen": "a\nb\n"}
    assert [path.read_text() for path in data.glob("runs/*/outputs/2-1/*")] == ["a\nb\n"]


@pytest.mark.parametrize("change", ["storage=null", "storage.path=x", "volumes.data.local=."])
def test_an_update_cannot_move_the_storage(project, data, change):
    run = project.finish({"command": "false", "retries": 0, **stored_on(data)}, code=1)
    assert "an update cannot move" in run.do("retry", "--set", change, code=2).err
    run.do("retry", "--set", "command=true")


def test_a_volume_that_cannot_be_used_starts_nothing(project, data):
    assert "there is no folder" in project.refuse({"command": "true", **stored_on("absent")})
    project.write("data/runs", "a file in the way")
    assert "write to runs on that volume" in project.refuse({"command": "true", **stored_on(data)})
    no_path = {
        "command": "true",
        "volumes": {"data": {"claim": "c"}},
        "storage": {"volume": "data"},
    }
    assert "set volumes.data.local" in project.refuse(no_path)


def test_a_full_volume_stops_the_run_until_there_is_room(disk, project):
    script = 'head -c 2000000 /dev/zero >"$DROVER_OUTPUT_DIR/big"'
    run = project.finish({"script": script, "retries": 0, **stored_on(disk.folder)}, code=1)
    assert run.status()["state"] == "stopped"
    assert "the volume data is full" in run.status()["reason"]
    assert read_tree(disk.folder) == {}
    disk.make_room()
    run.do("resume")
    assert len(run.pull()["1/big"]) == 2000000


def test_rm_says_what_it_left_on_a_volume_that_is_away(project, data):
    run = project.finish(sweep(1, PUBLISH, **stored_on(data)))
    path = run.status()["storage"]["path"]
    data.rename(project.folder / "away")
    assert f"{data / path} may be left" in run.do("rm", "--yes").err
    assert project.names() == []


def test_a_volume_that_is_no_longer_mounted_is_noticed(project, data):
    run = project.finish({"command": "false", "retries": 0, **stored_on("./data")}, code=1)
    data.rename(project.folder / "unmounted")
    data.mkdir()
    assert "mount the volume" in run.do("retry", code=2).err
    assert run.outcomes() == [("failed", 1)]
