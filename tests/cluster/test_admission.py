"""Runs in namespaces whose admission policies refuse an ordinary pod."""

import contextlib
import json
import shutil
import urllib.request

import pytest
from harness import manifest, sweep, until
from harness.browser import Browser, serve
from harness.registry import use_lab_registry
from harness.run import read_tree
from harness.webhook import Webhook

JOB = {"command": "true"}
FIRST_ID = 1000680000
SMALL = {"cpu": 0.1}  # The lab's nodes have few cores, and tests share them.
TEAM_LABEL = {"metadata": {"labels": {"team": "vision"}}}

hardened = pytest.mark.usefixtures("every_policy")


@pytest.fixture
def every_policy(project):
    project.namespace.harden()


@pytest.fixture
def webhook(project, tmp_path):
    with Webhook(project.namespace, tmp_path) as webhook:
        yield webhook


def container_of(pod):
    return pod["spec"]["containers"][0]


def worker_at(run, gate):
    run.project.gates.wait(gate)
    return next(pod for pod in run.pods("worker") if "deletionTimestamp" not in pod["metadata"])


def put_to_sleep(run):
    run.project.namespace.user.text("scale", "deployments", "--all", "--replicas=0")
    run.wait_until_asleep()


def as_administrator(project):
    project.configure(namespace=project.namespace.name)
    project.env["KUBECONFIG"] = str(project.cluster.kubectl.kubeconfig)


def apply_rendered(project, spec, **env):
    """A user may not apply the Namespace of a plain service."""
    use_lab_registry(project)
    project.write("trial.yaml", spec)
    printed = project.drover("render", "trial.yaml", "--on", "kube", "--json", env=env)
    objects = [item for item in printed.json["items"] if item["kind"] != "Namespace"]
    path = project.root / "rendered.json"
    path.write_text(json.dumps(printed.json | {"items": objects}))
    project.namespace.user.text("apply", "-f", path)
    return printed


def lacks_team(request):
    if "team" not in request["object"]["metadata"].get("labels", {}):
        return "\n\npod was blocked:\n  rule: 'every pod needs a team'\n"
    return None


def after_dry_runs(rule):
    return lambda request: None if request["dryRun"] else rule(request)


@hardened
def test_an_ordinary_sweep_runs_under_every_policy_and_is_told_its_limits(project, gates):
    added = "to be admitted, each worker gets limits of 1 CPU and 2Gi of memory, and probes"
    assert added in project.drover("doctor", "--on", "kube").out
    run = project.start(sweep(2, 'hold; echo done >"$DROVER_OUTPUT_DIR/out"'))
    assert added in run.client.err
    assert "the coordinator gets limits of 500m CPU and 512Mi of memory" in run.client.err
    size = {"cpu": "1", "memory": "2Gi"}
    assert container_of(worker_at(run, "1.1"))["resources"] == {"limits": size, "requests": size}

    assert added in run.status()["additions"]

    run.do("stop")
    put_to_sleep(run)
    resumed = run.do("resume", "--update", "--detach", "--set=resources.cpu=0.1")
    assert "each worker gets limits of 2Gi of memory, and probes" in resumed.err
    assert container_of(worker_at(run, "1.2"))["resources"]["limits"] == size | {"cpu": "100m"}
    gates.open("all")
    assert run.wait().pull() == {"1/out": "done\n", "2/out": "done\n"}


def test_a_refusal_is_quoted_with_the_key_that_satisfies_it(project, webhook):
    words = "pod was blocked: rule: 'every pod needs a team'"
    webhook.rule = lacks_team
    assert f"{words}; give the pod what is wanted with `coordinator_pod`" in project.refuse(JOB)
    project.configure(coordinator_pod=TEAM_LABEL)
    assert f"{words}; give the pod what is wanted with `pod`" in project.refuse(JOB)

    webhook.rule = after_dry_runs(lacks_team)
    run = project.follow(JOB)
    run.client.expect(f"{words}; change `pod`")
    run.do("stop")
    run.do("resume", "--set=pod.metadata.labels.team=vision")
    assert run.outcomes() == [("succeeded", 1)]


@pytest.mark.slow
@hardened
@pytest.mark.parametrize("is_administrator", [False, True])
def test_helpers_and_a_coordinator_with_a_shared_volume_are_admitted(
    project, share, is_administrator
):
    if is_administrator:
        as_administrator(project)
    project.write("rows/1", "one\n")
    project.drover("volume", "cp", "rows", "data:in", "--on", "kube")
    script = 'cp /mnt/data/in/1 "$DROVER_OUTPUT_DIR/row"'
    run = project.finish({"script": script, "storage": {"volume": "data"}, "resources": SMALL})
    assert read_tree(share / run.status()["storage"]["path"]) == {"outputs/1-1/row": b"one\n"}
    assert "warning" not in run.do("rm", "--yes").err
    assert list((share / "runs").iterdir()) == []


@pytest.mark.slow
@hardened
def test_an_administrator_whose_dry_run_passes_gets_a_coordinator_too(project):
    as_administrator(project)
    run = project.finish(JOB | {"resources": SMALL})
    (deployment,) = run.objects("deployments")
    assert "fsGroup" not in deployment["spec"]["template"]["spec"]["securityContext"]
    project.namespace.user.text("delete", "deployments", "--all")
    run.wait_until_asleep()
    assert run.outcomes() == [("succeeded", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("is_exempt", [False, True])
def test_added_limits_are_printed_once_whoever_finds_them(project, gates, webhook, is_exempt):
    def needs_limits(request):
        is_user = not request["userInfo"]["username"].split(":")[-1].startswith("drover-")
        limits = container_of(request["object"]).get("resources", {}).get("limits", {})
        passes = "memory" in limits or (is_exempt and is_user and request["dryRun"])
        return None if passes else "no limits"

    webhook.rule = needs_limits
    run = project.follow({"command": "hold", "resources": SMALL})
    gates.wait("1.1")
    run.client.expect("to be admitted, each worker gets limits of 16Gi of memory")
    gates.open("all")
    run.wait()
    run.client.wait()
    assert run.client.err.count("each worker gets") == 1
    assert run.client.err.count("the coordinator gets limits") == 1


@pytest.mark.slow
@hardened
def test_a_queue_with_an_init_container_and_a_gang_are_admitted(project):
    first = {"name": "first", "image": project.profile["image"], "command": ["true"]}
    queue = {"command": "echo ${item}", "items": {"list": ["a", "b"]}, "prepare": "true"}
    queue["profiles"] = {"kube": {"pod": {"spec": {"initContainers": [first]}}}}
    assert project.finish(queue, name="queue").log(2) == "b\n"
    gang = {"script": "echo $RANK of $WORLD_SIZE", "nodes": 2, "resources": SMALL}
    assert "0 of 2" in project.finish(gang, name="gang").log()


@pytest.mark.slow
@hardened
def test_a_job_with_a_gpu_gets_memory_for_it(project, gates, gpu_nodes):
    run = project.start({"command": "hold", "resources": {"gpu": 1}})
    assert "limits of 1 CPU and 8Gi of memory" in run.client.err
    limits = container_of(worker_at(run, "1.1"))["resources"]["limits"]
    assert limits == {"cpu": "1", "memory": "8Gi", "nvidia.com/gpu": "1"}
    gates.open("all")
    run.wait()


@pytest.mark.slow
@hardened
def test_a_service_is_admitted_and_keeps_its_own_readiness_probe(project):
    project.write("www/index.html", "hello")
    run = project.start({"command": "httpd -f -p 8080 -h www", "serve": {"port": 8080}})
    run.until(lambda status: (status["service"] or {}).get("ready") == 1)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert opener.open(f"http://{run.forward()}", timeout=60).read() == b"hello"
    (replica,) = run.pods("replica")
    assert "tcpSocket" in container_of(replica)["readinessProbe"]
    probe = container_of(replica)["livenessProbe"]["exec"]["command"]
    project.namespace.user.text("exec", replica["metadata"]["name"], "--", *probe)


@pytest.mark.slow
@hardened
def test_a_rendered_run_is_admitted_and_shows_its_limits(project, gates):
    apply_rendered(project, {"command": "hold", "resources": SMALL})
    gates.wait("1.1")
    shown = project.drover("status", "trial", "--on", "kube").out
    assert "each worker gets limits of 2Gi of memory, and probes" in " ".join(shown.split())
    with contextlib.closing(Browser()) as browser:
        browser.open(serve(project, "trial"))
        browser.expect("#summary", "each worker gets limits of 2Gi of memory, and probes")
    gates.open("all")
    assert project.run("trial").wait().outcomes() == [("succeeded", 1)]


@pytest.mark.slow
@hardened
def test_a_run_that_is_rendered_with_no_cluster_needs_a_key_only_for_its_ids(project):
    def status():
        return project.drover("status", "trial", "--on", "kube", code=None)

    apply_rendered(project, JOB, KUBECONFIG="/dev/null")
    assert "fsGroup is not the group of this namespace; `coordinator_pod`" in status().err
    project.configure(coordinator_pod={"spec": {"securityContext": None}})
    apply_rendered(project, JOB, KUBECONFIG="/dev/null")
    until(lambda: status().out, "the run")
    assert project.run("trial").wait().outcomes() == [("succeeded", 1)]


@pytest.mark.slow
@hardened
def test_a_rendered_plain_service_is_admitted_and_is_told_its_limits(project):
    service = {"command": "httpd -f -p 8080", "serve": {"port": 8080}, "workdir": "/"}
    service["pod"] = {"spec": {"terminationGracePeriodSeconds": 1}}  # httpd ignores SIGTERM.
    printed = apply_rendered(project, service | {"resources": SMALL})
    assert "each worker gets limits of 2Gi of memory, and probes" in printed.err
    user = project.namespace.user
    user.text("rollout", "status", "deployment/trial", "--timeout=100s")
    probe = "jsonpath={.spec.template.spec.containers[0].livenessProbe}"
    assert "tcpSocket" in user.text("get", "deployment/trial", "-o", probe)
    user.text("delete", "deployment,service", "trial")


@pytest.mark.slow
def test_a_task_that_outgrows_an_added_limit_is_told_the_key(new_namespace, new_project):
    project = new_project(new_namespace(quota={"limits.memory": "800Mi"}))
    greedy = "dd if=/dev/zero of=/dev/null bs=300M count=1"
    run = project.finish({"command": greedy, "retries": 0}, code=1)
    assert "each worker gets limits of 256Mi of memory" in run.client.err
    assert "resources.memory" in run.results()[0]["reason"]


@pytest.mark.slow
def test_a_task_that_an_added_limit_slows_is_told_the_key(new_namespace, new_project):
    project = new_project(new_namespace(quota={"limits.cpu": "700m"}))
    run = project.start({"script": "echo begun; while true; do true; done"})
    run.until(lambda status: status["running"])
    until(lambda: "slowed by a limit of 125m CPU" in run.log(), "the note")
    assert "`resources.cpu`" in run.log()


@pytest.mark.slow
def test_a_late_refusal_of_the_coordinator_or_a_helper_is_quoted(project, share, webhook):
    advice = "'every pod needs a team'; give the pod what is wanted with `coordinator_pod`"
    webhook.rule = after_dry_runs(lacks_team)
    assert advice in project.refuse(JOB)
    assert advice in project.drover("volume", "ls", "data:", "--on", "kube", code=2).err

    project.configure(coordinator_pod=TEAM_LABEL)
    run = project.finish(JOB | {"storage": {"volume": "data"}, "pod": TEAM_LABEL})
    webhook.rule = lambda request: "closed for the night"
    put_to_sleep(run)
    assert "closed for the night; `coordinator_pod`" in run.do("results", code=2).err
    webhook.rule = lacks_team
    assert "warning" not in project.elsewhere("rm", "trial", "--yes").err


@pytest.mark.slow
def test_a_late_refusal_of_a_replica_is_quoted(project, webhook):
    project.configure(coordinator_pod=TEAM_LABEL)
    webhook.rule = after_dry_runs(lacks_team)
    run = project.follow({"command": "httpd -f -p 8080", "serve": {"port": 8080}})
    run.client.expect("'every pod needs a team'; change `pod`")


@pytest.fixture
def fresh_disk(project, cluster):
    """The run's volume belongs to root, as a new disk does, and the kubelet applies `fsGroup`."""
    name = project.namespace.name
    folder = cluster.folder / f"{name}-disk"
    folder.mkdir(mode=0o755)
    anywhere = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "Exists"}]}
    volume = {
        "storageClassName": name,
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "10Gi"},
        "local": {"path": str(folder)},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [anywhere]}},
    }
    cluster.kubectl.create(manifest("v1", "PersistentVolume", name, spec=volume))
    project.configure(storage={"class": name})
    yield folder
    project.remove_runs()
    cluster.kubectl.text("delete", "pv", name, "--wait=false")
    shutil.rmtree(folder)


@pytest.mark.slow
@hardened
def test_the_volume_is_writable_with_ids_that_admission_fills_in(project, webhook, fresh_disk):
    def fill_in(request):
        context = request["object"]["spec"].setdefault("securityContext", {})
        context.setdefault("fsGroup", FIRST_ID)
        context.setdefault("runAsUser", FIRST_ID)

    webhook.rule = fill_in
    run = project.finish({"command": "id -u", "resources": SMALL})
    assert run.log() == f"{FIRST_ID}\n"
    assert (fresh_disk / "run").stat().st_uid == FIRST_ID


@pytest.mark.slow
@hardened
def test_the_volume_is_writable_for_root_where_the_group_is_dropped(project, fresh_disk):
    project.finish(JOB | {"resources": SMALL})
    assert (fresh_disk / "run").stat().st_uid == 0


@pytest.mark.slow
@hardened
@pytest.mark.image("busybox-nonroot")
def test_a_user_who_cannot_write_to_the_volume_is_told_the_key(project, fresh_disk):
    assert "set `coordinator_pod.spec.securityContext.fsGroup`" in project.refuse(JOB)


@pytest.mark.slow
def test_a_policy_that_comes_in_the_middle_of_a_run_is_quoted_and_then_met(project, gates):
    run = project.follow(sweep(2, "hold", resources=SMALL))
    gates.wait("1.1")
    project.namespace.harden("limits")
    run.do("scale", 2)
    run.client.expect("every container needs limits for cpu and memory; change `resources` or")
    run.do("stop")
    run.do("resume", "--detach")
    assert container_of(worker_at(run, "2.1"))["resources"]["limits"]["memory"] == "16Gi"
    gates.open("all")
    run.wait()
