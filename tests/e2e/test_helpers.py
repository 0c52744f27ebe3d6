"""`import drover` in a task, with nothing installed."""

import ast
import json
import sys

import pytest
from harness import REPOSITORY

TRAIN = """
import contextlib, io, os, sys, drover

class Tensor:
    def item(self):
        return 0.25

saved = drover.checkpoint_dir() / "epoch"
if os.environ.get("DROVER_ATTEMPT") == "1":
    saved.write_text("7")
    raise SystemExit(1)
params = drover.params(lr=1, unswept=2)
(drover.output_dir() / "seen").write_text(repr(params))
with contextlib.redirect_stdout(io.StringIO() if saved.exists() else sys.stdout):
    drover.report({"val/é": Tensor()}, epoch=int(saved.read_text()) if saved.exists() else 0)
"""


@pytest.mark.both
@pytest.mark.image("python")
def test_the_helpers_need_nothing_installed(project):
    project.write("train.py", TRAIN)
    project.write("drover/data", "a folder of this name is no package")
    spec = {"parameters": {"lr": {"value": 0.5}}, "metric": {"name": "val/é"}}
    run = project.finish(spec | {"command": "python3 train.py"})
    assert run.column("metrics") == [{"val/é": 0.25, "epoch": 7}]
    assert run.pull() == {"1/seen": "{'lr': 0.5, 'unswept': 2}"}


@pytest.mark.image("python")
def test_a_report_counts_before_printed_lines_and_shares_their_step(project):
    script = """
import drover
for epoch, loss in [(10, 3), (20, 2), (30, 4)]:
    print(f"epoch {epoch} validation loss=0.5")
    drover.report(loss=loss)
"""
    project.write("train.py", script)
    run = project.finish(
        {"command": "python3 train.py", "metric": {"name": "loss", "step": "epoch"}}
    )
    assert (run.column("value"), run.column("best_step")) == ([2], [20])


@pytest.mark.local_only
def test_the_helpers_work_by_hand(project):
    project.write("train.py", TRAIN + "drover.report(loss=float('nan')); drover.report(x=[1])")
    client = project.shell(f"PYTHONPATH={REPOSITORY}/python {sys.executable} train.py || true")
    assert client.out == '{"val/é": 0.25, "epoch": 0}\n{"loss": NaN}\n'
    assert "x must be one number, not list" in client.err
    assert (project.folder / "output/seen").read_text() == "{'lr': 1, 'unswept': 2}"
    assert (project.folder / "checkpoint").is_dir()


@pytest.mark.local_only
@pytest.mark.parametrize("place", ["path", "site", "finder"])
def test_another_drover_and_the_users_own_path_come_first(project, place):
    """An editable install may be known only to a finder."""
    project.write("own/mine.py", "")
    project.write("other/drover/__init__.py", "from .part import word")
    project.write("other/drover/part.py", "word = 'installed'")
    reach = {
        "path": "",
        "site": "sys.path.append('other')",
        "finder": "class Editable:\n"
        "  find_spec = lambda name, *_: PathFinder.find_spec(name, ['other'])\n"
        "sys.meta_path.append(Editable)",
    }
    start = "import sys; from importlib.machinery import PathFinder"
    project.write("look.py", f"{start}\n{reach[place]}\nimport drover, mine; print(drover.word)")
    path = "own:other" if place == "path" else "own"
    spec = {"command": [sys.executable, "look.py"], "env": {"PYTHONPATH": path}}
    assert project.finish(spec).log() == "installed\n"


@pytest.mark.local_only
def test_a_task_can_name_all_that_the_package_has(project):
    look = "import json, drover; print(json.dumps([n for n in dir(drover) if n[0] != '_']))"
    offered = json.loads(project.finish({"command": [sys.executable, "-c", look]}).log())
    package = project.shell(f'PYTHONPATH={REPOSITORY}/python {sys.executable} -c "{look}"').json
    assert {*package} <= {*offered}


def test_what_tasks_import_is_written_for_python_3_7():
    for path in [*REPOSITORY.glob("src/modules/*.py"), REPOSITORY / "python/drover/_task.py"]:
        assert ast.parse(path.read_text(), path, feature_version=(3, 7)).body
