"""Measuring workers and sharing their GPUs. The stand-in's readings follow what tasks do."""

import re
import sys
import urllib.request

import pytest
from harness import sweep, until

pytestmark = pytest.mark.local_only

MIB = 2**20

# Holds 100 MiB and keeps a core busy, until its gate opens.
BUSY = """
import os
held = b"x" * (100 << 20)
gates, task = os.environ["E2E_GATES"], os.environ["DROVER_TASK"]
while not {"all.open", f"{task}.open"} & {*os.listdir(gates)}:
    pass
"""


@pytest.fixture(autouse=True)
def _one_gpu_sampled_often(project):
    project.add_gpus(1)
    project.override(sample_ms=200)
    project.write("busy.py", BUSY)


def busy(count, **keys):
    return sweep(count, f'exec "{sys.executable}" -S busy.py', **keys)


def usage(status):
    return status["workers"][0]["usage"] if status["workers"] else {}


def test_a_worker_s_use_shows_everywhere_and_is_summed_up_at_the_end(project, gates, port):
    run = project.follow(busy(1, resources={"gpu": 1, "memory": "2Gi"}, prometheus=port))
    until(lambda: project.names())
    keys = ["gpu_percent", "cpu", "gpu_memory_bytes", "memory_bytes"]
    least = dict(zip(keys, [5, 0.05, 100 * MIB, 100 * MIB], strict=True))
    run.until(lambda status: all((usage(status).get(key) or 0) >= least[key] for key in keys))
    for text in (run.do("status").out, project.drover("top").out):
        assert re.search(r"\d+%.* 1\d\d(\.\d)? MiB", text)

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics", timeout=30) as answer:
        scraped = answer.read().decode()
    assert 'drover_tasks{run="trial",state="running"} 1\n' in scraped
    assert re.search(r'^drover_worker_memory_bytes{run="trial",worker="1"} 1\d{8}$', scraped, re.M)

    run.until(lambda status: any("resources.memory=" in a for a in status["usage"]["advice"]))
    gates.open("all")
    assert re.search(r"GPU-hours held, mean use \d+%, peak memory 0.1/", run.client.wait().err)
    assert "try --set resources.memory=256Mi" in run.client.err
    total = run.status()["usage"]
    assert total["gpu_hours"] > 0
    assert 100 * MIB <= total["peak_gpu_memory_bytes"] < 200 * MIB


def test_an_idle_gpu_draws_a_warning(project):
    project.override(gpu_idle_ms=500)
    run = project.follow(sweep(1, "sleep 600", resources={"gpu": 1}))
    run.client.expect("worker 1 has left its GPU idle")
    assert "idle" in run.status()["warnings"][0]


@pytest.mark.parametrize("fault", ["garbled", "hanging", "flooding", "failing"])
def test_a_bad_reading_is_unknown_and_harms_no_task(project, gates, fault):
    project.override(gpu_idle_ms=1)
    run = project.follow(
        sweep(1, f"echo {fault} >$E2E_GATES/gpu-fault; hold", resources={"gpu": 1})
    )
    gates.wait("1.1")
    status = run.until(lambda status: any("is unknown" in text for text in status["warnings"]))
    assert usage(status)["gpu_percent"] is None
    assert not any("idle" in text or "\x1b" in text for text in status["warnings"])
    gates.open("all")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1)]


def test_a_quarter_each_puts_four_tasks_on_the_gpu(project, gates):
    run = project.start(sweep(5, "note $CUDA_VISIBLE_DEVICES; hold", resources={"gpu": 0.25}))
    gates.wait("1.1", "2.1", "3.1", "4.1")
    assert gates.notes() == ["0"] * 4
    assert [worker["tasks"] for worker in run.status()["workers"]] == [4]


def test_a_task_that_runs_out_of_gpu_memory_while_packed_is_tried_alone_for_free(project, gates):
    script = """
        hold
        if [ $DROVER_TASK.$DROVER_ATTEMPT = 1.1 ]; then echo CUDA out of memory >&2; exit 1; fi
    """
    run = project.follow(sweep(2, script, resources={"gpu": 0.5}, retries=0))
    gates.wait("1.1", "2.1")
    gates.open("1.1")
    run.client.expect("is tried again alone; this is not charged")
    assert not gates.is_reached("1.2")
    gates.open("all")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 2), ("succeeded", 1)]
