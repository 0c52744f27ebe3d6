"""What `make test-gpu` checks. It needs an idle NVIDIA GPU, and a python3 with torch for CUDA.

With GPU_TESTS_ON_CPU=1 the tests themselves are checked: they train tiny models on the CPU under
the harness's nvidia-smi, and print the speeds without judging them.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, waiting

MIB = 2**20
ON_CPU = bool(os.environ.get("GPU_TESTS_ON_CPU"))
DEVICE = "cpu" if ON_CPU else "cuda"

# A step of the small model is a few tiny kernels, between which a GPU waits for Python. One of the
# large model is about two teraflops, in a few large products.
SMALL = {"width": 64, "batch": 32, "epochs": 5, "steps": 5 if ON_CPU else 100}
LARGE = {"width": 4096, "batch": 8192, "epochs": 20, "steps": 25}
if ON_CPU:
    LARGE = {"width": 256, "batch": 256, "epochs": 4, "steps": 5}


@pytest.fixture
def backend():
    return "local"


@pytest.fixture(autouse=True)
def gpu_mib(project, monkeypatch):
    """The memory of the first GPU, which is the only one that drover sees."""
    monkeypatch.setattr(waiting, "DEADLINE_SECONDS", 3600)
    shutil.copy(Path(__file__).with_name("workload.py"), project.folder)
    if ON_CPU:
        project.add_gpus(1)
        project.env["E2E_GPU_MIB"] = "2000"
        project.override(measure_ms=3000)
    else:
        if not shutil.which("nvidia-smi"):
            pytest.fail("there is no nvidia-smi on the PATH")
        project.env = os.environ | project.env | {"PATH": f"{BINARY.parent}:{os.environ['PATH']}"}
    project.env["HOME"] = os.environ["HOME"]  # where torch may be installed
    query = "nvidia-smi --query-gpu=index,uuid,name,memory.total --format=csv,noheader,nounits"
    report = subprocess.check_output(query.split(), text=True, env=project.env)
    _, uuid, _, mib, *_ = report.splitlines()[0].split(", ")
    project.env["CUDA_VISIBLE_DEVICES"] = uuid
    return int(mib)


def training(count, model, gpu, **keys):
    flags = " ".join(f"--{name} {value}" for name, value in model.items())
    return {
        "command": f"python3 workload.py --device {DEVICE} {flags} ${{args}}",
        "parameters": {"seed": {"values": [*range(count)]}},
        "metric": {"name": "loss", "goal": "minimize"},
        "resources": {"gpu": gpu},
        **keys,
    }


def trials_per_gpu_hour(run):
    status = run.status()
    rate = status["tasks"]["succeeded"] / status["usage"]["gpu_hours"]
    print(f"\n{run.name}: {rate:.0f} trials per GPU-hour; levels: {status['packing']}")
    return rate


def test_readings_follow_the_training(project, gpu_mib):
    run = project.start(training(1, SMALL | {"epochs": 10**6}, 1))
    waiting.until(lambda: "epoch=" in run.do("logs", 1, code=None).out)
    usage = run.until(
        lambda status: (
            (status["usage"]["gpu_percent"] or 0) > 2
            and status["usage"]["peak_gpu_memory_bytes"] > 100 * MIB
        )
    )["usage"]
    assert usage["gpu_memory_total_bytes"] == gpu_mib * MIB
    assert f"training on {DEVICE}" in run.log()


def test_forked_attempts_use_cuda_and_score_as_cold_ones_do(project):
    forked = project.finish(training(3, SMALL, 1, preload="auto"), name="forked")
    cold = project.finish(training(1, SMALL, 1, parameters={"seed": {"values": [2]}}), name="cold")
    assert f"training on {DEVICE}, cold" in cold.log()
    assert f"training on {DEVICE}, forked" in forked.log(3), forked.client.err + forked.log(3)
    assert forked.outcomes() == [("succeeded", 1)] * 3
    assert forked.column("value")[2] == pytest.approx(cold.column("value")[0], rel=1e-4)


def test_small_models_get_four_times_the_trials_per_gpu_hour(project):
    count = 3 if ON_CPU else 400
    cold = project.finish(training(1 if ON_CPU else 8, SMALL, 1), name="cold")
    packed = project.finish(training(count, SMALL, "auto", preload="auto"), name="packed")
    assert packed.outcomes() == [("succeeded", 1)] * count
    gain = trials_per_gpu_hour(packed) / trials_per_gpu_hour(cold)
    if not ON_CPU:
        assert packed.status()["tasks_per_gpu"] > 1
        assert gain >= 4


def test_a_model_that_fills_the_gpu_loses_under_five_percent(project):
    count = 1 if ON_CPU else 16
    alone = project.finish(training(count, LARGE, 1), name="alone")
    auto = project.finish(training(count, LARGE, "auto"), name="auto")
    assert auto.outcomes() == [("succeeded", 1)] * count
    kept = trials_per_gpu_hour(auto) / trials_per_gpu_hour(alone)
    if not ON_CPU:
        assert alone.status()["usage"]["gpu_percent"] > 50, "the model does not fill this GPU"
        assert kept > 0.95


def test_a_small_first_trial_does_not_make_the_large_ones_run_out(project, gpu_mib):
    """The grid begins with its small trials. No three of the large ones fit."""
    repeats = 1 if ON_CPU else 12
    spec = training(repeats, SMALL | {"epochs": 40}, "auto")
    sizes = [gpu_mib // 100, gpu_mib // 10, gpu_mib * 35 // 100]
    spec["parameters"] = {"ballast-mib": {"values": sizes}} | spec["parameters"]
    run = project.finish(spec)
    assert run.column("params")[0]["ballast-mib"] == sizes[0]
    assert run.outcomes() == [("succeeded", 1)] * 3 * repeats
    if not ON_CPU:
        assert len(run.status()["packing"]) > 1
