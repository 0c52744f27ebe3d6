"""`finish`: the command that runs once a sweep or a queue has ended."""

import json
import re
import signal

import pytest
from harness import sweep, until

pytestmark = pytest.mark.local_only

METRIC = {"name": "score", "goal": "maximize"}
TRAIN = 'echo "model $DROVER_PARAM_N" >best.pt\necho score=$DROVER_PARAM_N'
NOTE = {"script": 'note "for $DROVER_BEST_TASK"'}
HELD = {"script": 'note "for $DROVER_BEST_TASK"\nhold finish\necho done'}


def ranked(count, finish, script=TRAIN, **keys):
    return sweep(count, script, finish=finish, **{"metric": METRIC, "parallel": count} | keys)


def state_of(run):
    finish = run.status()["finish"]
    return finish["state"], finish["task"], finish["attempts"]


def with_values(*values):
    return "--set", f"parameters.n={json.dumps(values)}"


def test_it_tests_the_winner_and_is_no_trial(project):
    project.write(
        "test.sh",
        'cat "$1/best.pt"; shift; echo "$@"; echo score=99 test_acc=0.5\n'
        'cp "$DROVER_RESULTS_FILE" seen.json; echo spoilt >"$DROVER_BEST_OUTPUT_DIR/best.pt"',
    )
    finish = "sh test.sh ${best.output_dir} ${best.n} ${best_task} ${best_value} ${args}"
    spec = ranked(2, finish, outputs=["best.pt"], parameters={"n": {"values": [7, 3]}})
    run = project.finish(spec)
    printed = "model 7\n7 1 7.0 --n=7\nscore=99 test_acc=0.5\n"
    assert run.client.out.startswith(printed)
    assert "Finish: succeeded for task 1 (score=7): score=99 test_acc=0.5" in run.client.out
    assert run.log("finish") == printed
    assert "[finish] model 7" in run.do("logs").out

    status = run.status()
    assert (status["total"], status["tasks"]["succeeded"], status["best"]["value"]) == (2, 2, 7)
    assert status["finish"]["metrics"] == {"score": 99, "test_acc": 0.5}
    assert run.column("task") == [1, 2]
    assert {point["task"] for point in run.do("curves", "--json").json} == {1, 2}
    assert run.pull() == {
        "1/best.pt": "model 7\n",
        "2/best.pt": "model 3\n",
        "finish/seen.json": run.do("results", "--json").out,
    }
    assert [*run.pull("--task", "finish")] == ["finish/seen.json"]
    assert {*re.findall(r'"task": ?(-?\d+)', run.do("report", "-").out)} == {"1", "2"}


def test_it_runs_again_only_for_another_winner_or_another_command(project, gates):
    project.write("tell.sh", 'note "for $DROVER_BEST_TASK"')
    run = project.finish(ranked(2, "sh tell.sh"))
    run.do("resume", *with_values(1, 2, 0))
    assert gates.notes() == ["for 2"]
    run.do("resume", *with_values(1, 2, 0, 5))
    assert gates.notes() == ["for 2", "for 4"]

    project.write("other.sh", "")
    run.do("resume", "--update")
    project.write("tell.sh", 'note "edited $DROVER_BEST_TASK"')
    run.do("resume", "--update")
    assert gates.notes()[2:] == ["edited 4"]
    assert state_of(run) == ("succeeded", 4, 3)


@pytest.mark.slow
def test_a_rescore_or_a_retry_that_changes_the_winner_runs_it_again(project, gates):
    script = f"[ $DROVER_TASK.$DROVER_ATTEMPT != 3.1 ]\n{TRAIN}"
    run = project.finish(ranked(3, NOTE, script, retries=0), code=1)
    run.do("retry")
    run.do("resume", "--set", "metric.goal=minimize")
    run.do("resume", "--set", "metric.summary=last")
    assert gates.notes() == ["for 2", "for 3", "for 1"]


@pytest.mark.slow
def test_a_trial_that_is_added_while_it_runs_waits_and_may_win(project, gates):
    run = project.start(ranked(1, HELD))
    gates.wait("finish")
    assert run.do("exec", "--", "printenv", "DROVER_BEST_TASK").out == "1\n"
    run.do("add", "n=5")
    run.do("resume", "--set", "timeout=1s", "--set", "parameters.n=[2]")
    assert run.status()["waiting"] == "the tasks start when finish has ended"
    gates.open("finish")
    run.wait().do("add", "n=0")
    assert run.wait().column("value") == [1, 5, 2, 0]
    assert gates.notes() == ["for 1", "for 2"]


@pytest.mark.slow
def test_it_waits_for_a_trial_that_is_paused_by_hand(project, gates):
    run = project.start(ranked(2, NOTE, f"hold\n{TRAIN}"))
    gates.wait("1.1", "2.1")
    run.do("pause", 2)
    gates.open("1.1")
    assert (run.wait(code=1).status()["state"], gates.notes()) == ("stopped", [])
    run.do("cancel", 2)
    run.wait()
    assert gates.notes() == ["for 1"]


@pytest.mark.slow
def test_a_pruned_winner_that_is_retried_is_tested_again(project, gates):
    script = """
        echo $DROVER_ATTEMPT >best.pt
        for epoch in 1 2 3; do echo epoch=$epoch score=$((3 - DROVER_TASK)); done
        [ $DROVER_TASK.$DROVER_ATTEMPT != 2.1 ] || hold
    """
    stopping = {"type": "median", "min_iter": 2, "min_trials": 1}
    finish = {"script": 'note $DROVER_BEST_TASK $(cat "$DROVER_BEST_OUTPUT_DIR/best.pt")'}
    run = project.finish(ranked(2, finish, script, parallel=1, early_terminate=stopping))
    assert run.column("state") == ["succeeded", "pruned"]
    run.do("resume", "--set", "metric.goal=minimize")
    run.do("retry", 2)
    assert gates.notes() == ["1 1", "2 1", "2 2"]


@pytest.mark.slow
def test_it_can_be_added_to_a_finished_run_and_removed(project, gates):
    run = project.finish(ranked(2, None))
    assert run.status()["finish"] is None
    assert "has not run a `finish`" in run.do("logs", "finish", code=None).err
    project.write("trial.yaml", ranked(2, NOTE))
    run.do("resume", "--update")
    assert gates.notes() == ["for 2"]
    run.do("resume", "--set", "finish=null")
    assert run.status()["finish"] is None
    assert run.outcomes() == [("succeeded", 1)] * 2


def test_its_failure_fails_the_run_and_can_be_retried(project):
    finish = {"script": "[ $DROVER_ATTEMPT = 2 ] || { echo no test set >&2; exit 3; }"}
    run = project.finish(ranked(2, finish, retries=0), code=1)
    assert "finish failed: exit status 3: no test set" in run.client.err
    assert "`drover retry trial`" in run.client.err
    assert "`drover resume` runs it again" in run.do("retry", "finish", code=2).err
    assert run.status()["failures"] == []
    assert "    no test set\n`drover logs trial finish`" in run.do("status").out
    run.do("retry")
    assert state_of(run) == ("succeeded", 2, 2)
    assert run.outcomes() == [("succeeded", 1)] * 2


def test_without_a_winner_a_message_is_still_sent(project, gates):
    tell = ["note", "best: ${best_task}${best_value}."]
    run = project.finish(ranked(8, tell, "exit 1", retries=0, parallel=1), code=1)
    assert "the first 5 tasks all failed" in run.client.err
    assert gates.notes() == ["best: ."]


@pytest.mark.slow
def test_without_a_winner_a_command_that_needs_one_is_skipped(project, gates):
    run = project.finish(ranked(2, "note ${best.n}", require="score > 5"))
    assert "Finish: skipped: it needs a winner, and there is none" in run.client.out
    run.do("resume", "--set", "require=score < 2")
    assert gates.notes() == ["1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "trials"),
    [
        ({"metric": METRIC | {"target": 2}}, 2),
        ({"run_cap": 3}, 3),
        ({"budget": {"time": "1s"}, "script": f"sleep 1.2\n{TRAIN}"}, 1),
    ],
)
def test_it_runs_however_the_sweep_ends(project, gates, keys, trials):
    project.finish(ranked(6, NOTE, parallel=1) | keys)
    assert gates.notes() == [f"for {trials}"]


@pytest.mark.slow
def test_a_stop_puts_it_off_and_it_goes_on_from_its_checkpoint(project, gates):
    script = """
        note "for $DROVER_BEST_TASK from $(ls "$DROVER_CHECKPOINT_DIR")"
        touch "$DROVER_CHECKPOINT_DIR/$DROVER_BEST_TASK"
        hold finish.$DROVER_ATTEMPT
    """
    run = project.start(ranked(2, {"script": script}, f"hold\n{TRAIN}"))
    gates.wait("1.1", "2.1")
    run.do("stop")
    assert state_of(run) == ("pending", None, 0)

    gates.open("1.2", "2.2", "3.1", "4.1")
    for attempt, values in enumerate([(1, 2), (1, 2, 0), (1, 2, 0, 9)], 1):
        run.do("resume", "--detach", *with_values(*values))
        gates.wait(f"finish.{attempt}")
        assert run.status()["state"] == "running"
        run.do("stop")
    assert gates.notes() == ["for 2 from ", "for 2 from 2", "for 4 from "]


def test_it_runs_once_although_the_coordinator_dies(project, gates):
    run = project.start(ranked(1, HELD))
    gates.wait("finish")
    assert state_of(run) == ("running", 1, 1)
    run.kill("coordinator")
    gates.open("finish")
    assert "done" in run.do("resume").out
    assert gates.notes() == ["for 1"]
    assert state_of(run) == ("succeeded", 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("point", ["last trial", "results", "running", "ended", "often"])
def test_it_runs_once_wherever_the_coordinator_dies(project, gates, point):
    run = project.follow(ranked(2, HELD, f"hold\n{TRAIN}"))
    gates.wait("1.1", "2.1")
    if point == "last trial":
        coordinator = run.signal("coordinator", signal.SIGSTOP)
        gates.open("1.1", "2.1")
        until(lambda: not run.task_processes(), "the trials to end")
        coordinator.signal(signal.SIGKILL)
    gates.open("1.1", "2.1")
    if point == "results":
        run.until(lambda status: status["tasks"]["succeeded"] == 2)
        run.kill("coordinator")
    for _ in range(8 if point == "often" else 0):
        run.signal("coordinator", signal.SIGKILL).wait()
        run.until(lambda status: status["state"] == "running")
    gates.wait("finish")
    if point == "running":
        run.kill("coordinator")
    if point == "ended":
        coordinator = run.signal("coordinator", signal.SIGSTOP)
        gates.open("finish")
        until(lambda: not run.task_processes(), "finish to end")
        coordinator.signal(signal.SIGKILL)
    gates.open("finish")
    assert run.client.wait().out.count("done\n") == 1
    assert gates.notes() == ["for 2"]
    assert state_of(run)[:2] == ("succeeded", 2)


@pytest.mark.parametrize(
    ("trials", "own", "expected"),
    [
        (0.5, 3, 3),
        pytest.param(None, 2, 2, marks=pytest.mark.slow),
        pytest.param(2, 0, 0, marks=pytest.mark.slow),
        pytest.param(2, None, 2, marks=pytest.mark.slow),
        pytest.param("auto", None, 1, marks=pytest.mark.slow),
    ],
)
def test_it_gets_its_own_gpus(project, gates, trials, own, expected):
    project.add_gpus(3)
    finish = {"script": 'note "gpus,$CUDA_VISIBLE_DEVICES"', "resources": {"gpu": own}}
    project.finish(ranked(2, finish, resources={"gpu": trials}))
    assert len({*gates.notes()[0].split(",")[1:]} - {""}) == expected


def test_plan_shows_it_and_refuses_what_the_machine_lacks(project):
    finish = {"command": "test ${best.n}", "resources": {"cpu": 0.5, "memory": "1Mi"}}
    project.write("f.yaml", ranked(2, finish))
    plan = "Then finish runs once, for the winner, with 0.5 CPUs, 1 MiB of memory:\n"
    assert plan + "  test ${best.n}\n" in project.drover("plan", "f.yaml").out
    assert "tset.py" in project.drover("plan", "f.yaml", "--set", "finish=python3 tset.py").err
    assert project.drover("plan", "f.yaml", "--set", "finish=sh ${best.output_dir}/a.sh").err == ""
    message = project.drover("plan", "f.yaml", "--set", "finish.resources.gpu=1", code=2).err
    assert "finish needs 1 GPU" in message
    assert "--set finish.resources.gpu=0" in message
    assert "UNSET has no value" in project.refuse(ranked(2, "echo ${envvar:UNSET}")).replace(
        "}", ""
    )


@pytest.mark.slow
def test_a_script_gets_values_as_text(project, gates):
    value = "a b; $(touch spoilt) `x` \"'"
    spec = ranked(1, {"script": 'note "$DROVER_PARAM_N" "$NAME"'}, "echo score=1")
    project.finish(spec | {"parameters": {"n": {"values": [value]}}, "env": {"NAME": "${n}"}})
    assert gates.notes() == [f"{value} {value}"]


@pytest.mark.slow
def test_with_repeats_it_gets_the_first_repeat_and_the_mean(project, gates):
    script = "echo $DROVER_TASK >best.pt\necho score=$((DROVER_PARAM_N * 10 + DROVER_PARAM_SEED))"
    finish = (
        'sh -c \'note "$1" $(cat "$2/best.pt"); cp "$3" r.json\' sh "${best_value} ${args_json}"'
    )
    finish += " ${best.output_dir} ${results_file}"
    run = project.finish(ranked(2, finish, script, repeats={"seed": [0, 1]}))
    first = run.status()["best"]["task"]
    assert gates.notes() == [f'20.5 {{"n": 2, "seed": 0}} {first}']
    assert run.pull("--task", "finish") == {"finish/r.json": run.do("results", "--json").out}


@pytest.mark.slow
def test_with_several_objectives_it_gets_the_front_s_best_in_the_first(project, gates):
    metrics = [{"name": "size", "goal": "minimize"}, METRIC]
    script = "echo size=$DROVER_PARAM_N score=$DROVER_PARAM_N"
    project.finish(ranked(3, NOTE, script, metric=None, metrics=metrics))
    assert gates.notes() == ["for 1"]


@pytest.mark.slow
def test_it_follows_prepare_and_runs_on_one_worker_of_a_gang_sweep(project, gates):
    finish = {"script": 'note "$(cat "$DROVER_PREPARED_DIR/data" made)" "${WORLD_SIZE:-alone}"'}
    prepare = {"script": 'printf a >"$DROVER_OUTPUT_DIR/data"; printf b >made'}
    project.finish(ranked(2, finish, prepare=prepare, nodes=2))
    assert gates.notes() == ["ab alone"]


@pytest.mark.slow
def test_it_has_its_own_timeout(project):
    run = project.finish(ranked(1, "sleep 3", timeout="2s", retries=0))
    client = run.do("resume", "--set", "finish.timeout=200ms", code=1)
    assert "finish failed: timed out after 200ms" in client.err


@pytest.mark.slow
def test_after_a_queue_it_runs_again_if_more_items_succeed(project, gates):
    spec = {
        "script": "[ $DROVER_ITEM.$DROVER_ATTEMPT != b.1 ]",
        "items": {"list": ["a", "b"]},
        "retries": 0,
        "env": {"INPUT": "${item}"},
        "finish": {"script": 'note $(grep -c succeeded "$DROVER_RESULTS_FILE") $INPUT'},
    }
    run = project.finish(spec, code=1)
    run.do("resume", code=1)
    run.do("retry")
    assert gates.notes() == ["1", "2"]


@pytest.mark.slow
def test_on_a_terminal_its_output_is_not_drawn_over(project, gates):
    finish = {"script": "printf 'testing... '\nhold finish\necho test_acc=0.5"}
    run = project.watch(ranked(1, finish))
    run.client.expect("testing...")
    gates.open("finish")
    assert "testing... test_acc=0.5" in run.client.wait().out
