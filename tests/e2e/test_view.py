"""The live progress output of `run`, on a terminal and through a pipe."""

import re

import pytest
from harness import sweep

TRAINING = sweep(
    4,
    "echo epoch=7 loss=0.$DROVER_TASK; hold",
    metric={"name": "loss", "step": "epoch"},
    parallel=2,
)
COLOUR = re.compile(rb"\x1b\[[0-9;]*m")

# These would set the title, clear the screen, write to the clipboard and reset the terminal.
ESCAPES = "\x1b]0;title\x07\x1b[2J\x1b]52;c;eA==\x07\x1bc"


def assert_harmless(terminal):
    assert not re.search(rb"\x1b\]|\x1b\[2J|\x1bc|\x07", terminal.raw)


@pytest.mark.both
def test_the_live_view_shows_progress_running_tasks_and_the_best(project, gates):
    terminal = project.watch(TRAINING).client
    screen = terminal.expect("0/4", "loss=0.1", "loss=0.2")
    assert re.search(r"task 2 .* epoch=7 +loss=0.2 +n=2", screen)
    assert "█" not in screen

    gates.open("1.1", "2.1")
    screen = terminal.expect("2/4", " left", "loss=0.3", "loss=0.4", "best")
    assert abs(screen.count("█") - screen.count("░")) <= 1 < screen.count("█")
    assert re.search(r"best +task 1 +loss=0.1 +n=1", screen)
    assert "task 2" not in screen

    gates.open("all")
    screen = terminal.wait().text
    assert "Best: task 1  loss=0.1  n=1" in screen
    assert "░" not in screen
    assert COLOUR.search(terminal.raw)
    assert not terminal.screen.cursor.hidden


def test_a_failure_stays_on_the_screen(project):
    script = "test $DROVER_TASK = 2 || { echo no data >&2; exit 1; }; hold"
    terminal = project.watch(sweep(2, script, retries=0)).client
    terminal.expect("1 failed", "exit status 1: no data", "task 2")


def test_pruned_trials_are_counted_and_say_why(project, gates):
    script = """
        for epoch in 1 2 3; do echo epoch=$epoch loss=$DROVER_TASK; done
        test $DROVER_TASK = 1 || hold
        """
    stopping = {"type": "median", "min_trials": 1}
    spec = sweep(2, script, metric=TRAINING["metric"], early_terminate=stopping)
    run = project.finish(spec)
    reason = run.results()[1]["reason"]
    assert re.search(rf"^task 2 pruned after \S+: {re.escape(reason)}", run.client.err, re.M)
    assert f"1 succeeded, 1 pruned\nLast pruned: task 2: {reason}\n" in run.client.err
    assert re.search(rf"pruned +task 2: {re.escape(reason)}", run.do("status").out)

    spec |= sweep(3, f"test $DROVER_TASK != 3 || hold\n{script}")
    screen = project.watch(spec, name="live", columns=160).client.expect("1 pruned", "task 3")
    assert re.search(rf"^pruned +task 2: {re.escape(reason)}$", screen, re.M)


def test_no_color_is_honoured(project, gates):
    run = project.watch(TRAINING, env={"NO_COLOR": "1"})
    run.client.expect("0/4", "loss=0.1")
    gates.open("all")
    assert not COLOUR.search(run.client.wait().raw)
    for args in (["ls"], ["status", "trial"], ["results", "trial"], ["logs", "trial"]):
        assert not COLOUR.search(project.terminal(*args, env={"NO_COLOR": "1"}).wait().raw)


def test_a_pipe_gets_plain_lines_with_the_result_on_stdout(project, gates):
    gates.open("all")
    client = project.finish(TRAINING).client
    assert not re.search(r"[\x1b\r]", client.out + client.err)
    assert sorted(re.findall(r"^task (\d) succeeded .*loss=0.\1", client.err, re.M)) == [*"1234"]
    assert client.out.startswith("Best: task 1")


def test_a_dumb_terminal_gets_no_escapes(project, gates):
    gates.open("all")
    assert b"\x1b" not in project.watch(TRAINING, env={"TERM": "dumb"}).client.wait().raw


@pytest.mark.parametrize("columns", [20, 45])
def test_a_small_terminal_is_redrawn_in_place(project, gates, columns):
    parameters = {"n": {"min": 1, "max": 9}, "wide": {"value": "漢字" * 40}}
    run = project.watch(
        TRAINING | {"parameters": parameters, "parallel": 6}, columns=columns, rows=9
    )
    run.client.expect("0/9", "more")
    for task in (1, 2, 3):
        gates.open(f"{task}.1")
        screen = run.client.expect(f"{task}/9")
    assert screen.count("/9") == 1
    assert screen.startswith("loss is read from") or columns == 20


def test_escapes_from_tasks_and_parameters_are_harmless(project, gates):
    spec = {
        "script": 'echo loss=1; echo "$DROVER_PARAM_V" >&2; hold; test $DROVER_TASK = 1',
        "parameters": {"v": {"values": [f"{ESCAPES}one", f"{ESCAPES}two"]}},
        "metric": {"name": "loss"},
        "retries": 0,
    }
    run = project.watch(spec)
    run.client.expect("loss=1")
    gates.open("all")
    assert_harmless(run.client.wait(code=1))
    for command in ("status", "results", "logs"):
        assert_harmless(project.terminal(command, run.name).wait())
    assert_harmless(project.terminal("plan", "trial.yaml").wait())


def test_a_job_shows_its_own_output_as_it_comes(project, gates):
    project.write("noise", f"{ESCAPES}\x1b[31mred\x1b[0m\n 10%\r 50%")
    terminal = project.watch({"script": "cat noise; hold; printf '\\r100%%\\n'"}).client
    terminal.expect("red\n 50%")
    gates.open("all")
    assert "red\n100%\ntrial succeeded" in terminal.wait().text
    assert b"\x1b[31mred" in terminal.raw
    assert_harmless(terminal)


@pytest.mark.parametrize(
    "keys",
    [
        {"command": "sh train.sh ${x} ${text} ${output_dir}", "env": {"MODE": "a ${x}"}},
        {
            "script": 'export MODE="$(cat "$DROVER_PREPARED_DIR/mode") $DROVER_PARAM_X"\n'
            'sh train.sh "$DROVER_PARAM_X" "$DROVER_PARAM_TEXT" "$DROVER_OUTPUT_DIR"',
            "prepare": ["sh", "-c", 'echo a >"$DROVER_OUTPUT_DIR/mode"'],
        },
    ],
    ids=["command", "script"],
)
@pytest.mark.local_only
def test_the_line_that_reproduces_the_best_trial_does(project, keys):
    project.write("a folder/train.sh", 'touch "$3/model" && echo "$2|$MODE|loss=$1"')
    parameters = {"x": {"values": [0.5, 0.123456789012]}, "text": {"value": 'it\'s $(a) "b"'}}
    spec = {**keys, "name": "s", "parameters": parameters, "metric": {"name": "loss"}}
    project.write("a folder/s.yaml", spec)
    ending = project.drover("run", "a folder/s.yaml").out
    line = re.search(r"Reproduce it with:\n(.*?)\nFetch", ending, re.DOTALL)[1]
    assert project.shell(line).out.endswith(project.run("s").log(2))
