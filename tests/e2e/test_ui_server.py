"""What `drover ui` answers and refuses, and what it costs the runs."""

import http.client
import json
import signal
import socket
import urllib.parse

import pytest
from harness import sweep, until
from harness.browser import fetch, listed, serve

pytestmark = pytest.mark.local_only


def ask(url, what, run="trial", **details):
    return fetch(url, "ask", run=run, what=what, **{"with": json.dumps(details)})


def send(url, target, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc, timeout=60)
    connection.request(method, target, body, headers)
    return connection.getresponse()


def test_only_a_reader_with_the_token_and_the_right_host_is_answered(project):
    run = project.start(sweep(1, "hold"))
    url = serve(project)
    address = urllib.parse.urlsplit(url)
    token = address.query
    assert address.hostname == "127.0.0.1"
    assert token != urllib.parse.urlsplit(serve(project)).query
    with open("/proc/net/tcp") as sockets:
        assert f"0100007F:{address.port:04X} 00000000:0000 0A" in sockets.read()

    page = send(url, f"/?{token}", Host="localhost:1234")
    assert page.status == 200
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'")
    assert "unsafe" not in policy

    for route in ("/?", "/runs?", "/ask?run=trial&what=status&"):
        for query in ("", "token=", token[:-1], f"{token}0", f"token={'0' * 32}", "%"):
            answer = send(url, route + query)
            assert (answer.status, b"trial" in answer.read()) == (403, False)
        for host in ("example.test", "127.0.0.1.example.test", ""):
            assert send(url, route + token, Host=host).status == 403
    assert send(url, f"/runs?{token}", "POST").status == 501
    assert send(url, f"/runs?{token}", body="x").status == 413
    assert send(url, f"/state.db?{token}").status == 404
    for query in ("what=stop", "what=quit", "what=revision", "", "what=status&with=[", "what=%00"):
        assert send(url, f"/ask?{token}&run=trial&{query}").status == 400
    assert "status" in ask(url, "status", call="stop")
    assert ask(url, "status", run="../runs/trial") == {"error": "there is no such run"}
    assert run.until(lambda status: status["running"])["state"] == "running"


def test_a_bad_call_is_told_what_to_do(project):
    port = urllib.parse.urlsplit(serve(project)).port
    assert "give another --port" in project.drover("ui", "--port", port, code=2).err
    assert "nowhere" in project.drover("ui", "--on", "nowhere", code=2).err
    for command in ("ui", "report"):
        assert 'no run "nothing"' in project.drover(command, "nothing", code=2).err
    run = project.finish({"command": "true"})
    assert serve(project, "trial").endswith("#trial")
    assert "write missing/page.html" in run.do("report", "missing/page.html", code=2).err
    assert run.do("report", "-").out.startswith("<!doctype html>")
    assert not (project.folder / "-").exists()


def test_listing_wakes_no_run_and_a_query_keeps_none_awake(project):
    rested = project.finish({"command": "true"}, name="rested")
    orphan = project.start(sweep(1, "hold"), name="orphan")
    orphan.await_process("task")
    orphan.kill("coordinator")
    until(lambda: not rested.coordinator(), "the run to come to rest")
    log = rested.folder / "drover.log"
    log.unlink()  # Starting a coordinator would make it again.
    url = serve(project)
    until(lambda: listed(url)["rested"].get("state") == "succeeded", "the run at rest")
    assert "not running" in until(lambda: listed(url)["orphan"].get("error"), "the orphan")
    assert not log.exists()

    assert ask(url, "status", "rested")["status"]["state"] == "succeeded"
    assert ask(url, "status", "orphan")["orphaned"]
    assert log.exists()
    until(lambda: listed(url) and not (rested.coordinator() or orphan.coordinator()), "their ends")
    rested.do("rm", "--yes")
    until(lambda: "rested" not in listed(url), "the run to go")


def test_the_page_is_told_of_a_frozen_coordinator(project):
    project.override(frozen_ms=250)
    run = project.start(sweep(1, "hold"))
    url = serve(project)
    run.signal("coordinator", signal.SIGSTOP)
    assert "kill -CONT" in ask(url, "status")["error"]


def test_a_run_that_does_not_answer_holds_up_no_other(project):
    project.override(frozen_ms=60_000)
    stuck = project.start(sweep(1, "hold"), name="stuck")
    project.finish({"command": "true"})
    url = serve(project)
    address = urllib.parse.urlsplit(url)
    coordinator = stuck.signal("coordinator", signal.SIGSTOP)
    try:
        request = (
            f"GET /ask?{address.query}&run=stuck&what=status HTTP/1.1\r\nHost: localhost\r\n\r\n"
        )
        callers = [socket.create_connection((address.hostname, address.port)) for _ in range(32)]
        for caller in callers:
            caller.sendall(request.encode())
        until(lambda: listed(url)["trial"].get("state"), "the other run")
        assert ask(url, "status")["status"]["name"] == "trial"
        assert "earlier questions" in ask(url, "status", "stuck")["error"]
        for caller in callers:
            caller.close()
    finally:
        coordinator.signal(signal.SIGCONT)
    until(lambda: "status" in ask(url, "status", "stuck"), "an answer")


def test_a_thinned_curve_keeps_its_ends_and_its_best(project):
    script = 'seq 1000 | awk \'{ print "epoch=" $1, "loss=" ($1 == 437 ? 0.5 : 2000 - $1) }\''
    project.finish({"script": script, "metric": {"name": "loss", "step": "epoch"}})
    curve, unmade = ask(serve(project), "curves", tasks=[1, 9], points=10)["curves"]
    assert curve["steps"] == sorted([*range(1, 1000, 100), 437, 1000])
    assert min(curve["values"]) == 0.5
    assert unmade == {"task": 9, "steps": [], "values": []}


def test_a_long_log_is_cut_to_its_last_whole_lines(project):
    script = 'seq 300000; echo "end of $DROVER_ATTEMPT"; [ "$DROVER_ATTEMPT" = 2 ]'
    project.finish({"script": script})
    url = serve(project)
    for attempt in (1, 2):
        whole = "".join(f"{n}\n" for n in range(1, 300001)) + f"end of {attempt}\n"
        log = ask(url, "log", task=1, attempt=attempt, bytes=1000)
        assert 990 <= len(log["text"]) <= 1000
        assert whole[log["omitted"] - 1 :] == "\n" + log["text"]


def test_readings_come_in_pages_and_a_torn_line_spoils_no_other(project):
    run = project.finish({"command": "true"})
    lines = [json.dumps({"at_ms": n, "every_ms": 1, "workers": [[1, 5, 0.5]]}) for n in range(6000)]
    lines[7] = lines[7][:20]
    (run.folder / "readings.jsonl").write_text("".join(f"\n{line}" for line in lines))
    url = serve(project)
    pages = [ask(url, "readings", after=0)]
    while pages[-1]["readings"]:
        pages.append(ask(url, "readings", after=pages[-1]["next"]))
    assert len(pages) > 2
    times = [reading["at_ms"] for page in pages for reading in page["readings"]]
    assert times == [n for n in range(6000) if n != 7]
