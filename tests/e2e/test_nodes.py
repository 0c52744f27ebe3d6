"""Tasks that run on several workers at once. cluster/test_distributed.py has PyTorch and Ray."""

import random
import signal
import socket
import subprocess
import sys

import pytest
from harness import REPOSITORY, sweep, until
from harness.processes import AGENT

RESUMING = """
state=$DROVER_CHECKPOINT_DIR/state
note $DROVER_ATTEMPT rank $RANK from $(cat "$state" 2>/dev/null || echo scratch)
[ $RANK != 0 ] || [ -e "$state" ] || echo halfway >"$state"
hold $DROVER_ATTEMPT.$RANK
echo loss=0.$DROVER_ATTEMPT$RANK
echo "rank $RANK" >"$DROVER_OUTPUT_DIR/from"
"""


def agent_of(run, rank):
    processes = {process.pid: process for process in run.project.processes()}
    task = next(p for p in run.task_processes() if p.env["RANK"] == rank and p.group == p.pid)
    agent = processes[processes[task.parent].parent]
    assert agent.name == AGENT
    return agent


@pytest.mark.both
def test_all_ranks_start_again_from_rank_0s_checkpoint_when_one_worker_dies(project, gates):
    run = project.follow({"script": RESUMING, "nodes": 2, "retries": 0, "metric": {"name": "loss"}})
    gates.wait("1.0", "1.1")
    run.wait_for_commit("state", "halfway")
    assert [worker["rank"] for worker in run.status()["workers"]] == [0, 1]
    leader = next(p for p in run.task_processes() if p.env["RANK"] == "0")
    meeting = {(p.env["MASTER_ADDR"], p.env["MASTER_PORT"]) for p in run.task_processes()}
    assert meeting == {(leader.env["PET_MASTER_ADDR"], leader.env["PET_MASTER_PORT"])}

    agent_of(run, "1").signal(signal.SIGKILL)
    gates.wait("2.0", "2.1")
    gates.open("all")
    run.client.wait()
    assert sorted(gates.notes())[2:] == ["2 rank 0 from halfway", "2 rank 1 from halfway"]
    assert run.column("value") == [0.2]
    assert run.pull() == {"1/from": "rank 0\n"}
    assert "[rank 1] loss=0.21\n" in run.log()
    assert "only rank 0's are kept" in run.log()


def test_each_rank_gets_the_variables_of_torchrun_and_of_torch_distributed(project, gates):
    project.add_gpus(4)
    names = "RANK NODE_RANK PET_NODE_RANK WORLD_SIZE PET_NNODES PET_NPROC_PER_NODE MASTER_ADDR"
    script = f"note ${' $'.join(names.split())} ${{LOCAL_RANK:-none}} $CUDA_VISIBLE_DEVICES"
    project.finish({"script": script, "nodes": 2, "resources": {"gpu": 2}})
    notes = [note.rsplit(maxsplit=1) for note in sorted(gates.notes())]
    assert [note[0] for note in notes] == [f"{n} {n} {n} 2 2 2 127.0.0.1 none" for n in (0, 1)]
    assert sorted(",".join(note[1] for note in notes).split(",")) == ["0", "1", "2", "3"]


def test_one_node_has_the_variables_too_and_the_files_own_win(project):
    spec = {"script": "echo $RANK $LOCAL_RANK $WORLD_SIZE $MASTER_PORT", "env": {"MASTER_PORT": 7}}
    assert project.finish(spec | {"nodes": 1}).log() == "0 0 1 7\n"


def test_trials_each_have_a_gang_with_a_port_of_its_own(project, gates):
    script = "note $DROVER_TASK $MASTER_PORT; hold $DROVER_TASK.$RANK; echo loss=$DROVER_TASK$RANK"
    run = project.follow(sweep(3, script, nodes=2, parallel=2, metric={"name": "loss"}))
    gates.wait("1.0", "1.1", "2.0", "2.1")
    assert len(set(gates.notes())) == len({note.split()[1] for note in gates.notes()}) == 2
    gates.open("all")
    run.client.wait()
    assert run.column("value") == [10, 20, 30]


def test_a_failing_rank_is_named_and_ends_the_others(project):
    script = "[ $RANK = 2 ] || hold never; echo 'no such shard' >&2; exit 3"
    run = project.finish({"script": script, "nodes": 3, "retries": 0}, code=1)
    assert run.column("reason") == ["rank 2: exit status 3: no such shard"]


def test_a_gang_goes_on_under_a_new_coordinator_and_can_be_stopped(project, gates):
    run = project.follow({"script": RESUMING, "nodes": 2})
    gates.wait("1.0", "1.1")
    run.wait_for_commit("state", "halfway")
    gates.open("1.1")
    until(lambda: "[rank 1] loss" in run.log(), "rank 1 to finish")
    run.kill("coordinator")
    run.until(lambda status: len(status["workers"]) == 2)
    run.do("stop")
    assert run.outcomes() == [("pending", 1)]
    gates.open("all")
    run.do("resume")
    assert run.outcomes() == [("succeeded", 2)]


def test_every_trial_has_one_result_whatever_is_killed(project):
    script = 'sleep 0.1; echo loss=$DROVER_TASK; [ $RANK = 1 ] || : >"$DROVER_OUTPUT_DIR/model"'
    run = project.follow(
        sweep(20, script, nodes=2, parallel=2, retries=20, metric={"name": "loss"})
    )
    rng = random.Random(1)
    for done, role in enumerate(["worker", "task", "coordinator", "worker", "task"], 1):
        until(
            lambda n=done: (
                "trial" in project.names() and sum(v is not None for v in run.column("value")) >= n
            ),
            "progress",
        )
        run.signal_at_random(role, signal.SIGKILL, rng)
    run.client.wait()
    assert run.column("value") == [*range(1, 21)]
    assert run.pull() == {f"{task}/model": "" for task in range(1, 21)}


def test_a_gang_that_stays_short_lets_its_gpus_go(project, gates):
    project.add_gpus(2)
    project.override(gather_ms=500)
    one = {"script": "hold $DROVER_RUN", "resources": {"gpu": 1}}
    first = project.follow(one, name="first")
    gates.wait("first")
    pair = project.follow(one | {"nodes": 2}, name="pair")
    pair.client.expect("a task needs 2 workers at once, and has 1: no GPU is free")
    pair.client.expect("the workers that came are released")
    second = project.follow(one, name="second")
    gates.wait("second")
    assert not gates.is_reached("pair")
    gates.open("all")
    for run in (first, second, pair):
        run.client.wait()


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"nodes": 0}, "from 1 to 256"),
        ({"nodes": 2, "serve": {"port": 1}}, "nodes: a service's replica runs on one worker"),
        ({"nodes": 2, "resources": {"gpu": 0.5}}, "cannot share a GPU"),
        ({"nodes": 2, "resources": {"gpu": 1}}, "a task needs 2 GPUs, but this machine has 1"),
        ({"nodes": 200, "parallel": 200}, "takes 40000 workers"),
        ({"launcher": "ray", "autoscale": {"max": 2}}, "launcher: cannot be used with `autoscale`"),
        ({"launcher": "torchrun"}, "put torchrun in `command`"),
    ],
)
def test_what_cannot_go_with_nodes_is_refused(project, keys, complaint):
    project.add_gpus(1)
    assert complaint in project.refuse({"command": "true", **keys})


def test_a_python_without_ray_is_named(project):
    project.write("ray.py", "raise ImportError('no Ray here')")
    run = project.finish({"command": "true", "launcher": "ray", "retries": 0}, code=1)
    assert "cannot import Ray (no Ray here); install" in run.column("reason")[0]


def test_a_ray_cluster_that_never_forms_is_given_up(tmp_path):
    (tmp_path / "ray.py").write_text("import time\ntime.sleep(60)")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        flags = f"--head=127.0.0.1 --address=127.0.0.1 --port={deaf.getsockname()[1]}"
        flags += " --rank=0 --nodes=2 --join-timeout=1 -- true"
        argv = [sys.executable, REPOSITORY / "src/modules/_drover_ray.py", *flags.split()]
        head = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert head.returncode == 1
    assert "not every node has joined after 1 s" in head.stderr
