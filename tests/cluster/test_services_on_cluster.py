"""Services behind a Deployment. Starting one takes seconds, so each test has several events."""

import re
import shutil
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from harness import REPOSITORY, manifest, until

SITE = """
mkdir -p www
echo $VERSION $WORD $(hostname) >www/index.html
test $VERSION = broken || touch www/ready
exec httpd -f -p $DROVER_PORT -h www
"""


def site(version, port=8080):
    return {
        "script": SITE,
        "env": {"VERSION": version},
        "secrets": ["WORD"],
        "serve": {"port": port, "service_port": 80, "ready": "/ready"},
        "parallel": 2,
        "prometheus": 9400,
    }


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=60) as answer:
        return answer.read().decode().strip()


def pages(address):
    """What four connections are told. Any that fails raises."""
    return {get(f"http://{address}") for _ in range(4)}


def await_pages(address, expected):
    """For when a replica has crashed, and so a connection may fail."""

    def look():
        try:
            return pages(address) == expected
        except OSError:
            return False

    until(look, f"the pages {expected}")


def await_service(run, **fields):
    return run.until(lambda status: fields.items() <= (status["service"] or {}).items())


def ready_pods(run, count):
    """Their names, once no other pod is left."""

    def look():
        pods = run.pods("replica")
        states = [c for pod in pods for c in pod["status"].get("containerStatuses", [])]
        is_settled = len(pods) == count == sum(state["ready"] for state in states)
        return is_settled and [pod["metadata"]["name"] for pod in pods]

    return until(look, f"{count} ready pods")


def deployment_of(run):
    return next(iter(run.objects("deployments", "replica")), None)


def test_a_service_serves_on_through_faults_and_bad_updates(new_namespace, new_project):
    project = new_project(new_namespace(restricted=True))
    user = project.namespace.user
    project.override(settle_ms=1500)
    project.env["WORD"] = "first"
    user.create(manifest("v1", "Service", "taken", spec={"ports": [{"port": 1}]}))
    assert "has another named taken" in project.refuse(site("one"), name="taken")
    assert "DNS name" in project.refuse(site("one"), name="my_site")

    run = project.start(site("one"), name="web")
    address = run.forward()
    crasher, other = ready_pods(run, 2)
    old = {f"one first {pod}" for pod in (crasher, other)}
    await_pages(address, old)
    await_service(run, ready=2, address=f"web.{project.namespace.name}.svc", port=80)
    (coordinator,) = run.pods("coordinator")
    assert coordinator["metadata"]["annotations"]["prometheus.io/port"] == "9400"

    def fetch(url):
        return user.attempt("exec", other, "--", "timeout", "5", "wget", "-qO-", url).stdout.strip()

    until(lambda: fetch("http://web") in old, "an answer by DNS")
    assert "# TYPE drover_" in fetch(f"http://{coordinator['status']['podIP']}:9400/metrics")

    generation = deployment_of(run)["metadata"]["generation"]
    user.text("scale", "deployment", "--selector=drover/part=coordinator", "--replicas=0")
    until(lambda: not run.pods("coordinator"), "the coordinator to go")
    assert fetch("http://web") in old
    assert pages(run.forward()) == old
    user.text("exec", crasher, "--", "killall", "-KILL", "httpd")
    await_pages(address, old)
    await_service(run, ready=2)
    assert deployment_of(run)["metadata"]["generation"] == generation

    # The pod that replaces an old one meanwhile has the old file, port and secret.
    project.env["WORD"] = "second"
    project.start(site("broken", port=9090), name="web")
    until(lambda: len(run.pods("replica")) == 3, "a new pod")
    user.attempt("exec", crasher, "--", "kill", "1")
    until(lambda: crasher not in [pod["metadata"]["name"] for pod in run.pods("replica")])
    workers = await_service(run, ready=2, updated=0, rollout="going")["workers"]
    await_pages(address, {f"one first {worker['pod']}" for worker in workers if worker["ready"]})

    del project.env["WORD"]
    project.finish(site("two", port=9090), name="web")
    assert pages(address) == {f"two second {pod}" for pod in ready_pods(run, 2)}

    run.do("scale", 1)
    uid = deployment_of(run)["metadata"]["uid"]
    user.text("delete", "deployments,services", "--selector=drover/part=replica", "--wait=false")
    until(lambda: (made := deployment_of(run)) and made["metadata"]["uid"] != uid, "a new one")
    run.until(lambda status: "Service has been deleted" in (status["service"].get("trouble") or ""))
    run.do("stop")
    assert deployment_of(run)["spec"]["replicas"] == 0
    run.do("resume", "--detach")
    assert {page.rpartition(" ")[0] for page in pages(address)} == {"two second"}
    assert len(run.objects("services", "replica")) == 1


def trickle(url, done):
    """Too light to count as load. It raises at the first failure."""
    answers = 0
    while not done.wait(0.5):
        answers += get(url) == '{"ready": true}'
    return answers


def start_load(project, address):
    source = (project.folder / "load.py").read_text()
    command = ["python3", "-c", source, address, "--seconds=3600"]
    container = {"name": "load", "image": project.profile["image"], "command": command}
    spec = {"containers": [container], "restartPolicy": "Never"}
    project.namespace.user.create(manifest("v1", "Pod", "load", spec=spec))


def end_load(user):
    user.attempt("exec", "load", "--", "kill", "1")
    until(lambda: user("get", "pod/load")["status"]["phase"] != "Running", "the load to end")
    return user.text("logs", "load")


@pytest.mark.slow
@pytest.mark.image("sklearn")
def test_load_takes_the_example_to_four_gpus_and_back_across_an_update(project, gates, gpu_nodes):
    """The node has four GPUs, so the update has to make its own room."""
    shutil.copytree(REPOSITORY / "examples/serve", project.folder, dirs_exist_ok=True)
    spec = yaml.safe_load((project.folder / "gpu.yaml").read_text())
    del spec["image"], spec["install"]

    # The stand-in GPU is as busy as a replica's processes, which get little of a small machine.
    spec["autoscale"] |= {"gpu_percent": 5, "warm_up": "1s", "up_after": "1s", "down_after": "4s"}
    project.override(settle_ms=3000, capacity_wait_ms=1000)
    run = project.start(spec, name="reader")
    ready_pods(run, 1)

    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        light = pool.submit(trickle, f"http://{run.forward()}/healthz", done)
        try:
            start_load(project, "reader:80")
            old = ready_pods(run, 4)
            with (project.folder / "serve.py").open("a") as code:
                code.write("# The second version.\n")
            project.finish(spec, name="reader")
            assert not {*ready_pods(run, 4)} & {*old}
            report = end_load(project.namespace.user)
            ready_pods(run, 1)
        finally:
            done.set()
        assert light.result() > 0
    assert re.fullmatch(r"answered=[1-9]\d* failed=0\n", report)
    status = await_service(run, replicas=1, updated=1, rollout="done")
    assert all("gpu_percent" in choice["reason"] for choice in status["autoscale"]["decisions"])
    assert status["setbacks"] == []


@pytest.mark.slow
def test_a_resume_after_a_failing_rollout_goes_back_to_what_served(project):
    project.env["WORD"] = "word"
    run = project.start(site("one") | {"parallel": 1}, name="web")
    await_service(run, ready=1, rollout="done")
    crashing = {"script": "exit 3", "parallel": 1, "retries": 0}
    project.finish(site("two", port=9090) | crashing, name="web", code=1)
    run.do("stop")
    assert "goes back to revision 1" in run.do("resume", "--detach").err
    await_service(run, ready=1, rollout="done")
    (pod,) = ready_pods(run, 1)
    await_pages(run.forward(), {f"one word {pod}"})
