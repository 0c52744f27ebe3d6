"""A platform that exists only in tests/platform/sandbox.c works with every command."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness.project import REPOSITORY, sweep

DEFAULT = REPOSITORY / "build/sanitized/tests/platform/drover-sandbox"
PROGRAM = Path(os.environ.get("DROVER_SANDBOX", DEFAULT)).absolute()
ON = ("--on", "sandbox")

pytestmark = pytest.mark.local_only


@pytest.fixture(autouse=True)
def sandbox_build(monkeypatch):
    assert PROGRAM.exists(), "run `make sanitized`, or set DROVER_SANDBOX"
    monkeypatch.setattr("harness.project.BINARY", PROGRAM)


def test_the_program_links_without_the_kubernetes_platform():
    symbols = set(subprocess.check_output(["nm", PROGRAM], text=True).split())
    assert "local_platform" in symbols
    assert not symbols & {"kubernetes_platform", "kube_open", "names_base"}


def test_a_sweep_runs_in_copies_of_the_folder(project):
    project.write("offset", "10")
    script = """
        echo loss=$(($(cat offset) + DROVER_PARAM_N))
        echo "$SANDBOX_WORKER $PWD" >"$DROVER_OUTPUT_DIR/place"
    """
    run = project.finish(sweep(4, script, metric={"name": "loss"}, isolate=False), *ON)
    assert run.outcomes() == [("succeeded", 1)] * 4
    assert run.column("value") == [11, 12, 13, 14]
    assert run.status()["profile"] == "sandbox"
    places = [text.split() for path, text in run.pull().items() if path.endswith("place")]
    assert places
    for worker, folder in places:
        assert worker.isdigit()
        assert Path(folder) != project.folder
    assert [listed["name"] for listed in project.drover("ls", *ON, "--json").json] == [run.name]


def test_a_new_coordinator_adopts_its_workers(project):
    done = project.root / "done"
    run = project.start(sweep(2, f"until [ -e {done} ]; do sleep 0.05; done"), *ON)
    status = run.until(lambda status: status["tasks"]["running"] == 2)
    os.kill(status["coordinator"]["pid"], signal.SIGKILL)
    done.touch()
    assert run.wait().outcomes() == [("succeeded", 1)] * 2


def test_the_other_commands_use_its_table(project):
    assert "sandbox" in [profile["name"] for profile in project.drover("profile", "--json").json]
    assert "room for 4 workers" in project.drover("doctor", *ON).out
    project.write("job.yaml", {"command": "true"})
    assert "It sends" in project.drover("plan", "job.yaml", *ON).out
    assert "has no network" in project.refuse({"command": "true", "nodes": 2}, *ON)
    for words in [("setup",), ("render", "job.yaml"), ("volume", "ls", "data")]:
        project.drover(*words, *ON, code=2)
