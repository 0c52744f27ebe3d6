"""An interrupted task ends with the score of an undisturbed one."""

import signal

import pytest
from harness import until

# The best of the three epochs is the second.
TRAIN = """
    cd "{folder}"
    report() {{ echo "{counter}=$epoch loss=$(echo 0.5 0.1 0.4 | cut -d ' ' -f $epoch)"; }}
    save() {{ echo $epoch >next; mv next epoch; }}
    for epoch in $(seq $(($(cat epoch || echo 0) + 1)) 3); do
        hold train$epoch; {first}; hold between$epoch; {second}
    done
"""


def trainer(first, second, counter="epoch", step="epoch", folder="$DROVER_CHECKPOINT_DIR"):
    return {
        "script": TRAIN.format(first=first, second=second, counter=counter, folder=folder),
        "metric": {"name": "loss", **({"step": step} if step else {})},
    }


def finish_after_a_stop(run, gates):
    run.do("stop")
    gates.open("all")
    run.do("resume")
    return run.column("value")


def save_two_epochs(run, gates):
    gates.open("train1")
    run.wait_for_commit("epoch", "1")
    gates.open("between1", "train2")
    run.wait_for_commit("epoch", "2")


@pytest.mark.parametrize(("counter", "step"), [("epoch", "epoch"), ("round", None)])
def test_a_report_that_follows_its_save_is_kept(project, gates, counter, step):
    run = project.start(trainer("save", "report", counter, step))
    save_two_epochs(run, gates)
    gates.open("between2")
    gates.wait("train3")
    assert finish_after_a_stop(run, gates) == [0.1]
    assert run.log().count("loss=0.1") == 1


@pytest.mark.both
def test_an_epoch_that_was_saved_but_not_reported_is_done_again(project, gates):
    run = project.start(trainer("save", "report"))
    save_two_epochs(run, gates)
    assert finish_after_a_stop(run, gates) == [0.1]


@pytest.mark.parametrize("step", ["epoch", None])
def test_a_job_that_resumes_by_itself_in_place_keeps_its_reports(project, gates, step):
    gates.open("train1", "between1", "train2", "between2")
    run = project.start(trainer("report", "save", step=step, folder="."))
    gates.wait("train3")
    assert finish_after_a_stop(run, gates) == [0.1]
    assert run.log().count("loss=0.1") == 1


def test_a_commit_is_not_kept_without_the_report_before_it(project, gates):
    run = project.start(trainer("report", "save"))
    gates.open("train1", "between1")
    run.wait_for_commit("epoch", "1")
    first = run.stored_copies("epoch")
    agent = run.signal("agent", signal.SIGSTOP)
    gates.open("train2", "between2")
    until(lambda: run.stored_copies("epoch") - first, "the second save to arrive")
    agent.signal(signal.SIGKILL)
    gates.open("all")
    assert run.wait().column("value") == [0.1]


def test_a_save_and_its_report_outlast_the_coordinator(project, gates):
    gates.open("train1", "between1")
    run = project.start(trainer("report", "save", "round", None))
    gates.wait("train2")
    run.kill("coordinator")
    gates.open("train2", "between2")
    gates.wait("train3")
    run.do("resume", "--detach")
    run.wait_for_commit("epoch", "2")
    assert finish_after_a_stop(run, gates) == [0.1]
    assert run.log().count("loss=0.1") == 1


@pytest.mark.parametrize("source", ["printed", "file", "wandb"])
def test_reports_outlast_a_sigterm_while_the_coordinator_is_away(project, gates, source):
    keys, report = {
        "printed": ({}, "echo loss=0.1"),
        "file": ({}, "echo '{\"loss\": 0.1}' >>metrics.jsonl"),
        "wandb": (
            {"wandb": True},
            "python3 -c 'import wandb; wandb.init(); wandb.log({\"loss\": 0.1})'",
        ),
    }[source]
    script = f"""
        test -e trained && exit
        hold; {report}; head -c $((12 << 20)) /dev/zero; touch trained; hold trained
    """
    metric = {"name": "loss", **({"file": "metrics.jsonl"} if source == "file" else {})}
    run = project.start({"script": script, "metric": metric, **keys})
    gates.wait("1.1")
    run.kill("coordinator")
    gates.open("1.1")
    gates.wait("trained")
    run.signal("agent", signal.SIGTERM)
    until(lambda: not run.task_processes(), "the task to end")
    assert run.wait().outcomes() == [("succeeded", 2)]
    assert run.column("value") == [0.1]


def test_a_task_without_the_metric_is_trained_once_and_keeps_its_files(project, gates):
    script = 'note trained; echo weights >"$DROVER_OUTPUT_DIR/model"; echo los=1'
    run = project.finish({"script": script, "metric": {"name": "loss"}, "retries": 2}, code=1)
    assert gates.notes() == ["trained"]
    assert list(run.pull("--task", 1).values()) == ["weights\n"]


@pytest.mark.parametrize("ending", ["exit 3", "kill -SEGV $$", "echo loss=nan", "sleep 60"])
def test_a_failed_task_keeps_the_files_of_its_last_attempt(project, ending):
    script = f'echo $DROVER_ATTEMPT >"$DROVER_OUTPUT_DIR/model"; echo loss=1; {ending}'
    keys = {"script": script, "metric": {"name": "loss"}, "retries": int(ending == "exit 3")}
    run = project.finish({**keys, **({"timeout": "1s"} if "sleep" in ending else {})}, code=1)
    assert list(run.pull("--task", 1).values()) == [f"{run.column('attempts')[0]}\n"]


def test_a_pulled_checkpoint_holds_nothing_else_of_its_commit(project, gates):
    script = """
        echo 1 >"$DROVER_OUTPUT_DIR/best"; echo 1 >scratch
        test $DROVER_TASK = 1 || echo 1 >"$DROVER_CHECKPOINT_DIR/state"; hold saved$DROVER_TASK
    """
    run = project.start({"script": script, "parameters": {"n": {"values": [1, 2]}}, "parallel": 2})
    gates.wait("saved1", "saved2")
    run.do("stop")
    assert run.pull("--checkpoints") == {"2/checkpoint/state": "1\n"}
