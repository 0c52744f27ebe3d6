"""prepare, isolate, and the outputs that tasks publish."""

import os

import pytest
from harness import sweep

PREPARE = ["sh", "-c", 'note prepared; echo clean >"$DROVER_OUTPUT_DIR/data"']


@pytest.mark.both
def test_prepare_runs_once_and_every_task_gets_its_output(project, gates):
    spec = sweep(4, 'note "$(cat "$DROVER_PREPARED_DIR/data")"', prepare=PREPARE, parallel=2)
    run = project.finish(spec)
    assert gates.notes() == ["prepared"] + ["clean"] * 4
    assert run.column("task") == [1, 2, 3, 4]
    assert run.pull("--task", 0) == {"0/data": "clean\n"}


def test_prepare_may_put_out_nothing(project):
    run = project.finish({"prepare": "echo ready", "command": "ls -A ${prepared_dir}"})
    assert run.client.out == "ready\n"
    assert run.log(0) == "ready\n"


def test_prepare_is_not_repeated_on_resume(project, gates):
    run = project.start(
        sweep(1, 'hold; note "$(cat "$DROVER_PREPARED_DIR/data")"', prepare=PREPARE)
    )
    gates.wait("1.1")
    run.do("stop")
    gates.open("all")
    run.do("resume")
    assert gates.notes() == ["prepared", "clean"]


def test_an_edited_prepare_runs_again(project):
    spec = sweep(1, 'ls "$DROVER_PREPARED_DIR"', prepare="touch ${output_dir}/old")
    run = project.finish(spec)
    project.write("trial.yaml", sweep(2, spec["script"], prepare="touch ${output_dir}/new"))
    run.do("resume", "--update")
    assert [run.log(1), run.log(2)] == ["old\n", "new\n"]


def test_tasks_wait_for_prepare_and_say_so(project, gates):
    run = project.start(sweep(2, "note ran", prepare="hold", parallel=2))
    gates.wait("0.1")
    assert "prepare" in run.status()["waiting"]
    assert gates.notes() == []


@pytest.mark.local_only
def test_a_failed_prepare_starts_no_task_and_can_be_retried(project, gates):
    run = project.finish(sweep(2, "note ran", prepare="cat input.csv", retries=0), code=1)
    assert "prepare failed" in run.client.err
    assert "input.csv" in run.client.err
    assert gates.notes() == []
    project.write("input.csv", "")
    run.do("retry", "--update")
    assert gates.notes() == ["ran", "ran"]


@pytest.mark.both
def test_only_the_successful_attempt_publishes(project):
    script = """
        cd "$DROVER_OUTPUT_DIR"
        mkdir deep; echo "$DROVER_TASK" >"deep/attempt-$DROVER_ATTEMPT"
        test "$DROVER_TASK.$DROVER_ATTEMPT" = 1.2
    """
    run = project.finish(sweep(2, script, retries=1), code=1)
    assert run.pull() == {"1/deep/attempt-2": "1\n"}


@pytest.mark.both
def test_outputs_keep_their_modes_links_and_odd_names(project):
    script = """
        cd "$DROVER_OUTPUT_DIR"
        echo x >'a b\n*'; chmod +x a*; ln -s nowhere link; mkdir empty; mkfifo pipe
    """
    project.finish({"script": script}).do("pull", "got")
    folder = project.folder / "got/1"
    assert os.access(folder / "a b\n*", os.X_OK)
    assert os.readlink(folder / "link") == "nowhere"
    assert (folder / "empty").is_dir()


def test_isolated_tasks_touch_neither_each_other_nor_the_code(project, gates):
    code = project.write("code.txt", "original\n")
    script = 'echo "$DROVER_TASK" >>code.txt; touch litter; hold; cat code.txt'
    run = project.start(sweep(2, script, isolate=True, parallel=2))
    gates.wait("1.1", "2.1")
    gates.open("all")
    run.wait()
    assert [run.log(1), run.log(2)] == ["original\n1\n", "original\n2\n"]
    assert code.read_text() == "original\n"
    assert not (project.folder / "litter").exists()


@pytest.mark.both
def test_isolated_tasks_keep_the_code_of_the_start_until_an_update(project, gates):
    project.write("code.txt", "old")
    run = project.start(sweep(3, "hold; cat code.txt", isolate=True))
    project.write("code.txt", "new")
    gates.open("1.1", "2.1")
    gates.wait("3.1")
    run.do("stop")
    gates.open("all")
    run.do("resume", "--update")
    assert [run.log(task) for task in (1, 2, 3)] == ["old", "old", "new"]


def test_a_service_s_code_that_is_too_large_to_copy_is_refused(project):
    os.truncate(project.write("weights.bin", ""), 2**30)
    message = project.refuse({"command": "true", "serve": {"port": 8080}})
    assert "weights.bin" in message
    assert ".droverignore" in message


@pytest.mark.both
def test_outputs_are_gathered_from_the_private_copy(project):
    project.write(".gitignore", "logs/\n")
    project.write("logs/stale", "from an earlier day")
    script = 'mkdir -p logs/v0; echo "$DROVER_TASK" >logs/v0/score; touch model.pt other'
    run = project.finish(sweep(2, script, outputs=["logs/**", "*.pt"]))
    assert run.pull() == {
        "1/logs/v0/score": "1\n",
        "1/model.pt": "",
        "2/logs/v0/score": "2\n",
        "2/model.pt": "",
    }
    assert os.listdir(project.folder / "logs") == ["stale"]
