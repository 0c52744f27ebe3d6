"""Which states of a checkpoint folder count as a whole save."""

import os

import pytest

ENTER = 'cd "$DROVER_CHECKPOINT_DIR"\n'
SECOND_ATTEMPT = "if [ $DROVER_ATTEMPT = 2 ]; then note $(cat model optimizer); exit; fi\n"


def test_a_kill_while_saving_over_a_finished_save_commits_nothing(project, gates):
    script = "echo 1 >model; echo 1 >optimizer; echo >done; hold saved; echo 2 >model; hold torn"
    run = project.start(
        {"script": ENTER + SECOND_ATTEMPT + script, "checkpoint": {"complete": "done"}}
    )
    run.wait_for_commit("model", "1")
    gates.open("saved")
    gates.wait("torn")
    run.kill("task")
    run.wait()
    assert gates.notes() == ["1 1"]


def test_a_save_that_renewed_its_marker_is_committed_after_a_kill(project, gates):
    save = "for file in model optimizer done; do echo $1 >$file; done"
    script = f"save() {{ {save}; }}; save 1; hold saved; save 22; kill -9 $$"
    run = project.start(
        {"script": ENTER + SECOND_ATTEMPT + script, "checkpoint": {"complete": "done"}}
    )
    run.wait_for_commit("model", "1")
    gates.open("saved")
    run.wait()
    assert gates.notes() == ["22 22"]


@pytest.mark.image("python")
def test_a_log_that_keeps_growing_delays_no_commit(project):
    project.write(
        "train.py",
        "import os, time\n"
        "os.chdir(os.environ['DROVER_CHECKPOINT_DIR'])\n"
        "with open('weights', 'wb') as weights: weights.write(bytes(32 << 20))\n"
        "with open('model', 'w') as model: model.write('saved')\n"
        "log = open('train.log', 'w', buffering=1)\n"
        "for _ in range(100_000): print('step', file=log); time.sleep(0.002)\n",
    )
    run = project.start({"command": "python3 train.py"})
    run.wait_for_commit("model", "saved")
    assert run.pull("--checkpoints")["1/checkpoint/train.log"].startswith("step\n")


@pytest.mark.image("python")
def test_a_commit_that_fails_says_why(project, gates):
    # A path too long to open is unreadable even for root.
    name = "d" * 200
    depth = os.pathconf("/", "PC_PATH_MAX") // len(name) + 1
    nest = f"for _ in range({depth}): os.mkdir('{name}'); os.chdir('{name}')"
    run = project.start({"script": ENTER + f'python3 -c "import os\n{nest}"; hold'})
    gates.wait("1.1")
    run.do("stop")
    assert "could not commit the checkpoint" in run.column("reason")[0]


def test_a_link_within_the_output_survives_the_move(project):
    script = 'cd "$DROVER_OUTPUT_DIR"; echo 1 >epoch-1; mkdir a; ln -s "$PWD/epoch-1" a/best'
    run = project.finish({"script": script})
    assert run.pull() == {"1/epoch-1": "1\n", "1/a/best": "1\n"}
