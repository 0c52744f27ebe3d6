"""Files and calls that are refused, and odd ones that simply work."""

import re

import pytest

LAUGHS = "command: note ran\nx-0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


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
    ],
)
@pytest.mark.local_only
def test_a_bad_call_exits_2_and_starts_nothing(project, args, word):
    project.write("ok.yaml", {"command": "true"})
    client = project.drover(*args.split(), code=2)
    assert word in client.err
    assert client.out == ""
    assert project.names() == []
