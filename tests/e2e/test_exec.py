"""`drover exec`, which runs a command beside a task. cluster/test_exec_on_cluster.py has pods."""

import os
import random
import shutil
import signal
import subprocess
import termios

import pytest
from harness import sweep, until
from harness.preloading import Site

pytestmark = pytest.mark.local_only

MIB = 1 << 20
FAILED = 125
SCORE = {"metric": {"name": "acc", "goal": "maximize"}}


@pytest.fixture
def run(project, gates):
    project.env |= {"SHELL": shutil.which("sh"), "PS1": "inside> "}
    run = project.start(sweep(1, "echo $$ >pid; echo acc=1; hold", **SCORE))
    gates.wait("1.1")
    return run


def inside(run, script, *args, **options):
    return run.do("exec", *args, "--", "sh", "-c", script, **options)


def piped(run, *command):
    env = run.project.env | {"DROVER_HOME": str(run.project.home)}
    argv = [run.project.binary, "exec", run.name, "--", *command]
    return subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def guests(project):
    return [p for p in project.processes() if p.name == "drover-exec" or "DROVER_TASK_PID" in p.env]


def start_stubborn(run, launch):
    """The command ignores signals, and has a child in a session of its own."""
    script = 'trap "" HUP TERM INT; setsid sleep 1000 & echo ready; exec sleep 1000'
    client = launch("exec", run.name, "--", "sh", "-c", script)
    client.expect("ready")
    return client


def is_raw(terminal):
    return not termios.tcgetattr(terminal.master)[3] & termios.ICANON


def test_a_command_has_the_tasks_folder_and_variables_and_leaves_no_trace(project, gates):
    project.add_gpus(2)
    project.env["TOKEN"] = "a-secret-value"
    keys = {"parallel": 2, "resources": {"gpu": 1}, "secrets": ["TOKEN"], **SCORE}
    run = project.start(
        sweep(2, "echo $$ $CUDA_VISIBLE_DEVICES $PWD >facts; hold; echo acc=1", **keys)
    )
    gates.wait("1.1", "2.1")
    assert "is running tasks 1" in run.do("exec", code=FAILED).err
    script = """cat facts; echo $DROVER_TASK_PID $CUDA_VISIBLE_DEVICES $(pwd); echo acc=9 $TOKEN >&2
                python3 -Bc 'import drover; drover.report(acc=8)' >/dev/null; exit 7"""
    client = inside(run, script, 2, code=7)
    seen_by_task, seen_by_command = client.out.splitlines()
    assert seen_by_task == seen_by_command
    assert client.err == "acc=9 a-secret-value\n"
    gates.open("all")
    assert run.wait().column("value") == [1, 1]
    assert run.log(2) == "acc=1\n"

    refusal = run.do("exec", 2, code=FAILED).err
    assert "task 2 of trial is not running: its state is succeeded" in refusal
    assert "`drover rerun trial 2`" in refusal


def test_statuses_are_a_shells_even_beside_a_stopped_task(run):
    task = run.signal("task", signal.SIGSTOP)
    inside(run, "kill -9 $$", code=137)
    assert "not on the task's PATH" in run.do("exec", "--", "absent", code=127).err
    run.do("exec", "--", "./pid", code=126)
    assert "leave out --rank" in run.do("exec", "--rank", 1, code=FAILED).err
    assert "has no task 9" in run.do("exec", 9, code=FAILED).err
    assert "which is `prepare`" in run.do("exec", "prepare", code=FAILED).err
    assert "too many arguments" in run.do("exec", 1, "true", code=FAILED).err
    inside(run, "exit 2", "#1", code=2)
    task.signal(signal.SIGCONT)


def test_bytes_pass_unchanged_and_input_ends(run):
    data = random.randbytes(5 * MIB)
    with piped(run, "cat") as client:
        assert client.communicate(data)[0] == data
    assert client.returncode == 0


def test_a_flood_waits_for_its_reader_and_ends_with_it(project, run):
    with piped(run, "sh", "-c", "cat /dev/zero; sleep 1000") as client:
        os.set_blocking(client.stdin.fileno(), False)
        sent = 0
        for _ in range(800):
            assert client.stdout.read(1 << 15)
            sent += client.stdin.raw.write(bytes(1 << 16)) or 0
        assert sent < 3 * MIB
        (flood,) = (process for process in guests(project) if process.name == "cat")
        assert flood.written_bytes() < 800 * (1 << 15) + 3 * MIB
        client.stdout.close()
        assert client.wait() == -signal.SIGPIPE
    until(lambda: not guests(project))


def test_a_shell_has_a_terminal_with_its_size_keys_and_job_control(project, run):
    terminal = project.terminal("exec", run.name, 1, columns=91, rows=33)
    terminal.expect("inside>")
    assert is_raw(terminal)
    terminal.type("stty size\r")
    terminal.expect("33 91")
    terminal.resize(columns=70, rows=32)
    terminal.type('until [ "$(stty size)" != "33 91" ]; do :; done; stty size\r')
    terminal.expect("32 70")

    terminal.type("sleep 1000\r")
    sleep = until(lambda: next((p for p in guests(project) if p.name == "sleep"), None))
    terminal.type("\x1a")
    terminal.expect("Stopped")
    terminal.type("fg\r")
    until(lambda: not sleep.is_stopped())
    terminal.type("\x03")
    sleep.wait()
    terminal.type("exit 3\r")
    terminal.wait(3)
    assert not is_raw(terminal)
    assert run.outcomes() == [("running", 1)]


def test_the_end_of_the_attempt_ends_the_command_and_restores_the_terminal(project, gates, run):
    terminal = start_stubborn(run, project.terminal)
    gates.open("all")
    terminal.wait(FAILED).expect("drover: task 1 of trial: its attempt has ended")
    assert not is_raw(terminal)
    assert not guests(project)
    assert run.wait().outcomes() == [("succeeded", 1)]


def test_no_process_is_left_however_the_cli_goes(project, run):
    terminal = start_stubborn(run, project.terminal)
    terminal.signal(signal.SIGTERM)
    assert not is_raw(terminal.wait(-signal.SIGTERM))
    start_stubborn(run, project.terminal).hang_up()
    start_stubborn(run, project.spawn).signal(signal.SIGKILL)
    inside(run, "setsid sleep 1000 &")
    until(lambda: not guests(project))
    assert run.outcomes() == [("running", 1)]


def test_ctrl_c_without_a_terminal_goes_to_the_command_first(project, run):
    script = 'trap "echo caught" INT; echo ready; while :; do sleep 0.05; done'
    client = project.spawn("exec", run.name, "--", "sh", "-c", script)
    client.expect("ready")
    client.signal(signal.SIGINT)
    client.expect("caught")
    client.signal(signal.SIGINT)
    client.wait(-signal.SIGINT)


def test_reading_a_submitted_file_is_not_the_tasks_reading(project, gates):
    project.write("model.pt", "earlier")
    run = project.start(sweep(1, "hold; echo new >model.pt"))
    gates.wait("1.1")
    assert inside(run, "cat model.pt").out == "earlier"
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


def test_after_a_report_the_tasks_own_later_reading_still_counts(project, gates):
    project.write("model.pt", "earlier")
    run = project.start(sweep(1, "echo acc=1; hold; cat model.pt; echo new >model.pt", **SCORE))
    run.until(lambda status: status["running"] and status["running"][0]["latest"])
    inside(run, "cat model.pt")
    until(lambda: not guests(project))
    gates.open("all")
    assert "a trial read model.pt" in run.wait(1).status()["reason"]


def test_reading_restored_files_does_not_change_what_a_resumed_task_keeps(project, gates):
    body = "echo epoch=$n acc=$n; echo $n >>log.txt; test $n != 3 || hold"
    script = f"test $DROVER_ATTEMPT != 1 || echo x >early.log; for n in 1 2 3 4; do {body}; done"
    run = project.start(sweep(1, script, **SCORE))
    gates.wait("1.1")
    run.do("stop")
    run.do("resume", "--detach")
    gates.wait("1.2")
    run.until(lambda status: status["running"][0]["latest"])
    assert inside(run, "cat early.log log.txt").out == "x\n" + "1\n2\n3\n" * 2
    gates.open("all")
    assert run.wait().column("attempts") == [2]
    assert run.pull()["1/log.txt"] == "1\n2\n3\n4\n"


def test_each_rank_can_be_reached(project, gates):
    run = project.start({"script": "hold $RANK", "nodes": 2})
    gates.wait("0", "1")
    assert [inside(run, "echo $RANK", "--rank", rank).out for rank in (0, 1)] == ["0\n", "1\n"]
    assert "from 0 to 1" in run.do("exec", "--rank", 2, code=FAILED).err


@pytest.mark.slow
def test_a_replica_can_be_reached(project, port):
    run = project.start(
        {"script": "exec python3 -m http.server $DROVER_PORT", "serve": {"port": port}}
    )
    run.until(lambda status: status["service"]["ready"])
    client = start_stubborn(run, project.spawn)
    assert inside(run, "cat /proc/$DROVER_TASK_PID/comm", 1).out.startswith("python")
    run.do("stop")
    assert "replica 1 of trial: its attempt has ended" in client.wait(FAILED).err


@pytest.mark.slow
def test_a_preloaded_attempt_can_be_reached(project, gates):
    site = Site(project)
    site.install("heavy")
    source = "import heavy, os, sys\nif sys.argv[1] == '4': os.system('hold')"
    run = project.start(site.spec(source, count=5, parallel=1))
    gates.wait("4.1")
    assert site.preloaders()
    assert inside(run, "cat /proc/$DROVER_TASK_PID/cmdline", 4).out.startswith(
        "python3\0train.py\0"
    )
    client = start_stubborn(run, project.spawn)
    imports = site.imports("heavy")
    gates.open("all")
    client.wait(FAILED)
    assert run.wait().outcomes() == [("succeeded", 1)] * 5
    assert site.imports("heavy") == imports


@pytest.mark.slow
@pytest.mark.parametrize("role", ["coordinator", "agent", "runner"])
def test_a_lost_process_of_drovers_ends_the_command(project, run, role):
    terminal = start_stubborn(run, project.terminal)
    run.kill(role)
    terminal.wait(FAILED).expect("drover: task 1 of trial: ")
    assert not is_raw(terminal)
    until(lambda: not guests(project))
    if role == "coordinator":
        assert "`drover resume trial`" in run.do("exec", code=FAILED).err
        run.do("resume", "--detach")
        inside(run, "true")


@pytest.mark.slow
def test_a_cli_that_goes_silent_loses_its_command(project, gates):
    project.override(exec_silence_ms=1000)
    run = project.start({"command": "hold"})
    gates.wait("1.1")
    client = start_stubborn(run, project.spawn)
    client.signal(signal.SIGSTOP)
    until(lambda: not guests(project))
    client.signal(signal.SIGCONT)
    assert "gone silent" in client.wait(FAILED).err


@pytest.mark.slow
def test_a_suspended_cli_gives_its_terminal_back(project, run):
    terminal = start_stubborn(run, project.terminal)
    terminal.signal(signal.SIGTSTP)
    until(lambda: not is_raw(terminal))
    until(lambda: terminal.signal(signal.SIGCONT) or is_raw(terminal))


@pytest.mark.slow
def test_without_bash_there_is_still_a_shell(project):
    project.env["SHELL"] = "/absent"
    run = project.start({"command": [shutil.which("sleep"), "1000"], "env": {"PATH": "/absent"}})
    run.until(lambda status: status["running"])
    terminal = project.terminal("exec", run.name)
    terminal.type("echo $0 is here; exit\r")
    terminal.wait().expect("/bin/sh is here")


@pytest.mark.slow
def test_prepare_and_finish_can_be_reached(project, gates):
    keys = {"prepare": "hold first", "finish": "hold last", **SCORE}
    run = project.start(sweep(1, "echo acc=1", **keys))
    for gate, word in (("first", "prepare"), ("last", "finish")):
        gates.wait(gate)
        for args in ((word,), ()):
            assert gate in inside(run, "cat /proc/$DROVER_TASK_PID/cmdline", *args).out
        gates.open(gate)
    assert "is not running" in run.wait().do("exec", "finish", code=FAILED).err
