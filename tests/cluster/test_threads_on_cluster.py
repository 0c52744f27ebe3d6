"""The threads and the GPU variables that a task gets in a pod."""

import pytest
from harness import manifest, sweep

SHOW = 'echo "loss=${OMP_NUM_THREADS-0} ${XLA_PYTHON_CLIENT_PREALLOCATE-unset}"'


def container(**fields):
    return {"spec": {"containers": [fields]}}


def test_a_limit_that_only_the_namespace_knows_gives_the_threads(project):
    limits = {"limits": [{"type": "Container", "default": {"cpu": "1500m"}}]}
    limits["limits"][0]["defaultRequest"] = {"cpu": "10m"}
    project.namespace.kubectl.create(manifest("v1", "LimitRange", "defaults", spec=limits))
    run = project.finish(sweep(1, SHOW, metric={"name": "loss"}))
    assert run.log() == "loss=1 unset\n"
    assert run.do("rerun", 1).out == run.log()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "seen"),
    [
        ({}, 0),
        ({"resources": {"cpu": 0.5}}, 1),
        ({"pod": container(resources={"requests": {"cpu": "100m"}})}, 1),
        ({"pod": container(resources={"requests": {"cpu": "100m"}, "limits": {"cpu": 2}})}, 2),
        (
            {
                "resources": {"cpu": 0.5},
                "pod": container(env=[{"name": "OMP_NUM_THREADS", "value": "5"}]),
            },
            5,
        ),
    ],
)
def test_a_pod_gives_its_limit_or_request_unless_it_has_the_variable(project, keys, seen):
    assert project.finish({"script": SHOW, **keys}).log() == f"loss={seen} unset\n"


@pytest.mark.slow
@pytest.mark.usefixtures("gpu_nodes")
def test_sharers_of_a_gpu_get_one_thread_and_allocate_as_they_go(project):
    assert project.finish(sweep(2, SHOW, resources={"gpu": 0.5})).log() == "loss=1 false\n"
