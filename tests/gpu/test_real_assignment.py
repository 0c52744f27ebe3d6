"""Which real GPU a task gets. It needs idle NVIDIA GPUs, and a python3 with torch for CUDA."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from harness import BINARY, sweep, waiting

SHOW_UUID = "import torch; print(f'GPU-{torch.cuda.get_device_properties(0).uuid}')"
FILL = """
import sys, torch
held = torch.empty(int(torch.cuda.mem_get_info()[1] * 0.7), dtype=torch.uint8, device="cuda")
print(flush=True)
sys.stdin.read()
"""
COMPUTE = "import time, torch; held = torch.ones(1, device='cuda'); time.sleep(600)"


@pytest.fixture
def backend():
    return "local"


@pytest.fixture
def uuids(project, monkeypatch):
    """The GPUs in the order of nvidia-smi. drover sees them all."""
    path = f"{BINARY.parent}:{os.environ['PATH']}"
    project.env = os.environ | project.env | {"PATH": path, "HOME": os.environ["HOME"]}
    project.env.pop("CUDA_VISIBLE_DEVICES", None)
    monkeypatch.setattr(waiting, "DEADLINE_SECONDS", 600)
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    return subprocess.check_output(query, text=True).split()


@pytest.fixture
def several(uuids):
    return uuids if len(uuids) > 1 else pytest.skip("needs two GPUs")


@contextmanager
def filled(uuid):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": uuid}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["python3", "-c", FILL], env=env, **pipes) as other:
        assert other.stdout.readline()
        yield


def job(code, **keys):
    return {"command": ["python3", "-c", code], "resources": {"gpu": 1}, **keys}


@pytest.mark.parametrize("order", [None, "FASTEST_FIRST"])
def test_cuda_takes_each_index_for_the_gpu_that_was_locked(project, uuids, order):
    code = "import os; print(os.environ['CUDA_VISIBLE_DEVICES']); " + SHOW_UUID
    for index, uuid in enumerate(uuids):
        env = {"CUDA_VISIBLE_DEVICES": uuid, "CUDA_DEVICE_ORDER": order}
        run = project.finish(job(code), name=f"gpu{index}", env=env)
        assert run.log().split()[-2:] == [str(index), uuid]


def test_a_filled_gpu_is_passed_over(project, several):
    with filled(several[0]):
        assert project.finish(job(SHOW_UUID)).log().split()[-1] in several[1:]


def test_a_filled_gpu_is_used_with_a_notice_if_it_is_the_only_one(project, uuids):
    with filled(uuids[0]):
        run = project.finish(job(SHOW_UUID), env={"CUDA_VISIBLE_DEVICES": uuids[0]})
    assert "gets GPU 0, where another program has" in run.client.err


@pytest.mark.usefixtures("several")
def test_tasks_that_asked_for_no_gpu_are_told_to(project):
    """In a container nvidia-smi gives the host's process ids, so this passes only outside one."""
    run = project.follow(sweep(2, f'python3 -c "{COMPUTE}"', parallel=2))
    run.client.expect("`resources: {gpu: 1}` gives each task its own")


@pytest.mark.parametrize(
    ("module", "code"),
    [
        ("jax", "import jax; jax.numpy.ones(9).block_until_ready()"),
        ("tensorflow", "import tensorflow as tf; tf.ones([9, 9]) @ tf.ones([9, 9])"),
    ],
)
def test_a_sharer_leaves_most_of_the_memory(project, uuids, module, code):
    if subprocess.run(["python3", "-c", f"import {module}"], capture_output=True).returncode:
        pytest.skip(f"needs {module}")
    code += "; print('ready'); import time; time.sleep(600)"
    run = project.follow(job(code, resources={"gpu": 0.5}), env={"CUDA_VISIBLE_DEVICES": uuids[0]})
    waiting.until(lambda: "ready" in run.log())
    query = ["nvidia-smi", "-i", uuids[0], "--query-gpu=memory.used,memory.total"]
    answer = subprocess.check_output([*query, "--format=csv,noheader,nounits"], text=True)
    used, total = map(int, answer.split(","))
    assert 100 < used < total / 4
