"""`finish` on a worker of its own."""

import pytest
from harness import sweep, until
from harness.registry import use_lab_registry

GPU = "nvidia.com/gpu"
METRIC = {"name": "score", "goal": "maximize"}
TRAIN = 'echo "model $DROVER_PARAM_N" >best.pt\necho score=$DROVER_PARAM_N'
TEST = (
    'hold finish\ncp "$DROVER_BEST_OUTPUT_DIR/best.pt" tested\ngrep -c task "$DROVER_RESULTS_FILE"'
)


def ranked(count, own, script=TEST, **keys):
    finish = {"script": script, "resources": own}
    return sweep(count, TRAIN, metric=METRIC, finish=finish, **keys)


def limits_of(run):
    return run.pod_of(0)["spec"]["containers"][0]["resources"]["limits"]


def test_it_gets_a_pod_of_another_shape_and_the_winners_files(project, gates):
    run = project.follow(ranked(2, {"memory": "96Mi"}, resources={"cpu": 0.2, "memory": "64Mi"}))
    gates.wait("finish")
    assert limits_of(run) == {"cpu": "200m", "memory": "96Mi"}
    gates.open("finish")
    assert run.client.wait().out.startswith("2\n")
    assert run.pull("--task", "finish") == {"finish/tested": "model 2\n"}


@pytest.mark.slow
def test_a_worker_that_can_never_fit_is_refused_before_the_sweep(new_namespace, new_project):
    project = new_project(new_namespace(quota={f"requests.{GPU}": "1"}))
    message = project.refuse(ranked(2, {"gpu": 2}))
    assert "lower `finish.resources.gpu`" in message


@pytest.mark.slow
@pytest.mark.parametrize("trial_gpus", [0, 1])
def test_it_claims_its_gpus_from_a_run_that_has_the_quota(
    gpu_nodes, new_namespace, new_project, trial_gpus
):
    ann = new_project(new_namespace(quota={f"requests.{GPU}": "4"}))
    bob = new_project(ann.namespace, user="bob")
    spec = ranked(1, {"gpu": 2}, resources={"gpu": trial_gpus}) | {"script": f"hold\n{TRAIN}"}
    second = bob.start(spec, name="second")
    bob.gates.wait("1.1")
    first = ann.start(sweep(8, "hold", parallel=4, resources={"gpu": 1}), name="first")
    ann.gates.wait("1.1", "2.1", "3.1")

    bob.gates.open("1.1")
    first.until(lambda status: (status["gpu_quota"] or {}).get("share") == 2)
    ann.gates.open("1.1", "2.1")
    bob.gates.wait("finish")
    assert limits_of(second)[GPU] == "2"
    for project in ann, bob:
        project.gates.open("all")
    assert second.wait().status()["finish"]["state"] == "succeeded"
    assert first.wait().outcomes() == [("succeeded", 1)] * 8


@pytest.mark.slow
def test_it_says_why_it_waits_for_another_kind_of_gpu(gpu_nodes, project, gates):
    gates.open("finish")
    run = project.start(ranked(1, {"gpu_resource": "amd.com/gpu"}, resources={"gpu": 1}))
    status = run.until(lambda status: "finish cannot start" in (status["waiting"] or ""))
    assert "amd.com/gpu" in status["waiting"]
    assert "`resources" not in status["waiting"]
    run.do("stop")
    run.do("resume", "--set", "finish.resources.gpu=0")
    assert run.pull("--task", "finish") == {"finish/tested": "model 1\n"}


@pytest.mark.slow
def test_a_rendered_sweep_runs_it_and_a_new_coordinator_adopts_it(project, gates):
    use_lab_registry(project)
    project.write("trial.yaml", ranked(1, {"memory": "96Mi"}))
    path = project.root / "rendered.yaml"
    path.write_text(project.drover("render", "trial.yaml", "--on", "kube").out)
    project.namespace.user.text("apply", "-f", path)
    until(lambda: project.drover("status", "trial", "--on", "kube", code=None).out, "the run")
    run = project.run("trial")
    gates.wait("finish")
    assert limits_of(run)["memory"] == "96Mi"
    run.kill("coordinator")
    gates.open("finish")
    assert run.wait().status()["finish"]["attempts"] == 1
    assert run.pull("--task", "finish") == {"finish/tested": "model 1\n"}
