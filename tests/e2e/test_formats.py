"""What a release stored opens whole in every later one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

pytestmark = pytest.mark.local_only

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def restore(project, name):
    run = project.run(name)
    shutil.copytree(FIXTURES / "format-1" / name, run.folder)
    with closing(sqlite3.connect(run.folder / "state.db")) as database:
        database.executescript((run.folder / "state.sql").read_text())
    assert project.names() == [name]
    assert run.status()["state"] == "stopped"
    return run


def test_a_run_of_format_1_opens_and_resumes(project):
    run = restore(project, "stored")
    assert run.outcomes() == [("succeeded", 1), ("failed", 1), ("pending", 1)]
    assert run.column("reason")[1] == "exit status 3: out of luck"
    assert run.results()[0]["metrics"] == {"epoch": 1, "loss": 0.1}
    assert run.log(1) == "epoch=1 loss=0.1\n"
    assert run.log(2) == "epoch=1 loss=0.2\nout of luck\n"
    assert run.pull("--checkpoints") == {"1/model": "weights\n", "3/checkpoint/state": "saved\n"}

    run.do("resume", code=1)
    assert run.outcomes()[2:] == [("succeeded", 2), ("succeeded", 1)]
    assert run.column("value") == [0.1, None, 0.3, 0.4]


def test_the_curves_code_and_prepared_folder_of_format_1_serve_later_trials(project):
    run = restore(project, "curves")
    assert (run.status()["revision"], run.status()["total"]) == (2, 3)

    run.do("resume")
    _, resumed, late = run.results()
    # Its best report was made before the stop, and so were those of the late one's rivals.
    assert (resumed["state"], resumed["value"], resumed["metrics"]["loss"]) == (
        "succeeded",
        0.1,
        0.4,
    )
    assert late["reason"] == "at epoch 1, its loss of 0.9 was not among the best 2 of 3"
    assert run.log(3).startswith("prepared\n")
    assert run.pull() == {"1/model": "weights\n"}


def test_a_chain_of_format_1_goes_on_from_its_item_and_checkpoint(project):
    run = restore(project, "chain")
    assert run.status()["items"] == {"total": 3, "done": 1, "failed": 0}
    run.do("resume")
    assert run.column("item") == ["a", "b", "c"]
    assert run.pull("--checkpoints") == {"3/checkpoint/seen": "a\nb\nc\n"}
