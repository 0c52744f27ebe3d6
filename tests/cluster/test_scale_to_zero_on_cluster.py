"""Services that sleep, as a client in their namespace sees them through the Service."""

import signal
import time
import urllib.request

import pytest
from harness import manifest, until
from harness.registry import use_lab_registry
from harness.waiting import until_empty

SITE = """
mkdir -p www
echo $VERSION $(hostname) >www/index.html
test $VERSION = broken && exit 3
while test -e /mnt/data/loading; do sleep 0.1; done
exec httpd -f -p $DROVER_PORT -h www
"""

# Bursts of requests, with pauses that end before, during and after the change to sleep.
STREAM = """
for pause in $0; do
    sleep $pause
    for i in 1 2 3 4; do (wget -qO- http://web 2>/dev/null || echo failed) & done
    wait
done
echo end
"""


def site(version="one", **rule):
    return {
        "script": SITE,
        "env": {"VERSION": version},
        "serve": {"port": 8080, "service_port": 80, "ready": "/"},
        "autoscale": {"min": 0, "down_after": "1s"} | rule,
    }


class Caller:
    """A pod beside the service."""

    def __init__(self, project):
        self.user = project.namespace.user
        container = {"name": "c", "image": project.profile["image"], "command": ["sleep", "3600"]}
        spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
        self.user.create(manifest("v1", "Pod", "caller", spec=spec))
        self.count = 0

    def start(self, script, argument=""):
        """Returns a function that gives what the script has printed so far."""
        until(lambda: self.user("get", "pod/caller")["status"]["phase"] == "Running", "the caller")
        self.count += 1
        log = f"/dev/shm/{self.count}"
        line = f'sh -c "$0" "$1" >>{log} 2>&1 </dev/null &'
        self.user.text("exec", "caller", "--", "sh", "-c", line, script, argument)
        return lambda: self.user.attempt("exec", "caller", "--", "cat", log).stdout.splitlines()

    def send(self):
        """Starts one request, and returns a function that waits for its answer."""
        read = self.start("wget -qO- http://web 2>/dev/null || echo failed")
        return lambda: until(read, "an answer")[0]

    def ask(self):
        return self.send()()


def await_service(run, **fields):
    return run.until(lambda status: fields.items() <= (status["service"] or {}).items())


def await_sleep(run):
    await_service(run, sleep="asleep")
    until_empty(lambda: [pod["metadata"]["name"] for pod in run.pods("replica")], "no replica")


def selected(run):
    (service,) = run.objects("services", "replica")
    return service["spec"]["selector"].get("drover/part")


def endpoint_ports(run):
    slices = run.project.namespace.user.items("endpointslices", "kubernetes.io/service-name=web")
    return {port["port"] for part in slices if part["endpoints"] for port in part["ports"]}


def test_it_sleeps_and_a_connection_through_its_service_wakes_it(project):
    project.override(settle_ms=300, sample_ms=100)
    caller = Caller(project)
    run = project.start(site(down_after="0.2s"), name="web")
    await_service(run, sleep="asleep")
    until(lambda: caller.ask().startswith("one "), "its node to follow so quick a change")
    decisions = run.do("status", "--decisions", "--json").json
    assert [decision["to"] for decision in decisions[:3]] == [1, 0, 1]


@pytest.mark.slow
def test_no_request_of_a_stream_fails_across_sleeps_and_wakes(project):
    project.override(settle_ms=2000)
    caller = Caller(project)
    run = project.start(site(), name="web")
    await_sleep(run)
    assert endpoint_ports(run) == {7472}
    pauses = [0, 3, 4, 5, 6, 7, 8, 12, 12]
    read = caller.start(STREAM, " ".join(map(str, pauses)))
    for count in range(len(pauses)):
        until(lambda count=count: time.sleep(1) or len(read()) > 4 * (count + 1), "the answers")
    *answers, _ = read()
    assert [answer.split()[0] for answer in answers] == ["one"] * 4 * len(pauses)
    assert len(set(answers)) >= 3
    assert run.status()["setbacks"] == []


@pytest.mark.slow
def test_short_requests_and_idle_connections_keep_it_awake_and_bypass_the_coordinator(project):
    project.override(settle_ms=1000)
    caller = Caller(project)
    run = project.start(site(down_after="6s"), name="web")
    read = caller.start("until test -e /dev/shm/end; do wget -qO- http://web; sleep 1; done")
    until(lambda: any(line.startswith("one") for line in read()), "an answer")
    until(lambda: selected(run) == "replica", "the Service to leave the coordinator out")
    (service,) = run.objects("services", "replica")
    time.sleep(12)
    held = caller.start("touch /dev/shm/end; sleep 13 | nc web 80; echo end")
    time.sleep(11)
    assert run.objects("services", "replica") == [service]
    assert endpoint_ports(run) == {8080}
    until(held, "the idle connection to end")
    await_sleep(run)


@pytest.mark.slow
def test_a_coordinator_is_lost_while_it_sleeps_wakes_and_is_awake(project, share):
    project.override(settle_ms=1000)
    user = project.namespace.user
    caller = Caller(project)
    run = project.start(site(down_after="5s"), name="web")
    await_sleep(run)

    def scale_coordinator(count):
        user.text("scale", "deployment", "-l", "drover/part=coordinator", f"--replicas={count}")
        until(lambda: len(run.pods("coordinator")) == count, "the coordinator's pod")

    scale_coordinator(0)
    assert caller.ask() == "failed"
    scale_coordinator(1)
    await_service(run, sleep="asleep")
    assert not run.pods("replica")

    (share / "loading").touch()
    until(lambda: endpoint_ports(run) == {7472}, "the new coordinator behind the Service")
    time.sleep(2)
    held = caller.send()
    await_service(run, sleep="waking", held=1)
    run.signal("coordinator", signal.SIGKILL)
    assert held() == "failed"
    (share / "loading").unlink()
    read = caller.start("until test -e /dev/shm/end; do wget -qO- http://web; sleep 0.3; done")
    until(lambda: any(line.startswith("one") for line in read()), "an answer")

    until(lambda: selected(run) == "replica", "the Service to leave the coordinator out")
    time.sleep(2)
    before = len(read())
    scale_coordinator(0)
    time.sleep(6)
    scale_coordinator(1)
    await_service(run, sleep="awake")
    answers = read()[before:]
    assert len(answers) > 5
    assert len(set(answers)) == 1
    caller.start("touch /dev/shm/end")
    await_sleep(run)


def get(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{address}", timeout=120) as answer:
        return answer.read().decode().split()[0]


@pytest.mark.slow
def test_forward_updates_and_a_stop_in_a_hardened_namespace(new_namespace, new_project):
    project = new_project(new_namespace(hardened=True))
    project.override(settle_ms=500)
    run = project.start(site(), name="web")
    await_sleep(run)
    address = run.forward()
    assert get(address) == "one"

    await_sleep(run)
    project.finish(site(down_after="2s"), name="web")
    assert selected(run) == "coordinator"
    project.finish(site("broken") | {"retries": 0}, name="web", code=1)
    assert get(address) == "one"
    project.finish(site("two"), name="web")
    assert get(address) == "two"

    await_sleep(run)
    run.do("stop")
    run.do("resume", "--detach")
    await_sleep(run)
    project.finish(site("two", min=1, max=2, connections=5), name="web")
    assert get(address) == "two"
    until(lambda: selected(run) == "replica", "the Service to leave the coordinator out")


@pytest.mark.slow
def test_it_gives_back_the_only_gpu_and_an_update_needs_no_second(
    new_namespace, new_project, gpu_nodes
):
    project = new_project(new_namespace(quota={"requests.nvidia.com/gpu": "1"}))
    project.override(settle_ms=500, capacity_wait_ms=3000)
    gpu = {"resources": {"gpu": 1}}
    run = project.start(site() | gpu, name="web")
    await_sleep(run)
    project.finish({"command": "true"} | gpu, name="other")
    address = run.forward()
    assert get(address) == "one"
    await_sleep(run)
    project.finish(site("two") | gpu, name="web")
    assert get(address) == "two"


@pytest.mark.slow
def test_a_rendered_service_sleeps_on_through_a_new_coordinator(project):
    use_lab_registry(project)
    project.override(settle_ms=500)
    caller = Caller(project)
    project.write("web.yaml", site())
    rendered = project.root / "rendered.yaml"
    rendered.write_text(project.drover("render", "web.yaml", "--on", "kube").out)
    project.namespace.user.text("apply", "-f", rendered)
    until(lambda: project.drover("status", "web", "--on", "kube", code=None).out, "the run")
    run = project.run("web")
    await_sleep(run)
    (service,) = run.objects("services", "replica")
    project.namespace.user.text("delete", "pods", "-l", "drover/part=coordinator")
    await_service(run, sleep="asleep")
    assert run.objects("services", "replica") == [service]
    until(lambda: caller.ask().startswith("one "), "the new coordinator to be behind the Service")


@pytest.mark.slow
def test_a_network_policy_that_would_keep_it_from_waking_is_refused(project):
    rule = {"podSelector": {}, "ingress": [{"ports": [{"port": 8080}, {"port": 7471}]}]}
    project.namespace.user.create(
        manifest("networking.k8s.io/v1", "NetworkPolicy", "few", spec=rule)
    )
    assert "NetworkPolicy few keeps clients" in project.refuse(site(), name="web")
    assert not project.namespace.run_objects()
