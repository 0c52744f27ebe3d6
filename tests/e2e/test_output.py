"""Tasks that print too much, or what is not text."""

import json
import resource
import time

import pytest

MIB = 2**20


def scored(script):
    return {"script": script, "parameters": {"n": {"value": 1}}, "metric": {"name": "loss"}}


@pytest.mark.slow
def test_a_gigabyte_with_no_newline_harms_nothing(project, gates):
    script = """
        echo first
        for part in $(seq 8); do head -c $((128 << 20)) /dev/zero; hold $part; done
        echo; echo loss=0.5; hold
    """
    run = project.start(scored(script), env={"ASAN_OPTIONS": "quarantine_size_mb=1"})
    for part in range(1, 9):
        gates.wait(part)
        gates.open(part)
    run.until(lambda status: [task["latest"] for task in status["running"]] == [0.5])
    assert run.find("coordinator").peak_bytes() < 200 * MIB
    assert run.find("agent").peak_bytes() < 200 * MIB
    assert run.stored_bytes() < 64 * MIB
    gates.open("all")
    assert run.wait().column("value") == [0.5]
    log = run.do("logs", 1)
    assert log.raw.startswith(b"first\n")
    assert log.raw.endswith(b"\nloss=0.5\n")
    assert 9 * MIB < len(log.raw) < 11 * MIB
    assert "were not kept" in log.err


def test_no_report_is_lost_in_a_flood(project):
    flood = "{ yes chatter || test $? = 141; } | head -c $((12 << 20))"
    run = project.finish(scored(f"{flood}; echo loss=1; {flood}; echo loss=2"))
    assert run.column("value") == [1]


def test_a_flood_loses_no_report_while_the_coordinator_is_away(project, gates):
    script = "hold; echo loss=0.1; head -c $((40 << 20)) /dev/zero; echo; echo loss=1; hold flooded"
    run = project.start(scored(script))
    gates.wait("1.1")
    run.kill("coordinator")
    gates.open("1.1")
    gates.wait("flooded")
    assert run.find("agent").peak_bytes() < 30 * MIB
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]
    assert run.column("value") == [0.1]


def test_a_task_waits_when_its_agent_can_hold_no_more(project, gates):
    script = """
        hold; echo loss=0.1; head -c $((10 << 20)) /dev/zero; hold filling
        head -c $((10 << 20)) /dev/zero; echo; echo loss=1; note flooded
    """
    run = project.start(scored(script))
    gates.wait("1.1")
    resource.prlimit(run.find("agent").pid, resource.RLIMIT_FSIZE, (4 * MIB, 4 * MIB))
    run.kill("coordinator")
    gates.open("1.1")
    gates.wait("filling")
    gates.open("filling")
    time.sleep(0.3)
    assert gates.notes() == []
    assert run.wait().outcomes() == [("succeeded", 1)]
    assert run.column("value") == [0.1]


@pytest.mark.parametrize("stream", [pytest.param(1, marks=pytest.mark.both), 2])
def test_binary_bytes_are_kept_exactly_and_json_stays_valid(project, stream):
    data = bytes(range(256)) * 64 + b"\nlo\xffss=1\n\xff\xfe\x00 bad"
    project.write("data", data)
    run = project.finish({"script": f"cat data >&{stream}; exit 1", "retries": 0}, code=1)
    assert run.do("logs").raw == data
    assert run.results()[0]["reason"].startswith("exit status 1")
    assert run.status()["state"] == "failed"
    assert [json.loads(line) for line in run.do("logs", "--json").raw.splitlines()]


def test_a_last_line_needs_no_newline(project):
    run = project.finish(scored("printf loss=0.25"))
    assert run.column("value") == [0.25]
    assert run.log() == "loss=0.25"


def test_a_task_may_close_its_streams(project, gates):
    run = project.start(scored("echo loss=1; exec >&- 2>&-; hold"))
    gates.wait("1.1")
    assert run.status()["tasks"]["running"] == 1
    gates.open("all")
    run.wait()
