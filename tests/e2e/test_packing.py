"""`gpu: auto`, with real processes that share a simulated device."""

import re
import sys

import pytest
from harness import sweep

pytestmark = pytest.mark.local_only

# A step prepares for 20 ms, and then has the device for its next free 20 ms, so two tasks saturate
# it. A file holds the time until which it is taken. The harness's nvidia-smi takes resident memory
# for the GPU's.
TRAIN = """
import fcntl, os, sys, time
held = b"x" * (int(sys.argv[1]) << 20)
device = os.open(os.environ["DEVICE"], os.O_RDWR | os.O_CREAT)
for step in range(1, 26):
    fcntl.flock(device, fcntl.LOCK_EX)
    done = max(float(os.pread(device, 20, 0) or 0), time.monotonic() + 0.02) + 0.02
    os.pwrite(device, b"%020.4f" % done, 0)
    fcntl.flock(device, fcntl.LOCK_UN)
    time.sleep(max(done - time.monotonic(), 0))
    print(f"step={step} loss={1 / step}", flush=True)
"""


@pytest.fixture(autouse=True)
def _one_gpu_measured_quickly(project):
    project.add_gpus(1)
    project.override(sample_ms=100, measure_ms=900)
    project.write("train.py", TRAIN)


def training(project, mib):
    return sweep(
        500,
        f'exec "{sys.executable}" -S train.py {mib}',
        resources={"gpu": "auto"},
        env={"DEVICE": str(project.root / "device")},
        metric={"name": "loss", "goal": "minimize"},
    )


def speeds(status):
    return {level["tasks"]: level["speed"] for level in status["packing"]}


def has_stepped_back(status):
    return 1 < (status["tasks_per_gpu"] or 0) < max(speeds(status), default=0)


@pytest.mark.slow
def test_it_adds_tasks_until_the_device_is_saturated_and_then_steps_back(project):
    run = project.start(training(project, 70))
    status = run.until(has_stepped_back)
    assert speeds(status)[1] == 1
    assert max(speeds(status).values()) > 1
    assert re.search(r"speed +1 task 1\.0x, \d tasks \d\.\dx, \d", run.do("status").out)
    run.until(lambda s: has_stepped_back(s) and s["tasks"]["running"] <= s["tasks_per_gpu"])
    assert max(run.column("attempts")) == 1

    run.do("stop")
    tried = speeds(run.status()).keys()
    assert tried >= speeds(status).keys()
    run.do("resume", "--detach")
    assert speeds(run.status()).keys() >= tried


def test_it_packs_no_more_than_fit_and_says_so(project):
    project.env["E2E_GPU_MIB"] = "300"
    run = project.follow(training(project, 100))
    run.client.expect("a GPU takes 2 tasks")
    run.client.expect("of its GPU's 300 MiB")
    assert max(speeds(run.status())) == 2
