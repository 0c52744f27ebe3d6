"""Private folders that are made from a folder of the image, or of a volume."""

import os

import pytest
from harness import sweep, until
from harness.registry import use_lab_registry
from harness.run import read_tree

# It fails if it finds what another trial wrote.
TRAIN = "test ! -e best.pt; echo $DROVER_PARAM_N >best.pt"
MODELS = {"1/best.pt": "1\n", "2/best.pt": "2\n"}


@pytest.mark.parametrize("restricted", [False, True], ids=["root", "not root"])
def test_trials_in_the_root_of_an_image_keep_their_own_files(
    new_namespace, new_project, restricted
):
    project = new_project(new_namespace(restricted=restricted))
    script = f"{TRAIN}; test -e proc/self/status; test -x bin/sh; test -e ../etc/hosts"
    run = project.finish(sweep(2, script, workdir="/", retries=0))
    assert run.pull() == MODELS


def test_trials_get_the_code_of_a_built_image_and_what_prepare_left(new_namespace, new_project):
    project = new_project(new_namespace(restricted=True))
    use_lab_registry(project)
    project.write("train.sh", f"{TRAIN}; cat rows ../code/note >seen; echo edited >train.sh")
    project.write("note", "baked\n")
    keys = {"workdir": ".", "build": {}, "prepare": ["sh", "-c", "echo rows >rows"], "retries": 0}
    run = project.finish(sweep(2, "sh -e train.sh", outputs=["best.pt", "seen"], **keys))
    assert run.pull() == MODELS | {"1/seen": "rows\nbaked\n", "2/seen": "rows\nbaked\n"}


def test_a_volume_keeps_only_what_prepare_and_paths_that_lead_out_put_there(project, share, gates):
    (share / "code/many").mkdir(parents=True)
    for number in range(5001):
        (share / f"code/many/{number}").touch()
    (share / "code/big").touch()
    os.truncate(share / "code/big", 1 << 33)
    script = f"""
        test -L big; test -L many; test -e rows; note $PWD
        if [ ! -e last ]; then echo saved >last; test $DROVER_TASK != 1 || hold; fi
        cat last; rm last; {TRAIN}; echo $DROVER_PARAM_N >>../done
    """
    keys = {"workdir": "/mnt/data/code", "prepare": ["touch", "rows"], "retries": 0}
    run = project.start(sweep(2, script, **keys))
    gates.wait("1.1")
    run.do("stop")
    run.do("resume")
    assert run.pull() == MODELS
    first, resumed, other = gates.notes()
    assert first == resumed != other
    assert "is shared and not kept: many\n" in run.log(1)
    assert sorted(os.listdir(share)) == ["code", "done"]
    assert sorted(os.listdir(share / "code")) == ["big", "many", "rows"]
    assert (share / "done").read_text() == "1\n2\n"


def test_a_volume_inside_the_folder_stays_shared(project, share):
    script = f"{TRAIN}; echo $DROVER_PARAM_N >>data/done"
    assert project.finish(sweep(2, script, workdir="/mnt", retries=0)).pull() == MODELS
    assert read_tree(share) == {"done": b"1\n2\n"}


def test_a_folder_that_the_image_lacks_stops_the_run(project):
    run = project.start(sweep(1, "true", workdir="/absent"))
    until(lambda: "correct `workdir`" in (run.status()["reason"] or ""), "the run to stop")


@pytest.mark.slow
def test_ranks_on_one_volume_have_a_folder_each(project, share, gates):
    (share / "code").mkdir()
    script = "echo $NODE_RANK >rank; hold $NODE_RANK; note $(cat rank)"
    run = project.start(sweep(1, script, workdir="/mnt/data/code", nodes=2, retries=0))
    gates.wait("0", "1")
    gates.open("all")
    run.wait()
    assert sorted(gates.notes()) == ["0", "1"]
    assert os.listdir(share) == ["code"]


@pytest.mark.slow
def test_a_trial_whose_pod_was_killed_finds_its_files_and_leaves_none(project, share, gates):
    (share / "code").mkdir()
    script = "if [ ! -e last ]; then echo $DROVER_ATTEMPT >last; hold; fi"
    run = project.start(sweep(1, script, workdir="/mnt/data/code"))
    run.until(lambda status: any(task["checkpoint_age_seconds"] for task in status["running"]))
    run.kill("agent")
    run.wait()
    assert run.pull() == {"1/last": "1\n"}
    assert os.listdir(share) == ["code"]
