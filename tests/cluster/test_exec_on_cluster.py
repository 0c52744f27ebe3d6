"""`drover exec` and stalled tasks in pods. e2e/test_exec.py has what any platform shares."""

import random

import pytest
from harness import manifest, sweep, until
from harness.namespace import RBAC

FAILED = 125

# What the manual lists for every run.
RIGHTS = [
    ("", "configmaps secrets persistentvolumeclaims", "create get list patch delete"),
    ("", "services", "create list delete"),
    ("apps", "deployments", "create get list delete"),
    ("apps", "deployments/scale", "patch"),
    ("apps", "replicasets", "list delete"),
    ("batch", "jobs", "list delete"),
    ("", "pods", "create list delete"),
    ("", "pods/portforward", "get create"),
    ("", "events", "list"),
]


def keep_only_the_rights_of_a_run(namespace, user):
    rules = [
        {"apiGroups": [group], "resources": kinds.split(), "verbs": verbs.split()}
        for group, kinds, verbs in RIGHTS
    ]
    namespace.kubectl.create(manifest(f"{RBAC}/v1", "Role", "runs", rules=rules))
    account = f"{namespace.name}:{user}"
    namespace.kubectl.text(
        "create", "rolebinding", "runs", "--role=runs", f"--serviceaccount={account}"
    )
    namespace.kubectl.text("delete", "rolebinding", user)
    ask = ("auth", "can-i", f"--as=system:serviceaccount:{account}", "create", "pods")
    until(lambda: namespace.kubectl.attempt(*ask, "--subresource=exec").returncode != 0)
    until(lambda: namespace.kubectl.attempt(*ask, "--subresource=portforward").returncode == 0)


def test_a_teammate_looks_inside_a_stalled_task_with_only_the_rights_of_a_run(project, teammate):
    project.override(stall_ms=100, sample_ms=100)
    project.env["TOKEN"] = "a-secret-value"
    run = project.start(sweep(1, "echo here >mark; exec sleep 1000", secrets=["TOKEN"]))
    keep_only_the_rights_of_a_run(project.namespace, "bob")
    run.until(lambda status: status["running"] and status["running"][0]["stalled_seconds"])
    assert "--any-owner" in teammate.drover("exec", "trial", "--on", "kube", code=FAILED).err

    terminal = teammate.terminal("exec", "trial", 1, columns=91, rows=33)
    terminal.expect("trial belongs to user.", "[y/N]")
    terminal.type("y\n")
    terminal.type("echo $(cat mark) $TOKEN $(stty size); kill $DROVER_TASK_PID\r")
    terminal.wait(FAILED).expect("here a-secret-value 33 91", "its attempt has ended")


@pytest.mark.slow
def test_many_bytes_pass_both_ways_and_a_killed_cli_leaves_nothing(project, gates):
    run = project.start({"command": "hold"})
    gates.wait("1.1")
    data = project.write("../data", random.randbytes(30 << 20))
    project.shell(f"drover exec {run.name} -- cat <{data} | cmp - {data}")
    run.do("exec", "--", "sh", "-c", "exit 9", code=9)

    client = project.spawn("exec", run.name, "--", "sh", "-c", "echo ready; exec sleep 1234")
    client.expect("ready")
    assert "sleep 1234" in run.do("exec", "--", "ps").out
    client.process.kill()
    until(lambda: "sleep 1234" not in run.do("exec", "--", "ps").out)
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.slow
def test_a_replica_can_be_reached(project):
    run = project.start({"script": "exec httpd -f -p $DROVER_PORT", "serve": {"port": 8080}})
    run.until(lambda status: status["service"]["ready"])
    assert run.do("exec", "--", "sh", "-c", "cat /proc/$DROVER_TASK_PID/comm").out == "httpd\n"


@pytest.mark.slow
def test_it_waits_for_a_command_that_is_about_to_start(project, gates):
    run = project.start({"command": "hold", "install": "hold install"})
    gates.wait("install")
    client = project.spawn("exec", run.name, "--", "echo", "inside")
    client.expect("waiting: task 1 of trial: its command has not started yet")
    gates.open("install")
    assert client.wait().out == "inside\n"
