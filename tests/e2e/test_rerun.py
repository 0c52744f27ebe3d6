"""`drover rerun`, and the line that offers it."""

import json
import os
import re
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import sweep, until
from harness.older import older_coordinator
from harness.run import read_tree

pytestmark = pytest.mark.local_only

LOSS = {"name": "loss"}
AWKWARD = ['-it\'s $(a) `b` "c" 100%\\n!', "two\nlines\t\x1b1\n\n", "é *"]


def kept(client, what="output"):
    """The text of each file in the folder that a rerun has named."""
    folder = Path(re.search(f"Its {what} is in (.*)", client.err)[1].strip())
    return {name: data.decode() for name, data in read_tree(folder).items()}


def leftovers(project):
    return [*project.root.glob(".drover-task-re*"), *project.home.glob("reruns/*/*/work")]


def variables(text):
    """Without what tells one attempt from another: its folders, its port and its worker."""
    text = re.sub(r"/home/(runs/trial|reruns/trial/[\d-]+)/work", "WORK", text)
    text = re.sub(r"(drover-(task-)?)\w{8}", r"\1", re.sub(r"(modules|runner)-\d+", r"\1", text))
    pairs = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    return {k: v for k, v in pairs.items() if not re.search("MASTER_PORT|_WORKER|^_$", k)}


def test_a_rerun_has_the_launch_of_the_real_attempt(project):
    project.write("conf/base.yaml", "lr: 1\ndepth: 2\n")
    project.write(
        "train.sh", 'env; echo "args=$*"; cat "$1" made "$3/data" "$2"; echo; echo loss=1'
    )
    spec = {
        "run_from": "..",
        "command": "sh train.sh ${config_file} ${args_json_file} ${prepared_dir} ${envvar:WHO}",
        "config": "conf/base.yaml",
        "prepare": {"script": 'echo a=1 >made; echo b=2 >"$DROVER_OUTPUT_DIR/data"'},
        "parameters": {"lr": {"values": [0.5]}},
        "repeats": {"seed": [7, 8]},
        "env": {"MODE": "x${task}"},
        "metric": LOSS,
        "parallel": 2,
    }
    project.write("sweeps/s.yaml", spec)
    env = {"WHO": "me", "PYTHONPATH": "/first", "MKL_NUM_THREADS": "3"}
    project.drover("run", "sweeps/s.yaml", "--name", "trial", env=env)
    run = project.run("trial")
    other_shell = env | {"PYTHONPATH": "/second", "MKL_NUM_THREADS": "5", "BLIS_NUM_THREADS": "9"}
    again = run.do("rerun", 2, env=other_shell)
    assert variables(again.out) == variables(run.log(2))
    assert variables(again.out).items() >= {"a": "1", "b": "2", "DROVER_PARAM_SEED": "8"}.items()
    assert "lr: 0.5" in again.out
    assert again.err.endswith("It left no files.\n")
    assert list(project.home.glob("reruns/*/*")) == []
    assert kept(run.do("rerun", "prepare", env=env)).items() >= {"data": "b=2\n"}.items()


def test_it_runs_the_code_of_its_revision_and_changes_nothing(project):
    write = 'echo $1 >model; echo $1 >"$DROVER_OUTPUT_DIR/out"; cat ../beside; exit $2'
    project.write("../beside", "next door\n")
    project.write("model", "mine")
    project.write("train.sh", f"set -- old $((DROVER_TASK * 3 - 3)); {write}")
    run = project.finish(sweep(2, "sh train.sh", retries=0), code=1)
    assert "`drover rerun trial 2`" in run.client.out + run.client.err
    project.write("train.sh", f"set -- new 4; {write}")
    run.do("retry", "--update", code=1)
    project.write("train.sh", "exit 9")
    before = run.results(), run.pull(), run.log(2), read_tree(project.folder)

    first, second = run.do("rerun", 1), project.drover("rerun", 2, code=4)
    assert first.err.startswith("Running task 1 of trial again, with the code of revision 1: n=1\n")
    assert first.out == "next door\n"
    assert kept(first) == {"model": "old\n", "out": "old\n"}
    assert kept(second) == {"model": "new\n", "out": "new\n"}
    assert (run.results(), run.pull(), run.log(2), read_tree(project.folder)) == before
    assert leftovers(project) == []
    project.remove_runs()
    assert list(project.home.glob("reruns/*")) == []


def test_pdb_and_ctrl_c_work_on_the_terminal(project):
    loop = "print('training', flush=True)\nwhile True:\n    time.sleep(0.01)\n"
    project.write(
        "train.py", f"import os, time, drover\nn = drover.params()['n']\nbreakpoint()\n{loop}"
    )
    run = project.finish(sweep(1, f"{sys.executable} train.py", retries=0), code=1)
    terminal = project.terminal("rerun", run.name, 1)
    terminal.expect("(Pdb)")
    terminal.type("p n + 41\ncontinue\n")
    terminal.expect("42", "training")
    terminal.type("\x03")
    terminal.expect("Program interrupted")
    terminal.type("open('saved', 'w').close(); os._exit(0)\n")
    assert kept(terminal.wait(None)) == {"saved": ""}
    assert leftovers(project) == []


def test_a_running_trial_is_rerun_beside_itself_and_from_its_checkpoint(project, gates):
    project.write("base.yaml", "n: 0\n")
    script = """echo "$DROVER_ATTEMPT $* $(cat "$DROVER_CHECKPOINT_DIR/step" notes 2>/dev/null)"
        test -z "$AGAIN" || exit 0
        echo working >notes; echo 3 >"$DROVER_CHECKPOINT_DIR/step"; hold; cat "$DROVER_CONFIG_FILE"
    """
    spec = sweep(1, script, resume_args="--resume", config=str(project.folder / "base.yaml"))
    run = project.start(spec)
    run.wait_for_commit("step", "3")
    assert run.do("rerun", 1, env={"AGAIN": "1"}).out == "1  \n"
    resumed = run.do("rerun", 1, "--checkpoint", env={"AGAIN": "1"})
    assert resumed.out == "2 --resume 3\nworking\n"
    assert kept(resumed, "checkpoint") == {"step": "3\n"}
    with older_coordinator(run, calls=["launch"]):
        for command in (["rerun", 1], ["tensorboard"]):
            assert "still runs the version of drover" in run.do(*command, code=2).err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]
    assert run.log() == "1  \nn: 1\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_a_rerun_and_its_folders_go(project, gates, number):
    run = project.finish(sweep(1, 'test -z "$AGAIN" || { setsid hold stray & hold; }'))
    client = project.spawn("rerun", run.name, 1, env={"AGAIN": "1"})
    gates.wait("1.1", "stray")
    os.kill(client.process.pid, number)
    if number == signal.SIGKILL:
        client.wait(-number)
        gates.open("all")
        project.wait_until_idle()
        run.do("rerun", 1)
    else:
        client.wait(128 + number)
    assert run.task_processes() == []
    assert leftovers(project) == []


def test_a_trainer_may_save_after_ctrl_c_has_ended_its_wrapper(project, gates):
    project.write("train.sh", "trap 'hold saving; echo >saved; exit' INT; hold training")
    wrapper = [sys.executable, "-c", "import os; os.spawnlp(os.P_WAIT, 'sh', 'sh', 'train.sh')"]
    run = project.finish(sweep(1, "true"))
    terminal = project.terminal("rerun", run.name, 1, "--", *wrapper)
    gates.wait("training")
    terminal.type("\x03")
    gates.wait("saving")
    until(lambda: all(p.argv != wrapper for p in run.task_processes()), "the wrapper to end")
    gates.open("saving")
    assert kept(terminal.wait(130)) == {"saved": "\n"}


def test_another_command_runs_in_the_trials_setting(project):
    run = project.finish({"command": "echo ${x}", "parameters": {"x": {"values": ["a b"]}}})
    words = run.do("rerun", 1, "--", "words", "{command}", "-", "{arguments}", "{other}").out
    assert words.split("\0") == ["echo", "a b", "-", "a b", "{other}", ""]
    assert "could not start absent" in run.do("rerun", 1, "--", "absent", code=127).err
    assert "has no task 2" in run.do("rerun", 2, code=2).err
    assert "has no checkpoint" in run.do("rerun", 1, "--checkpoint", code=2).err
    assert "`finish` runs only in its run" in run.do("rerun", "finish", code=2).err
    assert "give a task's number" in run.do("rerun", code=2).err
    assert leftovers(project) == []


@pytest.mark.slow
def test_a_script_for_wandb_gets_its_configuration(project):
    project.write("train.py", "import wandb\nwandb.init()\nprint(wandb.config.lr)\nwandb.finish(3)")
    spec = {"program": "train.py", "method": "grid", "parameters": {"lr": {"values": [0.25]}}}
    run = project.finish(spec | {"retries": 0}, code=1)
    assert run.do("rerun", 1, code=1).out == "0.25\n"


def test_a_batch_gets_its_items_from_what_prepare_left(project):
    spec = {
        "prepare": {"script": 'cd "$DROVER_OUTPUT_DIR"; for n in 1 2 3; do echo $n >"a $n"; done'},
        "items": {"glob": "${prepared_dir}/a*", "batch": 2},
        "script": 'while read -r item; do cat "$item"; done <"$DROVER_ITEMS_FILE"',
    }
    assert project.finish(spec).do("rerun", 1).out == "1\n2\n"


@pytest.mark.slow
def test_a_chain_reruns_the_item_that_it_stopped_at(project):
    script = 'echo $DROVER_ITEM | tee -a "$DROVER_CHECKPOINT_DIR/m"; test $DROVER_ITEM != c'
    spec = {"items": {"list": [*"abc"]}, "chain": True, "script": script, "retries": 0}
    run = project.finish(spec, code=1)
    assert kept(run.do("rerun", 1), "checkpoint") == {"m": "a\n"}
    assert "the checkpoint of the item before" in run.do("rerun", 2, code=2).err
    assert kept(run.do("rerun", 3, code=1), "checkpoint") == {"m": "a\nb\nc\n"}


@pytest.mark.slow
def test_a_job_that_worked_in_place_keeps_even_its_large_results(project):
    for number in range(5001):
        os.utime(project.write(f"many/{number}", ""), (0, 0))
    script = """echo $WHO | tee small many/result >large; truncate -s 65M large; ls many | wc -l"""
    run = project.finish({"script": script}, env={"WHO": "first"})
    again = run.do("rerun", 1, env={"WHO": "again"})
    assert f"This runs a copy of {project.folder} as it is now." in again.err
    assert again.out == "5002\n"
    output = Path(again.err.split()[-1])
    for folder, who in ((project.folder, b"first"), (output, b"again")):
        for name in ("small", "large", "many/result"):
            assert head(folder / name) == who
    assert len(list(output.rglob("*"))) == 4

    shutil.move(project.folder, project.root / "moved")
    project.folder, gone = project.root / "moved", project.folder
    assert f"{gone} cannot be entered" in run.do("rerun", 1, code=1).err


def head(path):
    with path.open("rb") as file:
        return file.read(5)


@pytest.mark.slow
def test_a_job_keeps_the_large_results_of_its_earlier_attempts_and_of_later_runs(project):
    project.override(other_results_bytes=1)
    script = """put() { echo $WHO >$1; truncate -s $2 $1; }
        if [ $WHO = again ]; then put early 1; put later 1
        elif [ $DROVER_ATTEMPT = 1 ]; then put early 65M; sleep 3; exit 1; fi"""
    run = project.finish({"script": script, "retries": 1}, env={"WHO": "first"})
    time.sleep(6)  # A file's time is compared with that of the attempts.
    os.truncate(project.write("later", "first"), 65 << 20)
    run.do("rerun", 1, env={"WHO": "again"})
    assert [head(project.folder / name) for name in ("early", "later")] == [b"first"] * 2


@pytest.mark.slow
def test_a_queue_keeps_the_large_files_that_its_tasks_share(project):
    project.override(other_results_bytes=70 << 20)
    script = """put() { echo $WHO >$1; truncate -s $2 $1; }
        if [ $WHO = again ]; then put shared 1; put second 1; test -L big-b; exit; fi
        test $DROVER_ITEM = a || { sleep 4; put second 65M; }
        put shared 80M; put big-$DROVER_ITEM 80M"""
    spec = {"items": {"list": [*"ab"]}, "parallel": 1, "script": script}
    project.finish(spec, env={"WHO": "first"}).do("rerun", 1, env={"WHO": "again"})
    assert [head(project.folder / name) for name in ("shared", "second")] == [b"first"] * 2


@pytest.mark.slow
def test_a_rerun_takes_a_free_gpu_and_no_busy_one(project, gates):
    project.add_gpus(2)
    script = "echo gpu=$CUDA_VISIBLE_DEVICES; hold ${GATE-first}"
    run = project.start(sweep(1, script, resources={"gpu": 1}))
    gates.wait("first")
    holder = project.spawn("rerun", run.name, 1, env={"GATE": "second"})
    gates.wait("second")
    assert "runs hold too many; --gpus 0" in run.do("rerun", 1, code=2).err
    gates.open("free")
    assert run.do("rerun", 1, "--gpus", "0", env={"GATE": "free"}).out == "gpu=0\n"
    gates.open("all")
    assert (run.wait().log(), holder.wait().out) == ("gpu=0\n", "gpu=1\n")
    assert "It had 1 GPU, and this machine offers 0" in run.do("rerun", 1, env={"E2E_GPUS": ""}).err


@pytest.mark.slow
def test_a_task_of_several_nodes_is_rerun_as_one(project):
    run = project.finish({"script": "echo $RANK of $WORLD_SIZE at $MASTER_ADDR", "nodes": 2})
    again = run.do("rerun", 1)
    assert (again.out, "It ran on 2 nodes" in again.err) == ("0 of 1 at 127.0.0.1\n", True)


def test_the_line_that_is_offered_works_when_pasted(project):
    project.write(
        "t.sh", 'words "$@" >"${DROVER_OUTPUT_DIR?}/w"; echo $WHO >m; echo loss=${DROVER_TASK?}'
    )
    spec = {
        "command": "sh t.sh ${a} ${b} ${c} ${envvar:TOKEN}",
        "parameters": {name: {"value": value} for name, value in zip("abc", AWKWARD, strict=True)},
        "secrets": ["TOKEN"],
        "metric": LOSS,
    }
    run = project.finish(spec, env={"TOKEN": "hunter2-hunter2", "WHO": "first"})
    line = re.search(r"Reproduce it with:\n(.*)\n", run.client.out)[1]
    assert line.strip() == run.status()["best"]["command"] == "drover rerun trial 1"
    assert "drover rerun trial 1\n" in run.do("status").out
    stored = run.pull()
    assert "export TOKEN" in project.shell(f"{line}; true").err

    for shell in ("sh", "bash"):
        pasted = project.shell(
            f"cd /; TOKEN=another-secret WHO=again {shell} -c {json.dumps(line)}"
        )
        assert pasted.out == "loss=1\n"
        assert "secret" not in pasted.err.replace(str(project.root), "")
        assert kept(pasted) == {"w": "\0".join([*AWKWARD, "another-secret", ""]), "m": "again\n"}
    assert run.pull() == stored

    without_drover = run.do("status", "--json", env={"PATH": "/nowhere"}).json["best"]["command"]
    assert without_drover == f"{project.binary.resolve()} rerun trial 1"
