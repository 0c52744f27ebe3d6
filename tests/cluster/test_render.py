"""Manifests that drover prints, applied by kubectl."""

import json
from pathlib import Path

import pytest
import yaml
from harness import manifest, sweep, until
from harness.registry import use_lab_registry
from harness.waiting import until_empty

SECRET = "not-for-the-manifests"
SERVER = "echo $WORD $TOKEN >/drover/work/index.html; exec httpd -f -p 8080 -h /drover/work"


def render(project, spec, *args):
    project.write("trial.yaml", spec)
    return project.drover("render", "trial.yaml", "--on", "kube", *args, env={"TOKEN": SECRET})


def apply(project, spec, kubectl=None):
    path = project.root / "rendered.yaml"
    path.write_text(render(project, spec).out)
    (kubectl or project.namespace.user).text("apply", "-f", path)
    return path


def find(project):
    project.drover("status", "trial", "--on", "kube")
    return project.run("trial")


def refusal(run):
    return run.status()["manifests_refusal"] or ""


def give_token(project):
    command = ("create", "secret", "generic", "trial-secrets", f"--from-literal=TOKEN={SECRET}")
    project.namespace.user.text(*command)


def page_of(project, pod):
    words = ("exec", pod, "--", "wget", "-qO-", "http://127.0.0.1:8080")
    return project.namespace.user.attempt(*words).stdout.strip()


def test_a_rendered_sweep_carries_its_configuration_file(project):
    use_lab_registry(project)
    project.write("base.toml", "n = 0\nday = 2024-01-31\n")
    apply(project, sweep(1, 'cat "$DROVER_CONFIG_FILE"', config="base.toml"))
    until(lambda: project.drover("status", "trial", "--on", "kube", code=None).out, "the run")
    assert find(project).wait().log(1) == "n = 1\nday = 2024-01-31\n"


def test_a_new_coordinator_is_found_ready_long_before_it_gives_up_its_workers(project):
    use_lab_registry(project)
    objects = yaml.safe_load_all(render(project, sweep(1, "true")).out)
    pods = [each["spec"]["template"] for each in objects if each["kind"] == "Deployment"]
    (pod,) = (pod for pod in pods if pod["metadata"]["labels"]["drover/part"] == "coordinator")
    probe = pod["spec"]["containers"][0]["readinessProbe"]
    assert probe["periodSeconds"] <= 5
    assert probe["periodSeconds"] * probe["failureThreshold"] == 3600


def test_a_rendered_sweep_runs_without_the_cli_and_goes_with_its_root(new_namespace, new_project):
    project = new_project(new_namespace(restricted=True, quota={"limits.memory": "8Gi"}))
    use_lab_registry(project)
    project.write("score.sh", 'echo "loss=$DROVER_PARAM_N.${#TOKEN}"\n')
    spec = sweep(2, "sh score.sh", metric={"name": "loss"}, secrets=["TOKEN"])
    spec["resources"] = {"memory": "64Mi"}
    first = render(project, spec)
    assert "--from-literal=TOKEN=" in first.err
    assert SECRET not in first.out + first.err
    assert "replicas:" not in first.out
    assert str(project.folder) not in first.out
    give_token(project)
    assert apply(project, spec).read_text() == first.out

    user = project.namespace.user
    (root,) = user.items("configmaps", "drover/part=root")
    root = f"configmap/{root['metadata']['name']}"
    summary = until(lambda: user("get", root)["data"].get("status.json"), "the run to end")
    assert json.loads(summary)["state"] == "succeeded"
    run = find(project)
    assert run.column("value") == [float(f"{n}.{len(SECRET)}") for n in (1, 2)]
    assert "started from manifests" in run.do("resume", "--update", code=2).err

    assert user.attempt("diff", "-f", project.root / "rendered.yaml").stdout == ""
    user.text("delete", root)
    until_empty(project.namespace.run_objects, "the rest to follow the root")


def test_a_rendered_run_has_the_folder_and_the_goal_that_its_file_implies(project):
    use_lab_registry(project)
    project.write("score.sh", "echo acc=0.$DROVER_PARAM_N\n")
    project.write(
        "configs/trial.yaml", sweep(2, "sh score.sh", metric={"name": "acc"}, run_from="..")
    )
    path = project.root / "rendered.yaml"
    path.write_text(project.drover("render", "configs/trial.yaml", "--on", "kube").out)
    project.namespace.user.text("apply", "-f", path)
    until(
        lambda: project.namespace.user.items("configmaps", "drover/part=root")[0]["data"].get(
            "status.json"
        )
    )
    assert find(project).status()["best"]["value"] == 0.2


@pytest.mark.slow
def test_changed_manifests_become_a_revision_of_a_sweep(project, gates):
    use_lab_registry(project)
    project.write("score.sh", "hold; echo loss=1\n")
    spec = sweep(2, "sh score.sh", metric={"name": "loss"})
    apply(project, spec)
    gates.wait("1.1")
    project.write("score.sh", "echo loss=2\n")
    selector = "--selector=drover/run=trial,!drover/part"
    (file,) = [
        n
        for n in project.namespace.user.text("get", "cm", selector, "-oname").split()
        if n.endswith("-file")
    ]
    project.namespace.user.text("delete", file)  # as Pulumi does to change a ConfigMap
    apply(project, spec)
    run = find(project)
    run.until(lambda status: status["state"] == "succeeded")
    assert run.column("value") == [2, 2]

    apply(project, {"script": "sh score.sh"})  # a sweep cannot become a job
    until(lambda: "were not taken" in refusal(run), "the refusal")

    apply(project, sweep(3, "sh score.sh", metric={"name": "loss"}))
    assert run.until(lambda status: status["revision"] == 3)["state"] == "stopped"
    assert len(run.results()) == 2
    assert "render and apply it again" in run.do("resume", "--set", "image=other", code=2).err
    assert "cd ''" not in run.do("resume").out
    assert run.column("value") == [2, 2, 2]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["withdrawn", "refused", "stopped"])
def test_a_run_that_is_stopping_for_a_change_handles_another_change_or_a_stop(project, gates, then):
    use_lab_registry(project)
    spec = {"script": "trap '' TERM; hold $DROVER_ATTEMPT"}
    apply(project, spec)
    gates.wait("1")
    apply(project, spec | {"retries": 5})
    run = find(project)
    changing = run.until(lambda status: "manifests have changed" in (status["reason"] or ""))
    if then == "stopped":
        run.do("stop", "--now")
        assert run.until(lambda status: status["revision"] == 2)["state"] == "stopped"
        return
    apply(project, spec if then == "withdrawn" else sweep(2, "true"))
    run.until(lambda status: status["coordinator"] != changing["coordinator"])
    gates.open("all")
    assert run.until(lambda status: status["state"] == "succeeded")["revision"] == 1


@pytest.mark.slow
def test_half_of_a_change_is_not_taken_with_the_old_code(project):
    use_lab_registry(project)
    user = project.namespace.user
    project.write("score.sh", "echo loss=1\n")
    apply(project, sweep(1, "sh score.sh", metric={"name": "loss"}))
    run = find(project).wait()

    project.write("score.sh", "echo loss=2\n")
    longer = sweep(2, "sh score.sh", metric={"name": "loss"})
    file_config_map = render(project, longer, "--json").json["items"][0]
    user.text("apply", "-f", project.write("../file_config_map.json", json.dumps(file_config_map)))
    user.text("delete", "pod", "--selector=drover/part=coordinator")
    until(lambda: "different renderings" in refusal(run), "the refusal")

    apply(project, longer)
    run.until(lambda status: status["revision"] == 2)
    run.do("resume")
    assert run.column("value") == [1, 2]


@pytest.mark.slow
def test_a_rendered_queue_can_be_deleted_as_it_runs_and_applied_afresh(project, gates):
    use_lab_registry(project)
    project.write("data/a.csv", "")
    spec = {"script": "note $RANK; hold $RANK", "items": {"glob": "data/*.csv"}, "nodes": 2}
    path = project.root / "rendered.yaml"
    path.write_text(render(project, spec | {"secrets": ["TOKEN"]}).out)
    user = project.namespace.user
    user.text("apply", "--server-side", "-f", path)
    cause = "waits for TOKEN in the Secret trial-secrets; `drover render` prints the command"
    assert cause in project.drover("status", "trial", "--on", "kube", code=1).err
    assert cause in project.drover("ls", "--on", "kube").err
    give_token(project)
    gates.wait("0", "1")

    user.text("delete", "-f", path)
    user.text("apply", "--server-side", "-f", path)
    until(lambda: len(gates.notes()) >= 4, "both ranks to start afresh")
    gates.open("all")
    assert find(project).wait().column("item") == ["data/a.csv"]


@pytest.mark.slow
def test_a_rendered_service_that_scales_itself_rolls_over_when_applied_again(project):
    use_lab_registry(project)
    give_token(project)
    spec = {"script": SERVER, "serve": {"port": 8080}, "secrets": ["TOKEN"]}
    spec["autoscale"] = {"max": 2, "connections": 5}
    for word in ("old", "new"):
        apply(project, spec | {"env": {"WORD": word}})
        run = find(project)
        until(
            lambda run=run, word=word: (
                [page_of(project, pod["metadata"]["name"]) for pod in run.pods("replica")]
                == [f"{word} {SECRET}"]
            ),
            f"the {word} replica alone",
        )
    assert run.status()["revision"] == 2
    assert page_of(project, "service/trial") == f"new {SECRET}"

    apply(project, spec | {"serve": {"port": 8080, "service_port": 80}})
    service = ("get", "service/trial")
    until(lambda: project.namespace.user(*service)["spec"]["ports"][0]["port"] == 80, "its port")


@pytest.mark.slow
def test_a_service_with_fixed_replicas_is_three_plain_objects(project, gpu_nodes):
    use_lab_registry(project)
    give_token(project)
    spec = {"script": SERVER, "serve": {"port": 8080, "service_port": 80}, "parallel": 2}
    spec |= {"resources": {"gpu": 1}, "secrets": ["TOKEN"], "env": {"WORD": "$(TOKEN)"}}
    path = apply(project, spec, project.namespace.kubectl)
    namespace, deployment, service = yaml.safe_load_all(path.read_text())
    assert (namespace["kind"], namespace["metadata"]) == (
        "Namespace",
        {"name": project.namespace.name},
    )
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": "1"}
    assert service["spec"]["ports"][0]["port"] == 80

    user = project.namespace.user
    user.text("wait", "--for=condition=Available", "deployment/trial", "--timeout=120s")
    assert user("get", "deployment/trial")["spec"]["replicas"] == 2
    assert page_of(project, "service/trial") == f"$(TOKEN) {SECRET}"
    user.text("delete", "deployment/trial", "--cascade=background")
    user.text("delete", "pods", "--all", "--force")


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"workdir": "/"}], ids=["agent", "shell"])
def test_a_plain_replica_finds_the_driver_or_does_not_start(project, gpu_nodes, keys):
    def start_with(driver):
        gpu_nodes.set_driver("gpu", driver)
        user.text("delete", "pods", "--all", "--force")

    def has_ended_with(cause):
        states = [c for p in user.items("pods") for c in p["status"].get("containerStatuses", [])]
        ends = [state["lastState"].get("terminated", {}) for state in states]
        return any(end.get("exitCode") == 69 and cause in end.get("message", "") for end in ends)

    use_lab_registry(project)
    user = project.namespace.user
    spec = {"script": f"WORD=$LD_LIBRARY_PATH; {SERVER}", "serve": {"port": 8080}} | keys
    spec |= {"resources": {"gpu": 1}, "env": {"LD_LIBRARY_PATH": "/mine"}}
    apply(project, spec, project.namespace.kubectl)
    user.text("wait", "--for=condition=Available", "deployment/trial", "--timeout=120s")
    assert page_of(project, "service/trial") == "/mine:/usr/local/nvidia/lib64"
    for driver, cause in (("none", "/dev/nvidiactl"), ("k3s", "not the driver's libcuda.so.1")):
        start_with(driver)
        until(lambda cause=cause: has_ended_with(cause), f"a replica to miss {cause}")
    user.text("delete", "deployment/trial", "--cascade=background")
    user.text("delete", "pods", "--all", "--force")


@pytest.mark.slow
def test_a_coordinator_whose_claim_the_scheduler_missed_is_requeued_with_no_command(project):
    """The real scheduler's race cannot be forced, so the test takes its place for this pod."""

    def claim():
        (found,) = admin.items("persistentvolumeclaims")
        return found

    use_lab_registry(project)
    admin = project.namespace.kubectl
    *others, watcher, coordinator, root = render(project, sweep(1, "true"), "--json").json["items"]
    coordinator["spec"]["template"]["spec"]["schedulerName"] = "test"
    admin.create(*others, coordinator, root)
    until(lambda: claim()["status"]["phase"] == "Bound", "the claim")
    (pod,) = until(lambda: admin.items("pods"), "the pod")
    name, version = pod["metadata"]["name"], claim()["metadata"]["resourceVersion"]
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    condition["message"] = "pod has unbound immediate PersistentVolumeClaims. not found"
    status = {"status": {"conditions": [condition]}}
    admin.text("patch", "pod", name, "--subresource=status", "--patch-file=/dev/stdin", body=status)

    admin.create(watcher)
    until(lambda: claim()["metadata"]["resourceVersion"] != version, "the claim to be touched")
    admin.create(manifest("v1", "Binding", name, target={"kind": "Node", "name": "cpu"}))
    until_empty(lambda: admin.items("pods", "drover/part=bind-watcher"), "the watcher to go")
    assert find(project).wait().column("state") == ["succeeded"]


@pytest.mark.slow
def test_a_change_that_needs_a_new_secret_is_taken_once_that_exists(project):
    use_lab_registry(project)
    apply(project, sweep(1, "true"))
    run = find(project).wait()
    apply(project, sweep(1, "true", secrets=["TOKEN"]))
    until(lambda: "waits for TOKEN" in refusal(run), "the refusal")
    give_token(project)
    assert run.until(lambda status: status["revision"] == 2)["manifests_refusal"] is None


@pytest.mark.slow
def test_a_rendered_run_keeps_its_outputs_on_a_shared_volume_until_rm(project):
    use_lab_registry(project)
    size = {"requests": {"storage": "1Gi"}}
    claim = manifest(
        "v1",
        "PersistentVolumeClaim",
        "data",
        spec={"accessModes": ["ReadWriteMany"], "resources": size},
    )
    project.namespace.user.create(claim)
    spec = {"script": 'echo kept >"$DROVER_OUTPUT_DIR/model"', "storage": {"volume": "data"}}
    apply(project, spec | {"volumes": {"data": {"claim": "data", "mount": "/data"}}})
    run = find(project).wait()
    name = project.namespace.user("get", "pvc/data")["spec"]["volumeName"]
    folder = Path(project.cluster.kubectl("get", "pv", name)["spec"]["hostPath"]["path"])
    assert [path.read_text() for path in folder.rglob("model")] == ["kept\n"]
    run.do("rm", "--yes")
    assert not [*folder.rglob("model")]


@pytest.mark.slow
def test_a_rendered_run_adds_the_keys_that_its_secret_lacks_and_then_keeps_them(project, gates):
    """Release 0.1.0 stored only a token."""
    use_lab_registry(project)
    user = project.namespace.user
    assert "PRIVATE KEY" not in apply(project, sweep(1, "hold")).read_text()
    gates.wait("1.1")
    run = find(project)

    def restart_coordinator():
        user.text("delete", "pod", "--selector=drover/part=coordinator")
        run.status()
        return run.objects("secrets")[0]["data"]

    (secret,) = run.objects("secrets")
    assert restart_coordinator() == secret["data"]
    patch = json.dumps({"data": {"tls-key": None, "tls-public-key": None}})
    user.text("patch", "secret", secret["metadata"]["name"], "--patch", patch)
    renewed = restart_coordinator()
    assert renewed["token"] == secret["data"]["token"]
    assert renewed["tls-key"] != secret["data"]["tls-key"]
    gates.open("all")
    assert run.wait().column("state") == ["succeeded"]
