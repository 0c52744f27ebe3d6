"""The Kubernetes client against a real server. tests/kube has what one cannot be made to do."""

import base64
import hashlib
import random
import select
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import manifest, until
from harness.certificates import Certificate
from harness.driver import Plugin, read_to_end

MIB = 2**20
LARGE = 200 * MIB
ECHO, SINK, DIGEST, SOURCE, CLOSED = range(8001, 8006)
SERVICES = {
    ECHO: "cat",
    SINK: "sha256sum >/tmp/next; mv /tmp/next /tmp/digest",
    DIGEST: "cat /tmp/digest",
    SOURCE: f"head -c {LARGE} /dev/zero",
}


def config_map(name, labels=None, **data):
    return manifest("v1", "ConfigMap", name, labels, data=data)


def names(objects):
    return [item["metadata"]["name"] for item in objects]


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.fixture
def connect(new_driver, cluster, namespace):
    def make(user=None, **settings):
        user = {"token": namespace.token} if user is None else user
        return new_driver(**settings).open(cluster.entry, user, namespace.name)

    return make


@pytest.fixture
def kube(connect):
    return connect()


@pytest.fixture
def pod(cluster, namespace):
    """One that serves each of SERVICES."""
    script = "".join(f"nc -ll -p {port} -e sh -c '{what}' & " for port, what in SERVICES.items())
    listening = f"[ $(netstat -ltn | grep -c :800) = {len(SERVICES)} ]"
    container = {
        "name": "main",
        "image": cluster.image("busybox"),
        "command": ["sh", "-c", script + "wait"],
        "readinessProbe": {"exec": {"command": ["sh", "-c", listening]}, "periodSeconds": 1},
    }
    namespace.user.create(manifest("v1", "Pod", "web", spec={"containers": [container]}))
    namespace.user.text("wait", "--for=condition=Ready", "--timeout=-1s", "pod/web")
    return "web"


def test_a_certificate_logs_in_from_a_kubeconfig_or_a_plugin(cluster, connect, namespace, tmp_path):
    admin = cluster.kubectl("config", "view", "--minify", "--flatten")["users"][0]["user"]
    if "client-key-data" not in admin:
        pytest.skip("needs an administrator who has a client certificate")
    status = {
        "clientCertificateData": base64.b64decode(admin["client-certificate-data"]).decode(),
        "clientKeyData": base64.b64decode(admin["client-key-data"]).decode(),
    }
    for user in admin, Plugin(tmp_path, status).user():
        assert namespace.name in names(connect(user)("list", kind="Namespace"))
    assert 'User "ada" cannot' in connect(admin | {"as": "ada"}).fails("denied", "list", kind="Pod")


def test_a_bad_login_is_explained(connect, tmp_path):
    expired = Certificate(tmp_path, "expired", Certificate(tmp_path, "authority"), days=0)
    for user, why in [({"token": "stale"}, "has expired"), (expired.user(), "expired on 20")]:
        assert why in connect(user).fails("system", "list", kind="Pod")


def test_a_plugin_is_asked_again_when_its_token_is_refused(connect, namespace, tmp_path):
    plugin = Plugin(tmp_path, {"token": "stale"}, {"token": namespace.token})
    kube = connect(plugin.user())
    for _ in range(3):
        assert kube("list", kind="Pod") == []
    assert len(plugin.runs()) == 2


def test_an_object_is_created_changed_and_deleted(kube, namespace):
    it = {"kind": "ConfigMap", "name": "it"}
    assert kube("version")["major"] == "1"
    assert kube("rehearse", body=config_map("it"))["metadata"]["namespace"] == namespace.name
    assert kube.fails("not found", "get", **it) == 'configmaps "it" not found'

    made = kube("create", body=config_map("it", a="é\0\n"))
    assert made["data"] == {"a": "é\0\n"}
    assert "managedFields" not in made["metadata"]
    kube.fails("conflict", "create", body=config_map("it"))
    namespace.user.text("patch", "configmap/it", "--patch", '{"data": {"b": "theirs"}}')
    kube("apply", body=config_map("it", b="ours", c="x" * 900_000))
    kube("patch", **it, body={"data": {"a": None, "c": None}})
    assert kube("get", **it)["data"] == {"b": "ours"}

    for _ in range(2):
        kube("delete", **it)
    kube.fails("not found", "get", **it)


def test_a_refusal_carries_the_servers_message(kube):
    typo = config_map("it") | {"date": {}}
    for verb in "create", "rehearse":
        assert 'unknown field "date"' in kube.fails("invalid", verb, body=typo)
    assert "RFC 1123" in kube.fails("invalid", "create", body=config_map("No Good"))
    assert kube.fails("denied", "list", kind="Node").startswith("nodes is forbidden: User")
    assert '"a?b #c" not found' in kube.fails("not found", "get", kind="Pod", name="a?b #c")


def test_deleting_a_job_takes_its_pods(kube, cluster):
    container = {"name": "main", "image": cluster.image("busybox")}
    spec = {"restartPolicy": "Never", "nodeSelector": {"no": "node"}, "containers": [container]}
    kube("create", body=manifest("batch/v1", "Job", "job", spec={"template": {"spec": spec}}))
    until(lambda: kube("list", kind="Pod"), "the job's pod")
    kube("delete", kind="Job", name="job")
    until(lambda: not kube("list", kind="Pod"), "the pod to go")


def test_a_list_spans_pages_and_obeys_selectors(connect):
    kube = connect(PAGE_OBJECTS=2)
    bodies = [config_map(f"n{n}", {"odd": str(n % 2)}) for n in range(10)]
    kube("together", calls=[{"verb": "create", "body": body} for body in bodies])
    found = kube("list", kind="ConfigMap", labels="odd in (1)", fields="metadata.name!=n3")
    assert names(found) == ["n1", "n5", "n7", "n9"]
    assert found[0] == kube("get", kind="ConfigMap", name="n1")


def test_a_watch_sees_each_change_once_across_streams(connect, namespace):
    def streams_ended():
        ends = [event for event in namespace.audit() if event["stage"] == "ResponseComplete"]
        return sum(event["verb"] == "watch" for event in ends)

    kube = connect(WATCH_SECONDS=1)
    kube("create", body=config_map("first", {"ours": "yes"}))
    kube("watch", kind="ConfigMap", labels="ours")
    event, objects = kube.event()
    assert (event, names(objects)) == ("list", ["first"])

    kube("create", body=config_map("unlabelled"))
    second = kube("create", body=config_map("second", {"ours": "yes"}))
    assert kube.event() == ("changed", second)
    until(lambda: streams_ended() >= 2, "two streams to end")
    kube("delete", kind="ConfigMap", name="first")
    event, gone = kube.event()
    assert (event, names([gone])) == ("deleted", ["first"])


def test_a_refused_forward_gives_the_servers_reason(kube, new_driver, new_namespace):
    assert kube.fails("not found", "forward", name="web", port=80) == 'pods "web" not found'
    viewer = new_driver()
    viewer("open", files=str(new_namespace("view").kubeconfig))
    assert '"pods/portforward"' in viewer.fails("denied", "forward", name="web", port=80)


def test_a_forward_carries_much_in_both_directions_at_once(kube, pod):
    with kube.forward(pod, CLOSED) as connection:
        assert connection.recv(1) == b""

    data = random.Random(1).randbytes(MIB + 1) * (LARGE // MIB)
    with kube.forward(pod, ECHO) as connection, ThreadPoolExecutor() as pool:
        pool.submit(connection.sendall, data)
        with connection.makefile("rb") as echoed:
            assert digest(echoed.read(len(data))) == digest(data)


def test_a_forward_loses_nothing_when_either_side_closes(kube, pod):
    def received():
        with kube.forward(pod, DIGEST) as connection:
            return read_to_end(connection).decode()

    with kube.forward(pod, SOURCE) as connection:
        assert sum(map(len, iter(lambda: connection.recv(MIB), b""))) == LARGE

    data = random.Random(2).randbytes(20 * MIB)
    with kube.forward(pod, SINK) as connection:
        connection.sendall(data)
    until(lambda: digest(data) in received(), "all that came before the close")

    with kube.forward(pod, SINK) as connection:
        connection.sendall(b"last words")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    until(lambda: digest(b"last words") in received(), "all that came before the shutdown")


def test_a_node_answers_the_pings_of_an_idle_forward(connect, pod):
    """Unanswered pings would end it after five of these periods."""
    with connect(PING_MS=1000).forward(pod, ECHO) as connection:
        assert not select.select([connection], [], [], 7)[0]
        connection.sendall(b"x")
        assert connection.recv(9) == b"x"
