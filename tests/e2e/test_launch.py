"""What a task is started with: its arguments, its variables and its folder."""

import json

import pytest
from harness import sweep

HOSTILE = ["a b", "$(note injected)", "`note injected`", "; note injected", "'\"\\", "${task}", "*"]
HOSTILE += ["two\nlines", "--flag", "", "naïve ☃"]


def words(run, task=1):
    return run.log(task).split("\0")[:-1]


@pytest.mark.both
def test_a_job_shows_its_own_streams_apart(project):
    run = project.finish({"script": "echo result; echo chatter >&2"})
    assert run.client.out == "result\n"
    assert "chatter\n" in run.client.err
    assert run.status()["kind"] == "job"
    assert run.outcomes() == [("succeeded", 1)]


@pytest.mark.parametrize(
    "command",
    ["words 'a b' \"c\" d\\ e $HOME * $${x}", ["words", "a b", "c", "d e", "$HOME", "*", "$${x}"]],
)
def test_a_command_is_split_but_never_expanded(project, command):
    assert words(project.finish({"command": command})) == ["a b", "c", "d e", "$HOME", "*", "${x}"]


@pytest.mark.parametrize(
    "keys",
    [
        {"command": "words =${v}"},
        {"script": 'words "=$DROVER_PARAM_V"'},
        pytest.param({"script": 'words "$V"', "env": {"V": "=${v}"}}, marks=pytest.mark.both),
    ],
    ids=["command", "script", "env"],
)
def test_a_value_never_becomes_syntax(project, gates, keys):
    run = project.finish({**keys, "parameters": {"v": {"values": HOSTILE}}})
    assert [words(run, task + 1) for task in range(len(HOSTILE))] == [[f"={v}"] for v in HOSTILE]
    assert gates.notes() == []


def test_a_script_stops_at_its_first_error(project, gates):
    project.finish({"script": "false\nnote went on", "retries": 0}, code=1)
    assert gates.notes() == []


@pytest.mark.both
def test_a_task_sees_its_variables(project, backend):
    parameters = {"model": {"parameters": {"lr": {"value": 1e-5}}}, "on": {"value": True}}
    spec = {"command": "env -0", "parameters": parameters, "env": {"A": 1, "B": "t${task}"}}
    run = project.finish(spec, env={"MINE": "inherited", "A": "overridden"})
    seen = dict(entry.split("=", 1) for entry in words(run))
    assert json.loads(seen["DROVER_PARAMS"]) == {"model": {"lr": 1e-5}, "on": True}
    expected = {
        "DROVER_RUN": "trial",
        "DROVER_TASK": "1",
        "DROVER_ATTEMPT": "1",
        "DROVER_PARAM_MODEL_LR": "1e-05",
        "DROVER_PARAM_ON": "True",
        "PYTHONUNBUFFERED": "1",
        "A": "1",
        "B": "t1",
        "MINE": "inherited" if backend == "local" else None,
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert "DROVER_PREPARED_DIR" not in seen


def test_folder_placeholders_match_their_variables(project):
    check = 'test "$1 $2" = "$DROVER_CHECKPOINT_DIR $DROVER_OUTPUT_DIR" -a -d "$1" -a -d "$2"'
    project.finish({"command": ["sh", "-c", check, "-", "${checkpoint_dir}", "${output_dir}"]})


def test_a_task_starts_clean(project):
    run = project.finish({"command": ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"]})
    masks = [int(line.split()[1], 16) & 0x7FFFFFFF for line in run.client.out.splitlines()]
    assert masks == [0, 0]
    spec = {"script": "cat; exec ls /proc/self/fd"}
    assert project.finish(spec, name="files").client.out.split() == ["0", "1", "2", "3"]


@pytest.mark.local_only
def test_tasks_run_in_the_folder_of_the_file(project):
    path = project.write("deep/er/job.yaml", {"command": "pwd"})
    assert project.drover("run", "deep/er/job.yaml").out == f"{path.parent}\n"


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("args", ["--lr=0.1", "--fast=True", "--slow=False"]),
        ("args_no_hyphens", ["lr=0.1", "fast=True", "slow=False"]),
        ("args_no_equals", ["--lr", "0.1", "--fast", "True", "--slow", "False"]),
        ("args_no_boolean_flags", ["--lr=0.1", "--fast"]),
        ("args_append_hydra", ["+lr=0.1", "+fast=True", "+slow=False"]),
        ("args_override_hydra", ["++lr=0.1", "++fast=True", "++slow=False"]),
        pytest.param("envvar:LANG", ["C.UTF-8"], marks=pytest.mark.both),
    ],
)
def test_a_wandb_macro_makes_its_words(project, macro, expected):
    parameters = {"lr": {"value": 0.1}, "fast": {"value": True}, "slow": {"value": False}}
    run = project.finish({"command": ["words", f"${{{macro}}}"], "parameters": parameters})
    assert words(run) == expected


@pytest.mark.parametrize("command", ["echo ${args_json}", "cat ${args_json_file}"])
def test_parameters_come_as_json(project, command):
    parameters = {"a": {"parameters": {"b": {"value": [1, "x"]}}}}
    run = project.finish({"command": command, "parameters": parameters})
    assert json.loads(run.log()) == {"a": {"b": [1, "x"]}}


@pytest.mark.both
@pytest.mark.image("python")
def test_a_wandb_file_runs_as_it_is(project):
    project.write("train.py", "import sys; print('loss:', sys.argv[1].split('=')[1])")
    run = project.finish(
        "program: train.py\nproject: p\nentity: e\nmethod: grid\n"
        "metric: {name: loss, goal: minimize}\nparameters: {lr: {values: [0.5, 1e-4]}}\n"
    )
    assert run.column("value") == [0.5, 1e-4]


@pytest.mark.parametrize(
    ("command", "remedy"),
    [("no-such-program", "not on the PATH"), ("./plain.py", "chmod +x"), ("plain.py", "./")],
)
def test_a_program_that_cannot_start_fails_with_a_remedy(project, command, remedy):
    project.write("plain.py", "print(1)")
    run = project.finish({"command": command, "retries": 0}, code=1)
    assert remedy in run.results()[0]["reason"]
    assert remedy in run.client.err


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("#!/no/such/interpreter\n", "the interpreter in its #! line does not exist"),
        ("print(1)\n", "give it a #! line"),
        (None, "there is no such file"),
    ],
)
@pytest.mark.local_only
def test_a_file_that_is_no_program_fails_with_its_cause(project, text, remedy):
    if text:
        project.write("train", text).chmod(0o755)
    run = project.finish({"command": "./train", "retries": 0}, code=1)
    assert remedy in run.results()[0]["reason"]


@pytest.mark.local_only
def test_a_secret_reaches_tasks_but_is_never_stored_or_shown(project, gates):
    secret = {"TOKEN": "hunter2-xyzzy"}
    spec = sweep(1, 'note "$TOKEN"; echo loss=1; hold', secrets=["TOKEN"], metric={"name": "loss"})
    run = project.start(spec, env=secret)
    gates.wait("1.1")
    stored = [*run.stored().values()]
    shown = [run.client, run.do("status", "--json"), run.do("stop")]

    assert "TOKEN is not set" in run.do("resume", code=2).err
    assert run.status()["state"] == "stopped"
    gates.open("all")
    shown += [run.do("resume", env={"TOKEN": "hunter2-again"}), run.do("results", "--json")]
    shown += [project.drover("plan", "trial.yaml", "--json", env=secret)]
    assert gates.notes() == ["hunter2-xyzzy", "hunter2-again"]
    assert not any(b"hunter2" in data for data in [*stored, *run.stored().values()])
    assert not any("hunter2" in call.out + call.err for call in shown)
    assert run.is_private()


@pytest.mark.both
def test_a_secret_is_in_no_stored_file_or_status(project, gates):
    spec = {"script": 'note "$TOKEN"; hold', "secrets": ["TOKEN"]}
    run = project.start(spec, env={"TOKEN": "hunter2 $(HOME) $$"})
    gates.wait("1.1")
    assert gates.notes() == ["hunter2 $(HOME) $$"]
    assert "hunter2" not in run.client.err + run.do("status", "--json").out
    assert not any(b"hunter2" in data for data in run.stored().values())


@pytest.mark.both
def test_a_missing_secret_starts_nothing(project):
    assert "TOKEN is not set" in project.refuse({"command": "true", "secrets": ["TOKEN"]})
