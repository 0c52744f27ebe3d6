"""What crosses the pod network, and who holds the keys to it."""

import base64
import json
import uuid

from harness import manifest, pod_network, sweep, until

AGENT_PORT = 7471
COPIES = 20_000


def keys_of(run):
    (secret,) = run.objects("secrets")
    names = ["token", "tls-key", "tls-public-key"]
    return {name: base64.b64decode(secret["data"][name]).decode() for name in names}


def test_a_recording_of_a_sweeps_traffic_shows_nothing_of_it(project, gates):
    """The recording is made at the coordinator's pod, where every connection of a run ends. It
    begins before the second worker, which takes over the first one's checkpoint."""
    marks = {name: uuid.uuid4().hex for name in ["code", "env", "log", "checkpoint", "output"]}
    plain = uuid.uuid4().hex
    script = f"""fill() {{ seq {COPIES} | sed "s/.*/$1/"; }}
        if [ $DROVER_ATTEMPT = 1 ]; then
            hold begin; fill {marks["checkpoint"]} >$DROVER_CHECKPOINT_DIR/weights; hold
        fi
        echo {marks["log"]} $VALUE $(cat code.txt $DROVER_CHECKPOINT_DIR/weights | uniq)
        fill {marks["output"]} >$DROVER_OUTPUT_DIR/model
        address=$(tr '\\0' '\\n' </proc/1/cmdline | grep :{AGENT_PORT})
        echo {plain} | nc ${{address%:*}} {AGENT_PORT} >/dev/null || true"""
    project.write("code.txt", f"{marks['code']}\n" * COPIES)
    run = project.start(sweep(1, script, env={"VALUE": marks["env"]}))
    gates.wait("begin")
    coordinator = run.await_process("coordinator")
    assert pod_network.open_ports(coordinator) == {AGENT_PORT}
    assert pod_network.open_ports(run.await_process("agent")) == set()

    with pod_network.record(coordinator) as packets:
        gates.open("begin")
        gates.wait("1.1")
        project.namespace.user.text("delete", "pod", run.pod_of(1)["metadata"]["name"])
        run.wait()
    recording = b"".join(packets)

    printed = [marks[name] for name in ["log", "env", "code", "checkpoint"]]
    assert " ".join(printed) in run.log()
    assert run.pull() == {"1/model": f"{marks['output']}\n" * COPIES}
    # The code, the output, and the checkpoint in each direction all passed, as did the plain text.
    assert len(recording) > 4 * COPIES * len(plain)
    assert plain.encode() in recording
    (secret,) = run.objects("secrets")
    marks["token"] = base64.b64decode(secret["data"]["token"]).decode()
    assert [name for name, mark in marks.items() if mark.encode() in recording] == []


def test_uploads_in_quick_succession_share_a_connection(project, gates):
    trials = 40
    script = f"""echo $DROVER_TASK >$DROVER_OUTPUT_DIR/number
        case $DROVER_TASK in 1 | {trials}) hold ;; esac"""
    run = project.start(sweep(trials, script, parallel=1))
    gates.wait("1.1")
    coordinator = run.await_process("coordinator")
    before = pod_network.count_accepted(coordinator)
    gates.open("1.1")
    gates.wait(f"{trials}.1")
    assert pod_network.count_accepted(coordinator) - before < trials / 2
    gates.open("all")
    run.wait()
    assert run.pull() == {f"{task}/number": f"{task}\n" for task in range(1, trials + 1)}


def test_a_worker_has_only_the_public_key_and_refuses_another_coordinator(project, gates):
    script = "{ cat /proc/[0-9]*/environ || true; } | tr '\\0' '\\n'; hold"
    user = project.namespace.user
    run = project.start({"script": script, "retries": 0})
    gates.wait("1.1")
    keys = keys_of(run)
    (job,) = run.objects("jobs")
    spec = job["spec"]["template"]["spec"]
    assert '"tls-key"' not in json.dumps(spec)

    # The generator of P-256 is a valid public key, but not this run's.
    generator = (
        "046b17d1f2e12c4247f8bce6e563a440f277037d812deb33a0f4a13945d898c296"
        "4fe342e2fe1a7f9b8ee7eb4a7c0f9e162bce33576b315ececbb6406837bf51f5"
    )
    spec["containers"][0]["env"] = [{"name": "DROVER_TLS_PUBLIC_KEY", "value": generator}]
    user.create(manifest("v1", "Pod", "stranger", spec=spec))
    until(lambda: user("get", "pod/stranger")["status"]["phase"] == "Failed", "the stranger's end")
    assert "the server does not have this run's TLS key" in user.text("logs", "stranger")
    user.text("delete", "pod/stranger")

    run.do("stop")
    gates.open("all")
    run.do("resume", "--update")
    assert keys_of(run) == keys
    log = run.log()
    assert "DROVER_TASK=1" in log
    assert "DROVER_TLS_KEY" not in log
    assert keys["tls-public-key"] not in log
