"""A run that an earlier release left going can be read, resumed, pulled and removed."""

import pytest
from harness import BINARY, REPOSITORY, sweep

pytestmark = [pytest.mark.slow, pytest.mark.both]

TRAIN = """
test -f "$DROVER_CHECKPOINT_DIR/state" || echo epoch=1 loss=0.9
echo saved >"$DROVER_CHECKPOINT_DIR/state"
test "$DROVER_TASK" = 1 || hold
echo epoch=2 loss=0.$DROVER_TASK
echo "weights $DROVER_TASK" >"$DROVER_OUTPUT_DIR/model"
"""


@pytest.fixture
def run(project, gates):
    """Task 1 has finished, and task 2 is running with a committed checkpoint."""
    project.binary = REPOSITORY / "build/releases/0.1.0/build/drover"
    if not project.binary.exists():
        pytest.fail("run scripts/build-release 0.1.0")
    keys = {"parallel": 1, "metric": {"name": "loss"}}
    started = project.start(sweep(3, TRAIN, **keys))
    gates.wait("2.1")
    started.wait_for_commit("state", "saved", task=2)
    project.binary = BINARY
    return started


def assert_complete(run, attempts):
    assert run.outcomes() == [("succeeded", count) for count in attempts]
    assert run.column("value") == [0.1, 0.2, 0.3]
    assert run.pull() == {f"{n}/model": f"weights {n}\n" for n in (1, 2, 3)}
    assert list(run.pull("--best").values()) == ["weights 1\n"]


def test_it_is_read_while_it_runs_and_followed_to_its_end(project, gates, run):
    status = run.status()
    assert (status["state"], [task["task"] for task in status["running"]]) == ("running", [2])
    assert "loss" in run.do("status").out
    assert project.names() == [run.name]
    assert (status["owner"], status["gpus"]) == (None, 0)
    assert run.column("value")[0] == 0.1
    assert run.log(2) == "epoch=1 loss=0.9\n"
    assert run.pull() == {"1/model": "weights 1\n"}

    gates.open("all")
    assert_complete(run.wait(), [1, 1, 1])


def test_it_is_stopped_and_resumed_from_its_checkpoint(gates, run):
    run.do("stop")
    assert run.status()["state"] == "stopped"
    gates.open("all")
    run.do("resume")
    assert_complete(run, [1, 2, 1])
    assert run.log(2).count("epoch=1") == 1


def test_single_tasks_are_steered_only_by_a_new_coordinator(backend, gates, run):
    assert "cannot cancel single tasks" in run.do("cancel", 2, code=2).err
    if backend == "local":
        run.do("stop")
        run.do("cancel", 2)
        gates.open("all")
        run.do("resume")
        assert run.column("state") == ["succeeded", "cancelled", "succeeded"]
        run.do("retry", 2)
        assert_complete(run, [1, 2, 1])


def test_its_workers_go_on_after_its_coordinator_is_killed(gates, run):
    run.kill("coordinator")
    gates.open("all")
    run.wait()
    assert run.column("value") == [0.1, 0.2, 0.3]
    assert run.pull() == {f"{n}/model": f"weights {n}\n" for n in (1, 2, 3)}


def test_exec_says_that_its_version_lacks_that(run):
    assert "earlier drover" in run.do("exec", 2, "--", "true", code=125).err
    assert run.outcomes()[1] == ("running", 1)


def test_finish_is_added_only_under_a_new_coordinator(backend, gates, run):
    finish = ("--set", "finish=cat ${best.output_dir}/model")
    assert "which has no `finish`" in run.do("resume", *finish, code=2).err
    if backend == "local":
        run.do("stop")
        gates.open("all")
        assert run.do("resume", *finish).out.startswith("weights 1\n")


def test_it_is_removed_while_it_runs(project, run):
    run.do("rm", "--yes")
    project.wait_until_idle()
    assert project.names() == []
