"""Each task's share of the cores. drover gets two, so that the shares are the same anywhere."""

import os

import pytest
from harness import conda, sweep

pytestmark = pytest.mark.local_only

SHOW = 'echo "${OMP_NUM_THREADS-unset}"'
SCORED = {"metric": {"name": "loss"}, "parallel": 2}


@pytest.fixture(autouse=True)
def _two_cores():
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two cores")
    os.sched_setaffinity(0, sorted(allowed)[:2])
    yield
    os.sched_setaffinity(0, allowed)


@pytest.mark.parametrize(
    ("spec", "seen"),
    [
        (sweep(2, SHOW, parallel=2), "1"),
        (sweep(2, SHOW, resources={"cpu": 1}), "1"),
        (sweep(2, SHOW, autoscale={"max": 2, "cpu_percent": 50}), "1"),
        (sweep(2, SHOW, resources={"gpu": "auto"}), "1"),
        ({"script": SHOW, "items": {"list": ["a", "b"]}, "parallel": 2}, "1"),
        ({"script": SHOW, "nodes": 2}, "1"),
        (sweep(2, SHOW), "unset"),
        (sweep(1, SHOW, parallel=2), "unset"),
        ({"script": SHOW, "resources": {"cpu": 1}}, "unset"),
        (sweep(2, SHOW, parallel=2, resources={"gpu": 1}), "unset"),
        (sweep(2, SHOW, parallel=2, env={"OMP_NUM_THREADS": 3}), "3"),
    ],
)
def test_only_tasks_that_run_side_by_side_get_a_share(project, spec, seen):
    project.add_gpus(1)
    assert seen in project.finish(spec).log().splitlines()


def test_prepare_runs_alone_and_keeps_every_core(project):
    run = project.finish(sweep(2, SHOW, parallel=2, prepare={"script": SHOW}))
    assert [run.log(0), run.log(1)] == ["unset\n", "1\n"]


def test_replicas_get_a_share(project, gates, port):
    script = "note ${OMP_NUM_THREADS-unset}; hold"
    project.start({"script": script, "serve": {"port": port}, "parallel": 2})
    gates.wait("1.1", "2.1")
    assert gates.notes() == ["1", "1"]


@pytest.mark.parametrize("shell", [{}, {"OMP_NUM_THREADS": "3"}, {"MKL_NUM_THREADS": "3"}])
def test_the_line_that_reproduces_a_trial_has_its_threads(project, shell):
    script = "echo loss=$OMP_NUM_THREADS$MKL_NUM_THREADS"
    run = project.finish(sweep(2, script, **SCORED), env=shell)
    line = run.status()["best"]["command"]
    assert project.shell(line).out == run.log(1)


@pytest.mark.parametrize(
    ("first", "seen"), [({}, "1 unset\n"), ({"OMP_NUM_THREADS": "3"}, "3 unset\n")]
)
def test_a_revision_keeps_its_threads_in_another_shell_on_fewer_cores(project, gates, first, seen):
    script = 'echo "${OMP_NUM_THREADS-unset} ${MKL_NUM_THREADS-unset}"; hold'
    run = project.start(sweep(3, script, parallel=2), env=first)
    gates.wait("1.1", "2.1")
    run.do("stop", "--now")
    gates.open("all")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:1])
    resumed = run.do("resume", env={"OMP_NUM_THREADS": "7", "MKL_NUM_THREADS": "7"})
    assert "this shell's OMP_NUM_THREADS=7 is ignored" in resumed.err
    assert run.log(3) == seen


def test_scale_keeps_the_threads_and_names_the_way_to_divide_them(project, gates):
    run = project.start(sweep(4, f"{SHOW}; hold"))
    gates.wait("1.1")
    assert "`drover resume trial --parallel 2`" in run.do("scale", 2).err
    gates.wait("2.1")
    run.until(lambda _: run.log(2) == "unset\n")
    run.do("stop", "--now")
    gates.open("all")
    run.do("resume", "--parallel", 2)
    assert run.log(4) == "1\n"


LIBRARIES = """
import joblib, numpy, sklearn.ensemble, threadpoolctl, torch
pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
print("task", torch.get_num_threads(), *pools, joblib.cpu_count())
"""
WORKERS = """
import os, joblib
seen = joblib.Parallel(2)(joblib.delayed(os.getenv)("OMP_NUM_THREADS") for _ in range(2))
print("workers", *seen)
"""


@pytest.mark.slow
@pytest.mark.parametrize("preload", [None, ["torch", "joblib"]])
def test_real_libraries_take_the_share(project, preload):
    conda.activate(project, "frameworks", {"OMP_NUM_THREADS": None})
    project.write("look.py", LIBRARIES)
    run = project.finish(sweep(2, "python3 look.py", parallel=2, preload=preload))
    assert run.log() == "task 1 1 1\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "preload", "seen"),
    [
        ({"_DROVER_THREADS": 6}, None, "3 3"),
        ({"_DROVER_THREADS": 6}, ["joblib"], "3 3"),
        ({}, None, "6 6"),
    ],
)
def test_joblib_divides_the_share_but_not_the_users_own_number(project, env, preload, seen):
    """Two cores leave no share that could be divided, so the file imitates a larger one."""
    conda.activate(project, "frameworks")
    project.write("look.py", WORKERS)
    env = {"OMP_NUM_THREADS": 6, **env}
    run = project.finish(sweep(2, "python3 look.py", env=env, preload=preload))
    assert run.log(2) == f"workers {seen}\n"
