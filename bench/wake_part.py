"""What drover adds to a replica's own start when a connection wakes a service from zero."""

import contextlib
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

import lab
import runs
from cluster_parts import find_free_port
from parts import Figure, Settings
from workload import HERE, BenchError, Place, Workload, note

LOCAL_WAKES = 10
LAB_WAKES = 10
LIMIT_S = 1
PATIENCE_S = 120
POLL_S = 0.5
CLIENT = Path(__file__).with_name("wake_client.py").read_text()

# It takes a while to load, as a model does. Two times half a second apart are used, so that
# neither contender can be in step with a probe that comes once a second.
SERVER = """
import http.server, sys, time
time.sleep(float(sys.argv[2]))
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer((sys.argv[3], int(sys.argv[1])), Handler).serve_forever()
"""
LOADS_S = (2.0, 2.5)


def server_command(python: str, port: object, load_s: float, host: str) -> list[str]:
    return [python, "-c", SERVER, str(port), str(load_s), host]


def wait_for(test: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not test():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(POLL_S)


@contextlib.contextmanager
def client(python: Sequence[str], host: str, port: int, mode: str) -> Iterator[Callable[[], float]]:
    """Gives a function that returns when the next request was answered. The lab's pods have this
    machine's clock."""
    argv = [*python, "-c", CLIENT, host, str(port), mode]
    with subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def read() -> str:
            if not process.stdout or not (line := process.stdout.readline()):
                raise BenchError(f"a request to {host} failed")
            return line

        def request() -> float:
            print(file=process.stdin, flush=True)
            return float(read())

        read()
        yield request


@contextlib.contextmanager
def sleeping_service(
    binary: Path, place: Place, command: list[str], port: int
) -> Iterator[Callable[[], None]]:
    """Gives a function that returns once the service sleeps and has no worker."""
    of_a_sweep = dict.fromkeys(["method", "seed", "run_cap", "parallel", "metric", "parameters"])
    keys = {"serve": {"port": port, "ready": "/"}, "autoscale": {"min": 0, "down_after": "1s"}}
    with runs.started(binary, Workload(command, 1, place=place, keys=of_a_sweep | keys)) as run:

        def sleeps() -> bool:
            status = run.ask("status")
            return status["service"]["sleep"] == "asleep" and not status["workers"]

        run.wait_until_running()
        yield lambda: wait_for(sleeps, "the service to sleep")


def time_wake(await_sleep: Callable[[], None], request: Callable[[], float]) -> float:
    await_sleep()
    time.sleep(1 + random.random())  # A request may come at any moment of a periodic check.
    start = time.monotonic()
    return request() - start


def compare(where: str, peer: str, pairs: list[tuple[float, float]]) -> Iterator[Figure]:
    own, woken = (median(times) for times in zip(*pairs, strict=True))
    added = [with_drover - alone for alone, with_drover in pairs]
    yield Figure(f"To the first answer {where}: {peer}, and waking", f"{own:.2f} s, {woken:.2f} s")
    yield Figure(
        f"Added by drover {where}: median, and most of {len(pairs)}",
        f"{median(added):.2f} s, {max(added):.2f} s",
        f"median under {LIMIT_S} s",
        median(added) < LIMIT_S,
    )


def time_plain_process(load_s: float) -> float:
    port = find_free_port()
    command = server_command(sys.executable, port, load_s, "127.0.0.1")
    with client([sys.executable], "127.0.0.1", port, "retry") as request:
        start = time.monotonic()
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                return request() - start
            finally:
                server.kill()


def wake_locally(binary: Path) -> Iterator[Figure]:
    pairs = []
    for load_s in LOADS_S:
        port = find_free_port()
        command = server_command(sys.executable, "${port}", load_s, "127.0.0.1")
        with (
            sleeping_service(binary, HERE, command, port) as await_sleep,
            client([sys.executable], "127.0.0.1", port, "once") as request,
        ):
            for _ in range(LOCAL_WAKES // len(LOADS_S)):
                await_sleep()
                pairs.append((time_plain_process(load_s), time_wake(await_sleep, request)))
                note(f"locally, alone and woken: {pairs[-1][0]:.2f} s, {pairs[-1][1]:.2f} s")
    yield from compare("locally", "the command alone", pairs)


def plain_objects(image: str, command: list[str]) -> list[dict[str, object]]:
    """With the probe that drover gives a service's replicas, and the quickest that is allowed."""
    probe = {"httpGet": {"port": 8080, "path": "/"}, "periodSeconds": 1}
    container = {"name": "server", "image": image, "command": command, "readinessProbe": probe}
    labels = {"app": "plain"}
    pod = {"containers": [container], "terminationGracePeriodSeconds": 0}
    template = {"metadata": {"labels": labels}, "spec": pod}
    deployment = {"replicas": 0, "selector": {"matchLabels": labels}, "template": template}
    service = {"selector": labels, "ports": [{"port": 8080}]}
    named = {"metadata": {"name": "plain"}}
    return [
        {"apiVersion": "apps/v1", "kind": "Deployment", "spec": deployment} | named,
        {"apiVersion": "v1", "kind": "Service", "spec": service} | named,
    ]


def time_plain_deployment(namespace: lab.Namespace, request: Callable[[], float]) -> float:
    """The clock starts when kubectl has returned, so kubectl's own time is not held against it."""
    time.sleep(1 + random.random())
    namespace.kubectl("scale", "deployment/plain", "--replicas=1")
    start = time.monotonic()
    seconds = request() - start
    namespace.kubectl("scale", "deployment/plain", "--replicas=0")
    wait_for(lambda: not namespace.kubectl("get", "pods", "-lapp=plain", "-oname"), "no pod")
    return seconds


def wake_on_lab(binary: Path, namespace: lab.Namespace) -> Iterator[Figure]:
    image = lab.lab("image", "python")
    place = Place(namespace.prefix, ("--on", "kube", "--set", f"image={image}"))
    namespace.kubectl("run", "caller", f"--image={image}", "--command", "--", "sleep", "3600")
    namespace.kubectl("wait", "pod/caller", "--for=condition=Ready", "--timeout=2m")
    python = [*namespace.prefix, "kubectl", "exec", "-i", "caller", "--", "python3"]
    pairs = []
    for load_s in LOADS_S:
        command = server_command("python3", 8080, load_s, "0.0.0.0")
        objects = {"apiVersion": "v1", "kind": "List", "items": plain_objects(image, command)}
        namespace.kubectl("apply", "-f", "-", stdin=json.dumps(objects))
        with (
            sleeping_service(binary, place, command, 8080) as await_sleep,
            client(python, runs.NAME, 8080, "once") as request,
            client(python, "plain", 8080, "retry") as plain_request,
        ):
            for _ in range(LAB_WAKES // len(LOADS_S)):
                await_sleep()
                alone = time_plain_deployment(namespace, plain_request)
                pairs.append((alone, time_wake(await_sleep, request)))
                note(f"on the lab, plain and woken: {pairs[-1][0]:.2f} s, {pairs[-1][1]:.2f} s")
    yield from compare("on a cluster", "scaling a plain Deployment", pairs)


def wake(settings: Settings) -> Iterator[Figure]:
    yield from wake_locally(settings.binary)
    if obstacle := lab.find_obstacle():
        note(f"THE CLUSTER IS SKIPPED: {obstacle}")
        return
    with lab.namespace() as namespace:
        yield from wake_on_lab(settings.binary, namespace)
