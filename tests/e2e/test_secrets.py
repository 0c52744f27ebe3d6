"""What tasks print of `secrets` and ${envvar:NAME}, and the credential files of a project."""

import sys

import pytest
from harness import sweep, until
from harness.project import Project

TOKEN = {"TOKEN": "hf_xyzzy0123456789"}


def assert_nowhere(run, mark, *clients):
    calls = [("status",), ("status", "--json"), ("results", "--json"), ("report", "-")]
    for client in [run.client, *clients, *(run.do(*call) for call in calls)]:
        assert mark not in client.out + client.err
    assert [path for path, data in run.stored().items() if mark.encode() in data] == []


@pytest.mark.both
def test_printed_values_are_masked_everywhere(project):
    script = """echo "{'token': '$TOKEN'} $1"; echo "${TOKEN}_acc=1 loss=0.5"
        [ $DROVER_TASK = 1 ] || { echo "denied for $TOKEN" >&2; exit 1; }"""
    project.write("train.sh", script)
    spec = {
        "command": "sh train.sh ${envvar:KEY}",
        "prepare": ["sh", "-c", 'echo "login $TOKEN"'],
        "parameters": {"n": {"values": [1, 2]}},
        "metric": {"name": "loss"},
        "secrets": ["TOKEN"],
        "retries": 0,
    }
    env = TOKEN | {"KEY": "sk-xyzzy-9876"}
    run = project.finish(spec, env=env, code=None)
    assert run.log(0) == "login ****\n"
    assert run.log(1) == "{'token': '****'} ${envvar:KEY}\n****_acc=1 loss=0.5\n"
    first, second = run.results()
    assert first["metrics"] == {"****_acc": 1, "loss": 0.5}
    assert second["reason"].endswith("denied for ****")
    assert_nowhere(run, "xyzzy")


@pytest.mark.local_only
@pytest.mark.parametrize("call", [("run",), ("plan", "--json"), ("render",)], ids=lambda c: c[0])
def test_a_configuration_file_that_holds_a_secret_is_refused(project, call):
    project.write("base.yaml", f"lr: 0.1\ntoken: {TOKEN['TOKEN']}\n")
    project.write("s.yaml", "command: cat ${config_file}\nconfig: base.yaml\nsecrets: [TOKEN]\n")
    client = project.drover(*call, "s.yaml", env=TOKEN, code=2)
    assert "base.yaml holds the value of the secret TOKEN" in client.out + client.err
    assert "xyzzy" not in client.out + client.err


@pytest.mark.both
def test_a_value_and_a_score_that_a_new_coordinator_gets_the_rest_of(project, gates):
    script = """printf 'pin=%s acc=0.%s' $PIN $PIN; printf 'key %.5s' $PIN >&2; hold
        echo 7; echo ${PIN#?????} >&2"""
    spec = sweep(1, script, secrets=["PIN"], metric={"name": "acc"})
    env = {"PIN": "3141592653589"}
    run = project.start(spec, env=env)
    until(lambda: "acc=0.****" in run.log() and "key " in run.log(), "the start of the line")
    until(lambda: any(b"acc=0.****" in data for data in run.stored().values()), "a commit")
    run.kill("coordinator")
    assert_nowhere(run, "31415")
    gates.open("all")
    run.do("resume", env=env)
    assert run.results()[0]["metrics"] == {"acc": 0.31415926535897}
    assert run.outcomes() == [("succeeded", 1)]
    assert "****\n" in run.log()
    assert "92653589" not in run.log()


@pytest.mark.local_only
@pytest.mark.parametrize("again", [None, "another-value"])
def test_a_coordinator_without_the_value_masks_it(project, gates, again):
    script = """trap 'echo "bye $TOKEN"; exit' TERM; hold; echo "bye $TOKEN" """
    run = project.start({"script": script, "secrets": ["TOKEN"]}, env=TOKEN)
    gates.wait("1.1")
    run.kill("coordinator")
    if again:
        run.do("resume", "--detach", env={"TOKEN": again})
        gates.open("all")
    client = run.do("attach" if again else "stop")
    assert "bye ****\n" in run.log()
    assert_nowhere(run, "xyzzy", client)


@pytest.mark.local_only
def test_a_prompt_shows_and_files_are_not_altered(project, gates):
    script = """echo $TOKEN | tee $DROVER_OUTPUT_DIR/f >$DROVER_CHECKPOINT_DIR/f
        printf path; hold; printf ' hf_xy'"""
    run = project.follow({"script": script, "secrets": ["TOKEN"]}, env=TOKEN)
    until(lambda: run.client.out == "path", "the prompt")
    run.wait_for_commit("f", TOKEN["TOKEN"])
    gates.open("all")
    assert run.client.wait().out == "path hf_xy"
    assert run.pull() == {"1/f": TOKEN["TOKEN"] + "\n"}


@pytest.mark.local_only
def test_every_rank_is_masked(project):
    script = 'echo "rank $TOKEN"; [ $RANK = 0 ] || { echo "no $TOKEN" >&2; exit 1; }'
    spec = {"script": script, "nodes": 2, "retries": 0, "secrets": ["TOKEN"]}
    run = project.finish(spec, env=TOKEN, code=1)
    assert "[rank 1] rank ****\n" in run.log()
    assert "no ****" in run.results()[0]["reason"]
    assert_nowhere(run, "xyzzy")


@pytest.mark.local_only
def test_a_service_is_masked(project, port):
    script = f'echo "key $TOKEN"; exec {sys.executable} -m http.server -b 127.0.0.1 $DROVER_PORT'
    spec = {"script": script, "serve": {"port": port}, "secrets": ["TOKEN"]}
    run = project.start(spec, env=TOKEN)
    until(lambda: "key ****\n" in run.do("logs", 1, code=None).out, "the replica's line")
    assert_nowhere(run, "xyzzy", run.do("stop"))


@pytest.mark.local_only
def test_an_error_and_a_plan_name_the_variable(project):
    env = {"TOOL": "xyzzy-program"}
    run = project.finish({"command": "${envvar:TOOL}", "retries": 0}, env=env, code=1)
    assert "could not start ${envvar:TOOL}" in run.results()[0]["reason"]
    assert "${envvar:TOOL} leads to no program" in run.client.err
    assert_nowhere(run, "xyzzy")
    plan = project.drover("plan", "trial.yaml", "--json", env=env).json
    assert plan["tasks"][0]["argv"] == ["${envvar:TOOL}"]


@pytest.mark.local_only
def test_a_short_value_is_not_masked_and_run_says_so(project):
    spec = {"script": "echo $PIN $KEY", "secrets": ["PIN", "KEY"]}
    run = project.finish(spec, env={"PIN": "1234567", "KEY": "abcdefgh"})
    assert run.client.out == "1234567 ****\n"
    assert run.client.err.count("not masked") == 1
    assert "PIN has under 8 bytes, so it is not masked" in run.client.err


@pytest.mark.both
def test_credential_files_are_named_once_and_not_stored(project):
    project.write(".env", "KEY=xyzzy")
    project.write(".aws/credentials", "xyzzy")
    project.write("wanted.env", "A=b ")
    project.write(".droverignore", "!wanted.env\n")
    project.write(".gitignore", "!.env\n")
    run = project.finish(sweep(1, "cat wanted.env; [ ! -e .env ] || head -c 3 .env"))
    for client in [run.client, project.drover("plan", "trial.yaml")]:
        (line,) = [line for line in client.err.splitlines() if "credentials" in line]
        assert ": .aws, .env; to include one" in line
    assert run.log().strip() == ("A=b KEY" if type(project) is Project else "A=b")
    holders = [path for path, data in run.stored().items() if b"xyzzy" in data]
    assert [path for path in holders if not (run.folder / path).is_symlink()] == []
