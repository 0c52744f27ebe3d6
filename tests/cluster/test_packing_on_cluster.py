"""`gpu: auto` in a pod, whose memory limits it."""

import pytest
from harness import manifest, sweep

# dd holds its buffer for as long as nothing reads the pipe.
SCRIPT = """
{ dd if=/dev/zero bs=100M count=1 2>/dev/null || true; } | for step in $(seq 30); do
    sleep 0.2
    echo "step=$step loss=1"
done
"""


@pytest.mark.slow
@pytest.mark.usefixtures("gpu_nodes")
@pytest.mark.parametrize("is_in_file", [True, False])
def test_auto_fills_a_pod_s_memory_and_no_more(project, is_in_file):
    project.override(sample_ms=200, measure_ms=1500)
    resources = {"gpu": "auto", "cpu": 0.5}
    if is_in_file:
        resources["memory"] = "290Mi"
    else:
        limits = {"limits": [{"type": "Container", "default": {"memory": "290Mi"}}]}
        project.namespace.kubectl.create(manifest("v1", "LimitRange", "defaults", spec=limits))
    metric = {"name": "loss", "goal": "minimize"}
    run = project.finish(sweep(8, SCRIPT, resources=resources, metric=metric, retries=0))
    assert "a GPU takes 2 tasks" in run.client.err
    assert "of its worker's 290 MiB" in run.client.err
    assert [level["tasks"] for level in run.status()["packing"]] == [1, 2]
    assert run.outcomes() == [("succeeded", 1)] * 8
