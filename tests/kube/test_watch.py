"""A watch under every kind of connection failure."""

import json
import signal
from pathlib import Path

import pytest
from harness import until
from kube.stand_in import drop, hang, names, page, pod, refusal, status


def end(request):
    request.chunk(b"")


def stream(*events, then=hang, torn=b""):
    """Sends a few bytes at a time, so that no event arrives whole."""
    lines = [json.dumps({"type": kind, "object": item}) + "\n" for kind, item in events]
    data = "".join(lines).encode() + torn

    def step(request):
        request.begin(200, {"Transfer-Encoding": "chunked"})
        for at in range(0, len(data), 7):
            request.chunk(data[at : at + 7])
        then(request)

    return step


def heard(kube, count):
    def summary(event, value):
        if event == "list":
            return " ".join(["list", *names(value)])
        if event == "trouble":
            return f"trouble {value['error']}"
        return " ".join([event, *names([value] if value else [])])

    return [summary(*kube.event()) for _ in range(count)]


def versions(server):
    """None for a list."""
    return [request.query.get("resourceVersion") for request in server.requests]


def test_it_resumes_from_the_last_whole_event_or_bookmark(kube, server):
    server.script = [
        page("a", version="5"),
        stream(("ADDED", pod("b", "6")), ("BOOKMARK", pod("", "9")), then=end),
        stream(("MODIFIED", pod("b", "10")), torn=b'{"type": "ADDED", "obj', then=drop),
        stream(("DELETED", pod("a", "11"))),
    ]
    kube("watch", kind="Pod")
    assert heard(kube, 4) == ["list a", "changed b", "changed b", "deleted a"]
    assert versions(server) == [None, "5", "9", "10"]
    assert server.requests[1].query["allowWatchBookmarks"] == "true"
    assert server.requests[1].query["timeoutSeconds"] == "300"


@pytest.mark.parametrize("expiry", [refusal(410), stream(("ERROR", status(410)))])
def test_an_expired_version_brings_a_new_list_and_no_error(kube, server, expiry):
    server.script = [page("a"), expiry, page("b", version="7"), stream(("ADDED", pod("c")))]
    kube("watch", kind="Pod")
    assert heard(kube, 3) == ["list a", "list b", "changed c"]
    assert versions(server) == [None, "1", None, "7"]


@pytest.mark.parametrize(
    ("mishap", "kind"),
    [
        (refusal(504, "Too large resource version"), "transient"),
        (stream(("ERROR", status(500))), "transient"),
        (stream(("ADDED", None)), "transient"),
        (stream(torn=b"<html>\n"), "system"),
    ],
)
def test_a_stream_that_may_have_missed_changes_is_not_resumed(kube, server, mishap, kind):
    server.script = [page("a"), mishap, page("b"), stream()]
    kube("watch", kind="Pod")
    assert heard(kube, 4) == ["list a", f"trouble {kind}", "list b", "recovered"]


def test_an_outage_is_reported_and_so_is_its_end(kube, server):
    server.script = [refusal(403), page("a"), refusal(500), stream(("ADDED", pod("b")))]
    kube("watch", kind="Pod")
    expected = ["trouble denied", "list a", "trouble transient", "recovered", "changed b"]
    assert heard(kube, 5) == expected
    assert versions(server) == [None, None, "1", "1"]


def test_a_silent_connection_is_replaced(new_driver, server):
    server.script = [page(), stream(), stream(("ADDED", pod("a")))]
    server.usual = hang
    kube = new_driver(WATCH_SECONDS=1, TIMEOUT_MS=3000).open(server.entry)
    kube("watch", kind="Pod")
    assert heard(kube, 2) == ["list", "changed a"]


@pytest.mark.parametrize(
    "script", [[hang], [page(), hang], [page(), stream()], [refusal(429, retry_after=19)]]
)
def test_it_stops_whatever_the_server_does(new_driver, server, script):
    server.script = list(script)
    kube = new_driver(TIMEOUT_MS=10**7).open(server.entry)
    kube("watch", kind="Pod")
    until(lambda: not server.script)
    kube("unwatch")
    assert len(server.requests) == len(script)


def test_its_thread_takes_no_signal(kube, server):
    server.script = [page(), stream()]
    kube("watch", kind="Pod")
    kube.event()
    pid = str(kube.process.pid)
    [thread] = [task for task in Path("/proc", pid, "task").iterdir() if task.name != pid]
    blocked = int((thread / "status").read_text().partition("SigBlk:")[2].split()[0], 16)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGCHLD, signal.SIGWINCH:
        assert blocked >> (number - 1) & 1
