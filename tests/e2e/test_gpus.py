"""How GPUs are found and handed out. The harness's nvidia-smi stands in for the driver."""

import pytest
from harness import Project, sweep, until
from harness.project import TOOLS

pytestmark = pytest.mark.local_only

# A task fails if another has one of its GPUs.
EXCLUSIVE = """
    exec 9>>"$LOCKS/$CUDA_VISIBLE_DEVICES"
    flock -n 9
    echo "$CUDA_VISIBLE_DEVICES"
    hold "$DROVER_RUN-$DROVER_TASK"
"""
SHOW = 'echo "${CUDA_VISIBLE_DEVICES-unset}"'


def exclusive(project, count):
    return sweep(
        count, EXCLUSIVE, resources={"gpu": 1}, env={"LOCKS": str(project.root)}, retries=0
    )


def fill(project, *mib):
    """Gives other programs this much of the 23,034 MiB of each GPU."""
    (project.gates.folder / "gpu-others").write_text(" ".join(map(str, mib)) + "\n")


def wait_for_a_gpu(run):
    return run.until(lambda status: "no GPU is free" in (status["waiting"] or ""))


@pytest.fixture
def neighbour(tmp_path):
    """Another user of the machine, with a state folder of their own."""
    (tmp_path / "neighbour").mkdir()
    other = Project(tmp_path.resolve() / "neighbour")
    yield other
    other.close()


def test_each_running_task_has_a_gpu_of_its_own(project, gates):
    uuids = project.add_gpus(3)
    run = project.start(exclusive(project, 9))
    gates.wait("trial-1", "trial-2", "trial-3")
    assert sorted(gpu for w in run.status()["workers"] for gpu in w["gpus"]) == sorted(uuids)
    assert project.drover("ls").out.split()[-2:] == ["local", "3"]
    gates.open("all")
    run.wait()
    assert [(entry["gpus"], entry["owner"]) for entry in project.drover("ls", "--json").json] == [
        (0, None)
    ]
    assert {run.log(task).strip() for task in (1, 2, 3)} == {"0", "1", "2"}


def test_a_task_can_have_several(project, gates):
    project.add_gpus(5)
    run = project.start(sweep(3, f"{SHOW}; hold", resources={"gpu": 2}, parallel=3))
    assert "GPUs for only 2" in run.client.err
    gates.wait("1.1", "2.1")
    assert "GPUs for only 2" in run.status()["waiting"]
    gates.open("all")
    run.wait()
    assert sorted(f"{run.log(1).strip()},{run.log(2).strip()}".split(",")) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("visible", ["2", "{uuid}", "{uuid:.12}", "2,-1,0"])
def test_only_visible_devices_are_used(project, visible):
    uuid = project.add_gpus(3)[2]
    env = {"CUDA_VISIBLE_DEVICES": visible.format(uuid=uuid)}
    run = project.finish(sweep(2, SHOW, resources={"gpu": 1}), env=env)
    assert [run.log(1), run.log(2)] == ["2\n"] * 2


@pytest.mark.parametrize(("resources", "seen"), [({"gpu": 0}, "\n"), (None, "1\n")])
def test_asking_for_none_hides_them_and_not_asking_changes_nothing(project, resources, seen):
    project.add_gpus(2)
    run = project.finish(
        {"script": SHOW, "resources": resources}, env={"CUDA_VISIBLE_DEVICES": "1"}
    )
    assert run.log() == seen


@pytest.mark.parametrize(
    ("count", "visible", "cause"),
    [(1, None, "this machine has 1"), (4, "3", "=3 allows 1"), (0, None, "No devices were found")],
)
def test_asking_for_more_than_exists_starts_nothing(project, count, visible, cause):
    project.add_gpus(count)
    spec = {"command": "true", "resources": {"gpu": 2}}
    assert cause in project.refuse(spec, env={"CUDA_VISIBLE_DEVICES": visible})


def test_prepare_holds_no_gpu(project, gates):
    project.add_gpus(1)
    project.write("prepare.sh", f"{SHOW}; hold")
    spec = {"prepare": "sh prepare.sh", "script": SHOW, "resources": {"gpu": 1}}
    run = project.start(spec)
    gates.wait("0.1")
    project.finish({"command": "true", "resources": {"gpu": 1}}, name="other")
    gates.open("all")
    run.wait()
    assert [run.log(0), run.log(1)] == ["\n", "0\n"]


@pytest.mark.parametrize("same_home", [True, False])
def test_a_run_waits_for_the_gpu_of_another_and_says_so(project, neighbour, same_home):
    project.add_gpus(1)
    neighbour.env["E2E_GPUS"] = project.env["E2E_GPUS"]
    user = project if same_home else neighbour
    first = project.start(exclusive(project, 1), name="first")
    project.gates.wait("first-1")
    second = user.follow(exclusive(project, 1), name="second")
    second.client.expect("waiting: no GPU is free")
    assert wait_for_a_gpu(second)["tasks"]["running"] == 0
    project.gates.open("all")
    user.gates.open("all")
    first.wait()
    second.client.wait()


def test_a_waiting_run_can_be_stopped(project, gates):
    project.add_gpus(1)
    project.start(exclusive(project, 1), name="first")
    gates.wait("first-1")
    second = project.start(exclusive(project, 1), name="second")
    wait_for_a_gpu(second)
    assert second.do("stop", "--json").json["state"] == "stopped"


def test_a_run_makes_do_with_the_gpus_that_are_free(project, gates):
    project.add_gpus(2)
    project.start(exclusive(project, 1), name="first")
    gates.wait("first-1")
    gates.open("second-1", "second-2", "second-3")
    project.finish(exclusive(project, 3), name="second")


@pytest.mark.parametrize("victims", ["coordinator", "coordinator agent runner"])
def test_a_gpu_stays_claimed_for_as_long_as_its_task_lives(project, gates, victims):
    project.add_gpus(1)
    first = project.start(exclusive(project, 1), name="first")
    gates.wait("first-1")
    first.kill(*victims.split())
    second = project.start(exclusive(project, 1), name="second")
    second.until(lambda status: status["waiting"] or status["state"] != "starting")
    gates.open("second-1")
    first.do("resume", "--detach")
    gates.open("first-1")
    first.wait()
    second.wait()


def test_a_killed_worker_s_gpu_goes_to_its_replacement_once_it_is_empty(project, gates):
    project.add_gpus(1)
    run = project.start(exclusive(project, 1))
    gates.wait("trial-1")
    run.kill("agent", "runner")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2)]


@pytest.mark.parametrize(
    ("shell", "env", "seen"),
    [
        ({}, {}, "1 PCI_BUS_ID"),
        ({"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}, {}, "1 PCI_BUS_ID"),
        ({}, {"CUDA_DEVICE_ORDER": "FASTEST_FIRST"}, "{uuid} FASTEST_FIRST"),
        ({"CUDA_MPS_PIPE_DIRECTORY": "/nowhere"}, {}, "{uuid} unset"),
        ({"E2E_GPU_FAULT": "mig"}, {}, "{uuid} unset"),
        ({"CUDA_VISIBLE_DEVICES": "MIG-{uuid}"}, {}, "MIG-{uuid} unset"),
    ],
)
def test_a_task_gets_an_index_wherever_that_names_the_same_gpu(project, shell, env, seen):
    uuid = project.add_gpus(2)[1]
    shell = {"CUDA_VISIBLE_DEVICES": uuid} | {k: v.format(uuid=uuid) for k, v in shell.items()}
    script = "echo $CUDA_VISIBLE_DEVICES ${CUDA_DEVICE_ORDER-unset}"
    run = project.finish({"script": script, "resources": {"gpu": 1}, "env": env}, env=shell)
    assert run.log().strip() == seen.format(uuid=uuid)


def test_sharers_are_told_not_to_take_all_the_memory(project):
    project.add_gpus(1)
    script = "echo $TF_FORCE_GPU_ALLOW_GROWTH $XLA_PYTHON_CLIENT_PREALLOCATE"
    spec = sweep(2, script, resources={"gpu": 0.5})
    assert project.finish(spec).log() == "true false\n"
    own = {"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}
    assert project.finish(spec, name="own", env=own).log() == "true true\n"


def test_a_job_gets_the_emptiest_gpu(project):
    project.add_gpus(4)
    fill(project, 22000, 6000, 400, 0)
    run = project.finish({"script": SHOW, "resources": {"gpu": 1}})
    assert run.log() == "2\n"
    assert "another program" not in run.client.err


def test_a_sweep_leaves_out_a_filled_gpu_until_it_is_free(project, gates):
    project.add_gpus(2)
    project.override(gpu_look_ms=50)
    fill(project, 22000, 0)
    run = project.start(exclusive(project, 2))
    gates.wait("trial-1")
    assert "other programs have filled" in wait_for_a_gpu(run)["waiting"]
    fill(project, 0, 0)
    gates.wait("trial-2")
    gates.open("all")
    run.wait()
    assert [run.log(1), run.log(2)] == ["1\n", "0\n"]


@pytest.mark.parametrize(("others", "keys"), [((22000, 0), {"parallel": 2}), ((22000,), {})])
def test_a_filled_gpu_is_used_with_a_notice_when_no_other_is_left(project, gates, others, keys):
    project.add_gpus(len(others))
    fill(project, *others)
    run = project.follow(exclusive(project, 3) | keys)
    gates.wait(*[f"trial-{n + 1}" for n in range(len(others))])
    gates.open("all")
    assert run.client.wait().err.count("gets GPU 0, where another program has 21") == 1


def test_the_memory_of_another_run_is_not_taken_for_another_programs(project, gates):
    project.add_gpus(1)
    first = project.start(exclusive(project, 1), name="first")
    gates.wait("first-1")
    fill(project, 22000)
    second = project.follow(exclusive(project, 1), name="second")
    second.client.expect("another drover run holds")
    fill(project, 0)
    gates.open("all")
    first.wait()
    assert "another program" not in second.client.wait().err


@pytest.mark.parametrize(
    ("count", "used", "advised"), [(2, "1", True), (2, "$DROVER_TASK", False), (1, "1", False)]
)
def test_tasks_that_crowd_on_one_of_several_gpus_are_told_to_ask(project, count, used, advised):
    project.add_gpus(count)
    project.override(gpu_look_ms=20, sample_ms=20)
    gates = project.gates
    script = f"""
        echo "$$, $(echo $E2E_GPUS | cut -d' ' -f{used})" >>"$E2E_GATES/gpu-processes"
        hold
    """
    spy = f'#!/bin/sh\n{TOOLS}/nvidia-smi "$@" && note "$1"\n'
    project.write("bin/nvidia-smi", spy).chmod(0o755)
    path = f"{project.folder}/bin:{project.env['PATH']}"
    run = project.follow(sweep(2, script, parallel=2), env={"PATH": path})
    gates.wait("1.1", "2.1")
    asked = len(gates.notes())
    if advised:
        run.client.expect("the tasks all use GPU 0, although there are 2 GPUs")
    else:
        until(lambda: len(gates.notes()) > asked + 1 or "--query-gpu" in "".join(gates.notes()))
    gates.open("all")
    assert run.client.wait().err.count("`resources: {gpu: 1}`") == advised
