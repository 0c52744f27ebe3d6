"""Files and calls that are refused, and odd ones that simply work."""

import re
import shlex
import shutil

import pytest

LAUGHS = "command: note ran\nx-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
GROUP = {f"q{n}": {"value": 1} for n in range(40)}


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ("command: note ran\nparalel: 2\n", "2:1", ["paralel", "did you mean", "parallel"]),
        ("command: note ran\nresources:\n  gpus: 1\n", "3:3", ["gpus", "did you mean"]),
        ("command: note ran\nretries: 1\nretries: 2\n", "3:1", ["retries"]),
        ("command: note ran\nretries: two\n", "2:10", ["retries", "whole number"]),
        ("command: note ${rl}\nparameters: {lr: {value: 1}}\n", r"1:\d+", ["rl", "did you mean"]),
        ("command: note ran | cat\n", r"1:\d+", ["command", "script"]),
        ("command: note ran\nscript: note ran\n", r"\d:\d+", ["command", "script"]),
        ("command: note ran\nparameters:\n  x: {min: 2, max: 1}\n", r"3:\d+", ["parameters.x"]),
        ("command: note ran\nmetric: {name: a, pattern: '('}\n", r"2:\d+", ["metric.pattern"]),
        ("command: note ran\nresources: {cpu: 4000}\n", r"2:\d+", ["--set resources.cpu"]),
        ("command: note ran\nresources: {memory: 900Ti}\n", r"2:\d+", ["resources.memory"]),
        ("command: note ran\nscheduler: a\n", r"2:\d+", ["scheduler", "not supported"]),
        ("command: [note\nretries: 1\n", r"\d:\d+", []),
        ("command: note ran\n\tretries: 1\n", r"2:\d+", ["tab"]),
        ("command: note ran\npod: a\n", "2:6", ["pod: expected a map, such as"]),
        ("command: note ran\nenv: a\n", "2:6", ["env: expected a map, such as"]),
        ("command: note ran\nworkdir: ''\n", "2:10", ["workdir: is empty; give it a value"]),
        ("command: note ran\noutputs: ['${task}']\n", "2:11", ["outputs[0]", "use * instead"]),
        ("command: note ran\nconfig: ${x}.yaml\n", "2:9", ["config", "write the path out"]),
        ("command: note ran\nconfig: absent.yaml\n", "2:9", ["No such file", "by its path"]),
        (
            "command: note ran\nparameters: {x: {values: [1], probabilities: a}}\n",
            "2:46",
            ["parameters.x.probabilities: expected a list of numbers"],
        ),
    ],
)
@pytest.mark.local_only
def test_an_error_gives_its_place_and_a_remedy(project, gates, text, place, words):
    message = project.refuse(text)
    assert re.search(rf"trial\.yaml:{place}: ", message)
    assert [word for word in words if word not in message] == []
    assert project.drover("plan", "trial.yaml", code=2).err == message
    assert gates.notes() == []


@pytest.mark.parametrize(
    ("text", "word"),
    [
        pytest.param("command: note ran\n" + "#" * 2**20, "1 MiB", id="size"),
        pytest.param("command: note ran\nx-a: " + "[" * 10**5, "32", id="nesting"),
        pytest.param(LAUGHS, "alias", id="aliases"),
        pytest.param("command: note ran\nparallel: 5000", "4096", id="parallel"),
        pytest.param(
            {"command": "true", "parameters": {f"p{n}": {"parameters": GROUP} for n in range(40)}},
            "over the limit of 1024 parameters; remove some",
            id="parameters",
        ),
        pytest.param("", "command", id="empty"),
        pytest.param(bytes(range(256)), "trial.yaml", id="binary"),
    ],
)
def test_a_file_beyond_a_limit_is_refused(project, text, word):
    assert word in project.refuse(text)


def test_bom_crlf_exponents_anchors_and_merge_keys_work(project, gates):
    text = """\ufeffx-rates: &rates {values: [1e-4, 2]}
script: |
  note "$DROVER_PARAM_LR"
  note end
parameters:
  lr: {<<: *rates}
"""
    run = project.finish(text.replace("\n", "\r\n"))
    assert run.column("params") == [{"lr": 1e-4}, {"lr": 2}]
    assert gates.notes() == ["0.0001", "end", "2", "end"]


@pytest.mark.parametrize(
    ("args", "word"),
    [
        ("stauts", "status"),
        ("run", "FILE"),
        ("run missing.yaml", "missing.yaml"),
        ("run .", "."),
        ("run ok.yaml --detatch", "--detach"),
        ("run ok.yaml --parallel 0", "--parallel"),
        ("run ok.yaml --parallel", "--parallel"),
        ("run ok.yaml --set retires=1", "retries"),
        ("run ok.yaml --set retries", "--set"),
        ("run ok.yaml --on kbue", "kube"),
        ("run --param x -- true", "--param"),
        ("scale", "RUN"),
        ("zzzzzz", 'there is no command "zzzzzz"; see `drover --help`'),
        ("ls --zzzzzz", "ls has no option --zzzzzz; see `drover ls --help`"),
        ("run --zzzzzz", "put -- before a command to run"),
        ("ls --json=1", "--json takes no value"),
        ("run ok.yaml -- true", "either a file or a command after --"),
        ("run ok.yaml --param x=1", "with a file, use --set parameters.NAME.values"),
        ("run --method foo -- true", "command-line option: method: unknown value"),
        ("run --maximize a --minimize a -- true", "--maximize and --minimize both name a"),
        ("run -- echo \udcff", "word 2 of the command is not valid UTF-8"),
        ("convert missing.yaml", "missing.yaml: No such file"),
    ],
)
@pytest.mark.local_only
def test_a_bad_call_exits_2_and_starts_nothing(project, args, word):
    project.write("ok.yaml", {"command": "true"})
    client = project.drover(*args.split(), code=2)
    assert word in client.err
    assert client.out == ""
    assert project.names() == []


@pytest.mark.local_only
def test_a_broken_configuration_file_is_refused_at_its_place(project):
    for name, text, message in [
        ("c.json", "{a: 1}", ":1:2: not valid JSON: expected a key between two double quotes"),
        ("c.json", '{"a" 1}', ":1:6: not valid JSON: expected a colon"),
        ("c.json", '{"a":\xa01}', ":1:6: not valid JSON: found a no-break space; retype"),
        ("c.json", "```json\n{}\n```", ":1:1: not valid JSON: remove the Markdown fences"),
        ("c.json", '{"a": ', ":1:7: not valid JSON: the file ends too soon; complete it"),
        ("c.json", '{"a":' * 200, ":1:321: not valid JSON: it is nested too deeply; flatten it"),
        ("c.toml", "a 1", ":1:3: not valid TOML: expected = after the key"),
        ("c.toml", "[a\nb = 1", ":1:3: not valid TOML: expected the end of the table's header"),
        ("c.toml", "a = 1 2", ":1:7: not valid TOML: expected the end of the line"),
        ("c.toml", "a = [1]", ", this format has no null to put in a list; use another value"),
        ("c.toml", "#" * 2**21, " is larger than the limit of 1 MiB"),
        ("c.yaml", "a: " + "[" * 200 + "]" * 200, ":1:67: it is nested too deeply; flatten it"),
        ("c.yaml", LAUGHS, ": with aliases expanded it is too large or too deep; use fewer"),
    ]:
        path = project.write(name, text)
        spec = {"command": "cat ${config_file}", "config": name}
        error = project.refuse(spec | {"parameters": {"a": {"values": [[None]]}}})
        assert name in error
        assert message in error
        assert path.read_bytes() == text.encode()


@pytest.mark.local_only
def test_a_bad_call_about_a_run_exits_2_and_changes_nothing(project):
    one_trial = {"parameters": {"x": {"values": [1]}}, "retries": 0}
    metric = {"metric": {"name": "loss", "goal": "minimize"}}
    runs = [
        project.finish(one_trial | {"command": "echo"}, name="plain"),
        project.finish(one_trial | metric | {"command": "false"}, name="failed", code=1),
    ]
    search = {"method": "tpe", "run_cap": 2, "parameters": {"x": {"min": 0, "max": 1}}}
    project.write("warm.yaml", search | metric | {"command": "echo", "warm_start": "plain"})
    files = sorted(project.folder.iterdir())
    for args, message in [
        ("config plain", "plain has no best task; give a task's number"),
        ("config plain 1", "task 1 of plain has no configuration file"),
        ("curves plain --json --csv", "give either --json or --csv, not both"),
        ("curves plain --metric ''", "--metric needs the name of a metric"),
        ("curves failed", "no task of failed has reported loss"),
        ("results plain --json --csv", "give either --json or --csv, not both"),
        ("results plain --maximize ''", "--maximize needs the name of a metric"),
        ("results plain --line a", "--line needs --maximize NAME or --minimize NAME"),
        ("results plain --maximize a --minimize b", "give either --maximize or --minimize"),
        ("pull plain --best --task 1", "give either --best or --task, not both"),
        ("pull plain --merge --checkpoints", "pull --checkpoints without it"),
        ("pull plain --code --merge", "--code fetches only the code; leave out --merge"),
        ("pull plain ''", "DIR is empty; use . for the current folder"),
        ("pull plain --best", "no best task, since its file names no metric; use --task N"),
        ("pull failed --best", "no best task, since none has succeeded; use --task N"),
        ("forward plain", "plain is no service, since its file has no `serve`"),
        ("plan warm.yaml", "warm_start: plain has no metric; name a sweep that has one"),
    ]:
        client = project.drover(*shlex.split(args), code=2)
        assert message in client.err
        assert client.out == ""
    assert sorted(project.folder.iterdir()) == files
    assert [run.column("state") for run in runs] == [["succeeded"], ["failed"]]


@pytest.mark.local_only
def test_an_update_without_the_runs_folder_is_refused(project):
    project.write("gone/job.yaml", {"command": "true"})
    project.shell("cd gone && drover run job.yaml --name job")
    shutil.rmtree(project.folder / "gone")
    run = project.run("job")
    message = run.do("resume", "--update", code=2).err
    assert "gone, which this machine lacks; change the run with --set" in message
    assert run.column("state") == ["succeeded"]


@pytest.mark.local_only
def test_an_unusable_state_folder_is_named(project):
    unset = dict.fromkeys(["HOME", "DROVER_HOME"])
    assert "HOME is not set; set DROVER_HOME" in project.drover("ls", code=2, env=unset).err
    file = project.write("ok.yaml", {"command": "true"})
    client = project.drover("run", "ok.yaml", code=1, env={"DROVER_HOME": str(file)})
    assert f"{file}/runs: Not a directory" in client.err


@pytest.mark.local_only
def test_output_that_cannot_be_written_fails_with_the_real_cause(project):
    project.finish({"command": "echo hello"})
    for args in ["status trial", "status trial --json", "results trial", "logs trial", "ls"]:
        client = project.shell(f"drover {args} >/dev/full; test $? = 1")
        assert "write the output: No space left on device" in client.err, args
