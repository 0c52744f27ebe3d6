"""The Python package in a real Jupyter kernel, used as a researcher would use it."""

import sys

import pytest
from harness import REPOSITORY, until
from harness.waiting import DEADLINE_SECONDS

pytestmark = [pytest.mark.local_only, pytest.mark.slow, pytest.mark.no_sanitizer]

TRAIN = """%%writefile training.py
import os, subprocess, drover

def train(lr, layers):
    drover.report(epoch=1, loss=lr + layers + 1)
    print("checking", lr, layers)
    if lr == 0.3 or os.environ.get("STUCK"):
        subprocess.run(["hold", os.environ.get("STUCK", f"layers-{layers}")])
    drover.report(epoch=2, loss=lr + layers)
    (drover.output_dir() / "model").write_text(f"{lr} {layers}")
"""


class Notebook:
    def __init__(self, manager):
        self.manager = manager
        self.client = manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(DEADLINE_SECONDS)

    def start(self, code):
        self.cell, self.printed, self.shown, self.error = self.client.execute(code), "", {}, None

    def read(self):
        """Takes one message about the cell, and returns true once the cell has ended."""
        message = self.client.get_iopub_msg(timeout=DEADLINE_SECONDS)
        content = message["content"] if message["parent_header"].get("msg_id") == self.cell else {}
        self.printed += content.get("text", "")
        self.shown |= content.get("data", {})
        self.error = (
            f"{content['ename']}: {content['evalue']}" if "ename" in content else self.error
        )
        return content.get("execution_state") == "idle"

    def expect(self, text):
        while text not in self.printed:
            assert not self.read(), (self.printed, self.error)

    def finish(self, error=None):
        """Returns the cell's value as text."""
        while not self.read():
            pass
        assert (self.error or "").startswith(error) if error else not self.error, self.error
        return self.shown.get("text/plain")

    def run(self, code, error=None):
        self.start(code)
        return self.finish(error)


@pytest.fixture
def notebook(project):
    from jupyter_client import KernelManager  # Only the slow tests install it.
    from jupyter_client.kernelspec import KernelSpec

    manager = KernelManager(ip="127.0.0.1", connection_file=str(project.root / "kernel.json"))
    manager._kernel_spec = KernelSpec(
        argv=[sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    )
    env = project.env | {"DROVER_HOME": str(project.home), "PYTHONPATH": str(REPOSITORY / "python")}
    manager.start_kernel(cwd=str(project.folder), env=env)
    notebook = Notebook(manager)
    yield notebook
    notebook.client.stop_channels()
    if manager.has_kernel:
        manager.shutdown_kernel(now=True)


def test_a_sweep_is_started_watched_steered_and_read_from_a_notebook(project, gates, notebook):
    notebook.run(TRAIN)
    notebook.run(
        "import drover, training\n"
        "space = {'lr': [0.1, 0.3], 'layers': [1, 2]}\n"
        "run = drover.sweep(training.train, space, metric='loss', parallel=4)"
    )
    gates.wait("layers-1", "layers-2")
    run = project.run("train-1")
    run.until(lambda status: status["tasks"]["succeeded"] == 2)
    assert notebook.run("run") == "drover.get('train-1')"
    assert all(part in notebook.shown["text/html"] for part in ("running", "<svg", "<table"))

    notebook.start("run.wait()")
    notebook.expect("train-1")
    notebook.manager.interrupt_kernel()
    notebook.finish("KeyboardInterrupt")
    assert notebook.run("run.status()['state']") == "'running'"
    assert run.column("state").count("running") == 2

    notebook.run("stuck = [r['task'] for r in run.results() if r['state'] == 'running']")
    notebook.run("run.cancel(99)", error="Error: train-1 has no task 99")
    assert notebook.run("run.cancel(stuck[0])[0]['state']") == "'cancelled'"
    assert notebook.run("run.add(lr=0.05, layers=1)") == "[5]"
    assert notebook.run("run.pause(stuck[1])[0]['state']") == "'paused'"
    gates.open("layers-1", "layers-2")
    notebook.run("run.resume(stuck[1]).wait()")
    assert "succeeded" in notebook.shown["text/html"]
    assert notebook.run("run.best()['params']") == "{'lr': 0.05, 'layers': 1}"
    assert notebook.run("run.results().to_pandas()['value'].min()") == "1.05"
    assert notebook.run("run.curves(5).to_pandas()['value'].tolist()") == "[2.05, 1.05]"
    assert notebook.run("(run.pull(best=True)[5] / 'model').read_text()") == "'0.05 1'"

    assert notebook.run("run.rerun(5)") == "0"
    assert "checking 0.05 1" in notebook.printed
    assert "Its output is in" in notebook.printed
    notebook.start("run.rerun(5, ['env', 'STUCK=again', '{command}'])")
    gates.wait("again")
    notebook.manager.interrupt_kernel()
    notebook.finish("KeyboardInterrupt")
    assert run.task_processes() == []

    notebook.run("run.add(lr=0.3, layers=3)")
    gates.wait("layers-3")
    notebook.manager.shutdown_kernel()
    gates.open("all")
    until(lambda: run.column("state")[-1] == "succeeded", "the run to outlive the kernel")
