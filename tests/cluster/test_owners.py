"""Two users in one namespace."""

import contextlib
import re
import signal
import sys

import pytest
from harness import REPOSITORY, sweep, until
from harness.browser import Browser, serve

ON = ("--on", "kube")
HOLD = {"command": "hold"}
SITE = {"script": "exec httpd -f -p $DROVER_PORT", "serve": {"port": 8080}, "name": "embed"}


def scored(value, **keys):
    script = f'echo loss={value}; echo {value} >"$DROVER_OUTPUT_DIR/model"'
    return sweep(1, script, metric={"name": "loss"}, **keys)


def listing(project, *keys):
    runs = project.drover("ls", "--json", *ON).json
    return {run["name"]: tuple(run[key] for key in keys) for run in runs}


def meant_by(project, *words):
    return project.drover("status", "--json", *words).json["name"]


def python(project, code):
    path = project.write("../client.py", f"import drover\n{code}\n")
    return project.shell(f"PYTHONPATH={REPOSITORY}/python {sys.executable} {path}").out


def test_a_run_has_an_owner_and_others_are_asked_before_they_change_it(project, teammate, gates):
    run = project.start(HOLD)
    gates.wait("1.1")
    objects = run.objects("configmaps,deployments,jobs,pods,services,persistentvolumeclaims")
    assert {item["kind"] for item in objects} >= {"Job", "Pod", "ConfigMap"}
    assert {item["metadata"]["annotations"]["drover/owner"] for item in objects} == {"user"}
    assert listing(teammate, "owner", "gpus") == {"trial": ("user", 0)}
    assert re.search(r"GPUS +OWNER\ntrial .* 0 +user\n", teammate.drover("ls", *ON).out)

    # The first command finds the run, and the others use what this machine remembers of it.
    for verb, *args in (
        ("stop", *ON),
        ("stop", "--now"),
        ("rm", "--yes"),
        ("resume",),
        ("resume", "--set", "retries=3"),
        ("retry",),
        ("scale", 2),
    ):
        complaint = teammate.drover(verb, "trial", *args, code=2).err
        assert re.search("trial belongs to user; .* --any-owner", complaint)
    for words in (("stop", "trial"), ("rm", "--yes", "trial")):
        terminal = teammate.terminal(*words)
        terminal.expect("trial belongs to user.", "[y/N]")
        terminal.type("\n")
        terminal.wait(1)
    assert "belongs to user" in teammate.finish(HOLD, code=2).client.err
    assert run.outcomes() == [("running", 1)]

    terminal = teammate.terminal("scale", "trial", 1)
    terminal.expect("[y/N]")
    terminal.type("y\n")
    terminal.wait()
    teammate.drover("stop", "trial", "--now", "--any-owner")
    assert run.status()["state"] == "stopped"

    # A run that is gone is nobody's, so forgetting it needs no flag.
    run.do("rm", "--yes")
    teammate.drover("rm", "--yes", "trial")


def test_two_users_start_one_file_at_once_and_each_means_their_own(project, teammate):
    users = {project: 1, teammate: 2}
    for user, value in users.items():
        user.write("sweep.yaml", scored(value))
    started = {user: user.spawn("run", "sweep.yaml", "--json") for user in users}
    names = {user: client.wait().json["name"] for user, client in started.items()}
    assert listing(project, "owner") == {names[project]: ("user",), names[teammate]: ("bob",)}

    for user, other in ((project, teammate), (teammate, project)):
        assert "a run of" in user.drover("results", names[other], *ON).err
        for words in (("sweep",), ("sweep", *ON), (), ON):
            assert meant_by(user, *words) == names[user]
        assert user.elsewhere("status", "sweep", "--json").json["name"] == names[user]
        assert user.run("sweep").pull("--best") == {"1/model": f"{users[user]}\n"}

    complaint = project.drover("rm", "--yes", "sweep", names[teammate], code=2).err
    assert "belongs to bob" in complaint
    assert len(listing(project)) == 2
    project.drover("rm", "--yes", "sweep")
    project.write("next.yaml", scored(3, warm_start="sweep", method="bayes"))
    for words in (("status", "sweep"), ("status", "sweep", *ON), ("plan", "next.yaml")):
        complaint = project.drover(*words, code=2).err
        assert f"belongs to bob, say {names[teammate]}" in complaint
    project.drover("rm", "--yes", "--any-owner", names[teammate])
    assert listing(teammate) == {}


@pytest.mark.slow
def test_people_who_share_a_kubeconfig_are_told_apart_by_their_logins(project):
    ann, ben = {"USER": "ann"}, {"USER": "ben"}
    run = project.start(HOLD, env=ann)
    assert listing(project, "owner") == {"trial": ("user/ann",)}
    assert "belongs to user/ann" in run.do("stop", env=ben, code=2).err
    run.do("stop", "--now", env=ben | {"DROVER_OWNER": "user/ann"})
    run.do("rm", "--yes", env=ann)


@pytest.mark.slow
def test_many_runs_that_start_at_once_all_get_a_name(project, new_project):
    users = [project, *(new_project(project.namespace, user=name) for name in ("a", "b", "c"))]
    for user in users:
        user.write("sweep.yaml", {"command": "true"})
    clients = [user.spawn("run", "sweep.yaml", "--detach") for user in users]
    names = {client.wait().out.strip() for client in clients}
    assert len(names) == len(users)
    assert set(listing(project)) == names

    clients = [user.spawn("run", "sweep.yaml", "--detach", "--name", "one") for user in users]
    assert sorted(client.wait(None).process.returncode for client in clients) == [0, 2, 2, 2]


@pytest.mark.slow
def test_ctrl_c_and_python_leave_anothers_run_alone(project, teammate, gates):
    run = project.start({"script": "echo begun; hold"})
    gates.wait("1.1")
    for words in (("attach", "trial", *ON), ("resume", "trial", "--any-owner")):
        client = teammate.spawn(*words)
        client.expect("begun")
        client.signal(signal.SIGINT)
        assert "Detached" in client.wait(130).err
    script = """
run = drover.get("trial", on="kube")
for change in (run.stop, run.remove, run.resume, lambda: run.scale(2)):
    try:
        change()
    except drover.Error as error:
        print(error)
print([(entry["owner"], entry["gpus"], entry["state"]) for entry in drover.ls(on="kube")])
run.stop(now=True, any_owner=True)
"""
    printed = python(teammate, script)
    assert printed.count("trial belongs to user") == 4
    assert "[('user', 0, 'running')]" in printed
    assert run.status()["state"] == "stopped"
    python(teammate, "drover.get('trial').remove(any_owner=True)")


@pytest.mark.slow
def test_two_users_run_one_service_and_each_updates_their_own(project, teammate):
    def start(user, word, *args, **options):
        user.write("embed.yaml", SITE | {"env": {"WORD": word}})
        return user.drover("run", "embed.yaml", "--detach", *args, **options)

    assert start(project, "a").out == "embed\n"
    first = start(teammate, "b")
    assert (first.out, "embed belongs to user" in first.err) == ("embed-2\n", True)
    assert start(teammate, "c").out == "embed-2\n"
    assert listing(project, "revision") == {"embed": (1,), "embed-2": (2,)}
    assert meant_by(project, "embed", *ON) == "embed"
    assert meant_by(teammate, "embed", *ON) == "embed-2"

    (theirs,) = set(listing(teammate)) - {"embed-2"}
    assert re.fullmatch("embed@[0-9a-f]{8}", theirs)
    assert teammate.drover("status", theirs, "--json", *ON).json["owner"] == "user"
    assert "--any-owner" in start(teammate, "d", "--name", "embed", code=2).err
    start(teammate, "d", "--name", "embed", "--any-owner")
    assert listing(project, "revision", "owner")["embed"] == (2, "user")
    project.remove_runs()  # Its replicas now carry the teammate's gates.


@pytest.mark.slow
def test_a_service_without_its_coordinator_is_listed_as_such_with_its_gpus(project, gpu_nodes):
    run = project.start(SITE | {"resources": {"gpu": 1}}, name="embed")
    run.until(lambda status: status["service"]["ready"] == 1)
    assert listing(project, "state", "gpus") == {"embed": ("running", 1)}
    (deployment,) = run.objects("deployments", "coordinator")
    project.namespace.user.text("delete", "deployment", deployment["metadata"]["name"])
    until(lambda: not run.pods("coordinator"), "the coordinator to go")

    assert listing(project, "state", "gpus", "owner") == {"embed": ("unsupervised", 1, "user")}
    assert "its coordinator is not running" in project.drover("ls").err
    with contextlib.closing(Browser()) as browser:
        browser.open(serve(project))
        browser.expect("#runs", "user · 1 GPU", "unsupervised", "its coordinator is not running")
        assert browser.complaints() == []
    assert run.objects("deployments", "coordinator") == []
    run.until(lambda status: status["state"] == "running")
