"""Reaching the server: TLS, proxies, and servers that are not there."""

import os
import socket
from pathlib import Path

import pytest
from harness.certificates import Certificate
from kube.stand_in import Server, echo, hang


def by_name(server, name="cluster.localhost"):
    return server.entry | {"server": f"https://{name}:{server.port}"}


def test_requests_share_one_connection_that_no_child_inherits(kube, server):
    for _ in range(3):
        kube("version")
    assert len({request.client_address for request in server.requests}) == 1
    assert server.requests[0].headers["User-Agent"].startswith("drover/0.")

    process = Path(f"/proc/{kube.process.pid}")
    tcp = {line.split()[9] for line in (process / "net/tcp").read_text().splitlines()}
    [fd] = [fd for fd in (process / "fd").iterdir() if os.readlink(fd)[8:-1] in tcp]
    flags = (process / "fdinfo" / fd.name).read_text().partition("flags:")[2].split()[0]
    assert int(flags, 8) & os.O_CLOEXEC


def test_an_untrusted_server_gets_no_request(new_driver, server, tmp_path):
    stranger = {"certificate-authority-data": Certificate(tmp_path, "stranger").data()}
    kube = new_driver()
    for cluster in [
        server.entry | stranger,
        {"server": server.entry["server"]},
        by_name(server, "other.localhost"),
        server.entry | {"tls-server-name": "other.localhost"},
    ]:
        kube.open(cluster, {"token": "hunter2"})
        assert "cannot trust" in kube.fails("system", "version")
        assert "cannot trust" in kube.fails("system", "forward", name="web", port=80)
    assert server.requests == []


def test_another_name_can_be_checked_or_none(new_driver, server):
    kube = new_driver()
    cluster = by_name(server, "other.localhost")
    kube.open(cluster | {"tls-server-name": "cluster.localhost"})("version")
    kube.open({"server": cluster["server"], "insecure-skip-tls-verify": True})("version")
    hosts = [request.headers["Host"] for request in server.requests]
    assert hosts == [f"other.localhost:{server.port}"] * 2


def test_a_server_can_live_under_a_path(new_driver, server):
    server.script = [server.usual, echo]
    kube = new_driver().open(server.entry | {"server": server.entry["server"] + "/k8s/c-1/"})
    kube("version")
    kube.forward("web", 80).close()
    assert [request.route for request in server.requests] == [
        "/k8s/c-1/version",
        "/k8s/c-1/api/v1/namespaces/team/pods/web/portforward",
    ]


def test_a_server_that_is_down_is_named_with_its_context(new_driver):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        kube = new_driver().open({"server": url.replace("//", "//me:hunter2@")})
        message = kube.fails("transient", "version")
    assert f'cannot reach the cluster at {url} (context "work")' in message
    assert "hunter2" not in message


def test_a_server_that_never_completes_a_handshake_times_out(new_driver):
    """The first call hangs in the TLS handshake, and once the backlog is full, in TCP's."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as deaf:
        kube = new_driver(CONNECT_MS=100).open({"server": f"127.0.0.1:{deaf.getsockname()[1]}"})
        for verb in "version", "version", "forward":
            assert "cannot reach" in kube.fails("transient", verb, name="web", port=80)


@pytest.mark.parametrize("verb", ["version", "forward"])
def test_a_server_that_never_answers_is_given_up(new_driver, server, verb):
    server.usual = hang
    kube = new_driver(TIMEOUT_MS=300).open(server.entry)
    assert '"work") does not answer' in kube.fails("transient", verb, name="web", port=80)


@pytest.mark.parametrize("way", ["HTTPS_PROXY", "https_proxy", "http", "socks5"])
def test_calls_and_forwards_go_through_a_proxy(new_driver, server, proxy, way):
    server.script = [server.usual, echo]
    if way.upper() == "HTTPS_PROXY":
        kube = new_driver({way: proxy.address}).open(by_name(server))
    else:
        entry = by_name(server) | {"proxy-url": f"{way}://{proxy.address}"}
        kube = new_driver({"NO_PROXY": "*"}).open(entry)
    kube("version")
    with kube.forward("web", 80) as connection:
        connection.sendall(b"x")
        assert connection.recv(1) == b"x"
    assert proxy.requests == [f"cluster.localhost:{server.port}"] * 2


def test_a_proxy_is_left_out_for_loopback_and_no_proxy(new_driver, server, proxy):
    env = dict.fromkeys(["https_proxy", "all_proxy"], proxy.address) | {"NO_PROXY": ".localhost"}
    kube = new_driver(env)
    kube.open(server.entry)("version")
    kube.open(by_name(server))("version")
    assert proxy.requests == []


def test_a_proxy_takes_a_password_that_no_message_shows(new_driver, server, proxy):
    proxy.login = "me:hunter@2"
    kube = new_driver()
    kube.open(server.entry | {"proxy-url": f"http://me:hunter%402@{proxy.address}"})("version")
    kube.open(server.entry | {"proxy-url": f"http://me:hunter3@{proxy.address}"})
    message = kube.fails("system", "version")
    assert f"through the proxy {proxy.address}, which refuses with HTTP 407" in message
    assert "hunter" not in message


def test_plain_http_obeys_the_upper_case_variable_and_carries_no_credential(new_driver):
    with Server() as proxy:
        kube = new_driver({"HTTP_PROXY": proxy.entry["server"]})
        kube.open({"server": "http://cluster.localhost:1"}, {"token": "hunter2"})("version")
    assert proxy.requests[0].path == "http://cluster.localhost:1/version"
    assert proxy.authorizations() == [None]
