"""What a task's next attempt gets back."""

import signal

import pytest
from harness import sweep, until

ENTER = 'cd "$DROVER_CHECKPOINT_DIR"\n'


def job(script, **keys):
    return {"script": ENTER + script, **keys}


@pytest.mark.both
def test_a_retry_gets_the_folder_back_at_the_same_path(project, gates):
    script = 'note "$PWD" $(ls); touch "saved-$DROVER_ATTEMPT"; test $DROVER_ATTEMPT = 2'
    run = project.finish(job(script))
    first, second = gates.notes()
    assert second == f"{first} saved-1"
    assert run.pull("--checkpoints") == {"1/checkpoint/saved-1": "", "1/checkpoint/saved-2": ""}


def test_tasks_do_not_see_each_other_s_checkpoints(project):
    run = project.finish(sweep(3, ENTER + "ls; touch mine"))
    assert run.do("logs").out == ""


@pytest.mark.parametrize("as_script", [pytest.param(False, marks=pytest.mark.both), True])
def test_resume_args_come_only_with_a_checkpoint(project, gates, as_script):
    script = ENTER + 'note args "$@"; test $DROVER_ATTEMPT = 1 || touch state; hold'
    keys = {"script": script} if as_script else {"command": ["sh", "-c", script, "-"]}
    run = project.start({**keys, "resume_args": "--resume ${task}"})
    for attempt in (1, 2):
        gates.wait(f"1.{attempt}")
        run.do("stop")
        run.do("resume", "--detach")
    gates.wait("1.3")
    assert gates.notes() == ["args", "args", "args --resume 1"]


@pytest.mark.parametrize(
    ("marker", "latest"),
    [
        pytest.param("step-*/done", "step-10", marks=pytest.mark.both),
        ("step-*/d*", "step-10/done"),
        ("step-9/done", "step-9/done"),
    ],
)
def test_resume_args_can_name_the_latest_whole_save(project, gates, marker, latest):
    script = """
    note args "${1#--from=$DROVER_CHECKPOINT_DIR/}"; cd "$DROVER_CHECKPOINT_DIR"
    case $DROVER_ATTEMPT in
    1) touch config.json ;;
    2) mkdir step-9 step-10 step-11; touch step-9/done step-10/done step-11/half ;;
    esac
    hold
    """
    keys = {"resume_args": "--from=${latest_checkpoint}", "checkpoint": {"complete": marker}}
    run = project.start({"script": ENTER + script + '# "$@"', **keys})
    for attempt in (1, 2):
        gates.wait(f"1.{attempt}")
        run.do("stop")
        run.do("resume", "--detach")
    gates.wait("1.3")
    assert [note.split() for note in gates.notes()] == [["args"], ["args"], ["args", latest]]


def test_the_latest_checkpoint_needs_a_marker_and_an_earlier_attempt(project):
    refusal = project.refuse({"command": "a ${latest_checkpoint}"})
    assert "move it to `resume_args`" in refusal
    refusal = project.refuse({"command": "a", "resume_args": "${latest_checkpoint}"})
    assert "checkpoint.complete" in refusal


def test_a_stop_lets_a_trainer_under_a_wrapper_save(project, gates):
    project.write(
        "train.sh", ENTER + "trap 'hold saving; echo last >state; exit' TERM; hold & wait"
    )
    run = project.start({"script": "sh train.sh; true"})
    gates.wait("1.1")
    stop = project.spawn("stop", run.name)
    gates.wait("saving")
    gates.open("saving")
    stop.wait()
    assert run.pull("--checkpoints") == {"1/checkpoint/state": "last\n"}


def test_status_shows_the_age_of_a_background_commit(project, gates):
    run = project.start(job("hold before; echo 1 >state; hold"))
    gates.wait("before")
    assert run.status()["running"][0]["checkpoint_age_seconds"] is None
    gates.open("before")
    run.until(lambda status: status["running"][0]["checkpoint_age_seconds"] is not None)
    assert "checkpoint" in run.do("status").out


@pytest.mark.parametrize(
    "victims",
    [
        "task",
        "runner",
        pytest.param("agent", marks=pytest.mark.both),
        "agent runner",
        "coordinator agent",
    ],
)
def test_a_kill_in_the_middle_of_a_save_resumes_from_a_whole_one(project, gates, victims):
    script = """
        test ! -e state || exec grep -x 'whole 1' state
        echo whole 1 >state
        hold saved
        { printf who; hold saving; echo le 2; } >state
    """
    run = project.start(job(script, retries=int(victims == "task")))
    run.wait_for_commit("state", "whole 1")
    gates.open("saved")
    gates.wait("saving")
    run.kill(*victims.split())
    assert run.wait().column("state") == ["succeeded"]
    assert run.log().endswith("whole 1\n")
    assert run.pull("--checkpoints") == {"1/checkpoint/state": "whole 1\n"}


@pytest.mark.parametrize("victim", [pytest.param("coordinator", marks=pytest.mark.both), "client"])
def test_a_save_is_not_disturbed_by_a_kill_above_its_worker(project, gates, victim):
    run = project.follow(job("{ printf who; hold saving; echo le; } >state; hold", retries=0))
    gates.wait("saving")
    if victim == "client":
        run.client.signal(signal.SIGKILL)
    else:
        run.kill(victim)
    gates.open("saving")
    run.wait_for_commit("state", "whole")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.parametrize("victim", ["coordinator", "agent", "runner"])
def test_a_kill_while_a_save_is_copied_out_commits_all_of_it_or_none(project, gates, victim):
    script = """
        test $DROVER_ATTEMPT = 1 || exit 0
        for part in $(seq 300); do echo $part >part-$part; done
        hold
    """
    run = project.follow(job(script, retries=0))
    gates.wait("1.1")
    process = run.find(victim)
    gates.open("1.1")
    until(run.is_receiving_or_has_commit)
    process.signal(signal.SIGKILL)
    run.client.wait()
    whole = {f"1/checkpoint/part-{part}": f"{part}\n" for part in range(1, 301)}
    kept = run.pull("--checkpoints")
    assert kept == whole or (kept == {} and run.column("attempts") == [2])


def test_a_checkpoint_that_cannot_be_resumed_gives_way_to_the_one_before(project, gates):
    script = """
        if [ -e state ]; then note "$(cat state)"; exec grep -q good state; fi
        echo good >state
        hold
        echo torn >state
        exit 1
    """
    run = project.start(job(script))
    run.wait_for_commit("state", "good")
    gates.open("all")
    run.wait()
    assert gates.notes() == ["torn", "good"]


@pytest.mark.both
def test_a_folder_without_its_marker_is_not_restored(project, gates):
    script = """
        test $DROVER_ATTEMPT = 1 || exec find . -type f
        mkdir step-1 step-2
        touch step-1/done step-2/weights
        exit 1
    """
    run = project.finish(job(script, checkpoint={"complete": "step-*/done"}))
    assert run.log() == "./step-1/done\n"


@pytest.mark.both
def test_unchanged_files_are_not_copied_again_and_deleted_ones_go(project, gates):
    run = project.start(job("echo big >base; touch old; echo 1 >step; hold; rm old; echo 2 >step"))
    run.wait_for_commit("step", "1")
    copies = run.stored_copies("base")
    gates.open("all")
    run.wait()
    assert run.stored_copies("base") == copies
    assert run.pull("--checkpoints") == {"1/checkpoint/base": "big\n", "1/checkpoint/step": "2\n"}


def test_reports_up_to_the_commit_survive_and_later_ones_do_not(project, gates):
    script = """
        if [ -e state ]; then echo epoch=2 loss=7; exit; fi
        echo epoch=1 loss=5
        hold first
        echo 1 >state
        hold second
        echo epoch=2 loss=2; echo epoch=3 loss=1
        hold
    """
    run = project.start(job(script, metric={"name": "loss", "step": "epoch"}))
    run.until(lambda status: [task["latest"] for task in status["running"]] == [5])
    gates.open("first")
    run.wait_for_commit("state", "1")
    gates.open("second")
    run.until(lambda status: status["running"][0]["latest"] == 1)
    run.kill("agent")
    assert run.wait().column("value") == [5]
