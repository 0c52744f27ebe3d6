"""What `make test-gpu` checks. It needs an idle NVIDIA GPU, and a python3 with torch for CUDA."""

import os
import shutil
import subprocess
import time

import pytest
from harness import BINARY, REPOSITORY, sweep, waiting

MIB = 2**20


@pytest.fixture
def backend():
    return "local"


@pytest.fixture
def gpu(project, monkeypatch):
    """The first GPU's UUID and MiB. It is the only one that drover sees."""
    if not shutil.which("nvidia-smi"):
        pytest.fail("there is no nvidia-smi on the PATH")
    query = ["nvidia-smi", "--query-gpu=uuid,memory.total", "--format=csv,noheader,nounits"]
    uuid, mib = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    project.env = os.environ | project.env | {"PATH": path, "CUDA_VISIBLE_DEVICES": uuid}
    project.env["HOME"] = os.environ["HOME"]  # where torch may be installed
    monkeypatch.setattr(waiting, "DEADLINE_SECONDS", 600)
    shutil.copy(REPOSITORY / "examples/torch/train.py", project.folder)
    return uuid, int(mib)


def training(count, epochs, share):
    script = f"exec python3 train.py --epochs {epochs}"
    return sweep(count, script, resources={"gpu": share}, env={"OMP_NUM_THREADS": 1})


def test_readings_follow_the_training(project, gpu):
    run = project.start(training(1, 100_000, 1))
    usage = run.until(lambda status: (status["usage"]["gpu_percent"] or 0) > 2)["usage"]
    assert usage["gpu_memory_total_bytes"] == gpu[1] * MIB
    assert usage["peak_gpu_memory_bytes"] > 100 * MIB
    assert "training on cuda" in run.log()


@pytest.mark.usefixtures("gpu")
def test_auto_packs_small_trials(project):
    run = project.start(training(8, 100_000, "auto"))
    assert run.until(lambda status: status["tasks"]["running"] > 1)["tasks_per_gpu"] > 1


@pytest.mark.usefixtures("gpu")
def test_packing_is_faster(project):
    seconds = []
    for name, share in [("alone", 1), ("packed", 0.25)]:
        start = time.monotonic()
        project.finish(training(4, 40, share), name=name)
        seconds.append(time.monotonic() - start)
    print(f"4 trials took {seconds[0]:.0f} s one at a time, and {seconds[1]:.0f} s packed")
    assert seconds[1] < seconds[0] / 1.2
