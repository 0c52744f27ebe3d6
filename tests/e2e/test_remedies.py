"""A run that has gone wrong says so, and what it tells the user to do works."""

import pytest
from harness import sweep


@pytest.mark.parametrize("method", ["grid", "random"])
def test_an_update_cancels_failed_tasks_whose_values_are_gone(project, method):
    spec = {
        "command": "test ${size} -lt 100",
        "method": method,
        "run_cap": 2,
        "retries": 0,
        "parameters": {"size": {"value": 512}, "n": {"values": [1, 2]}},
    }
    run = project.finish(spec, code=1)
    run.do("retry", "--set", "parameters.size=32")
    assert run.outcomes() == [("cancelled", 1)] * 2 + [("succeeded", 1)] * 2


def test_reports_of_another_metric_do_not_carry_over_an_update(project, gates):
    script = 'echo loss=2.3 acc=0.$DROVER_ATTEMPT; echo >"$DROVER_CHECKPOINT_DIR/state"; hold'
    run = project.start({"script": script, "metric": {"name": "loss"}})
    gates.wait("1.1")
    run.do("stop")
    gates.open("all")
    run.do("resume", "--set", "metric={name: acc, goal: maximize}")
    assert run.column("value") == [0.2]


def test_parallel_given_on_resume_outranks_an_earlier_scale(project, gates):
    run = project.start(sweep(3, "hold"), "--parallel", 3)
    run.do("scale", 1)
    run.do("stop")
    assert run.do("resume", "--parallel", 3, "--detach", "--json").json["parallel"] == 3


def test_a_run_in_which_every_task_diverged_has_failed(project):
    run = project.finish(sweep(2, "echo loss=nan", metric={"name": "loss"}), code=1)
    assert run.outcomes() == [("diverged", 1)] * 2
    assert "every task diverged" in run.status()["reason"]


@pytest.mark.local_only
def test_a_folder_that_was_moved_stops_the_run_and_charges_nothing(project, gates):
    project.write("code/sweep.yaml", sweep(4, "hold", retries=0, isolate=False))
    project.drover("run", "code/sweep.yaml", "--name", "moved", "--detach")
    run = project.run("moved")
    gates.wait("1.1")
    (project.folder / "code").rename(project.folder / "elsewhere")
    gates.open("all")
    assert "put it back" in run.wait(code=1).status()["reason"]
    assert "put it back" in run.do("resume", code=2).err
    (project.folder / "elsewhere").rename(project.folder / "code")
    run.do("resume")
    assert run.column("state") == ["succeeded"] * 4


@pytest.mark.local_only
def test_a_task_that_finds_no_room_stops_the_run_once_and_is_then_charged(project):
    run = project.finish({"script": "cp /etc/passwd /dev/full", "retries": 0}, code=1)
    assert run.status()["state"] == "stopped"
    assert "the disk is full" in run.status()["reason"]
    run.do("resume", code=1)
    assert run.outcomes() == [("failed", 2)]


def test_a_script_in_place_of_a_file_is_told_how_to_run(project):
    project.write("train.py", "print(1)")
    assert "drover run -- python3 train.py" in project.drover("run", "train.py", code=2).err
