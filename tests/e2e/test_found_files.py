"""With only the metric's name, a trial is scored from the files that it writes."""

from pathlib import Path

import pytest
from harness import conda, sweep

EVENTS = Path(__file__).parents[1] / "fixtures" / "events"
LOSS = {"name": "val_loss"}


def finish(project, script, metric=LOSS, count=1, code=0, **keys):
    return project.finish(sweep(count, script, metric=metric, retries=0, **keys), code=code)


def curve(run, name="val_loss"):
    return [row["value"] for row in run.do("curves", 1, "--metric", name, "--json").json]


@pytest.mark.both
def test_lightnings_event_file_beats_its_rounded_bar(project):
    project.write("recording", (EVENTS / "lightning.tfevents").read_bytes())
    script = """
        echo 'Epoch 1: val_loss=0.333'
        mkdir -p lightning_logs/version_0
        cat recording >lightning_logs/version_0/events.out.tfevents.$$.$(hostname)
    """
    run = finish(project, script, LOSS | {"step": "epoch"}, count=2)
    assert run.column("value") == [0.1, 0.1]
    assert curve(run) == [0.1, 0.33333334]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("logs/metrics.csv", "epoch,val_loss\n1,0.5\n2,0.25\n"),
        ("$DROVER_OUTPUT_DIR/out.csv", "epoch;val_loss\n1;0,5\n2;0,25"),
        ("$DROVER_CHECKPOINT_DIR/log.jsonl", '{"val_loss": 0.5}\n{"val_loss": 0.25}\n'),
        ("history.json", '{\n "loss": [2, 1],\n "val_loss": [0.5, 0.25]\n}'),
    ],
)
@pytest.mark.parametrize("is_named", [False, True], ids=["found", "named"])
def test_each_format_is_read_in_each_folder(project, path, text, is_named):
    project.write("recording", text)
    named = path.replace("$DROVER_OUTPUT_DIR", "${output_dir}")
    named = {"file": named.replace("$DROVER_CHECKPOINT_DIR", "${checkpoint_dir}")}
    run = finish(project, f'mkdir logs; cp recording "{path}"', LOSS | (named if is_named else {}))
    assert curve(run) == [0.5, 0.25]


def test_a_named_event_file_is_read(project):
    project.write("recording", (EVENTS / "tensorboard.tfevents").read_bytes())
    metric = {"name": "acc", "goal": "maximize", "file": "${output_dir}/events.out.tfevents.*"}
    run = finish(project, "cp recording $DROVER_OUTPUT_DIR/events.out.tfevents.1", metric)
    assert curve(run, "acc") == [0, 1, 2]


TWO_WRITERS = """
import os, time, tensorboardX
now = time.time()
time.time = lambda: now
for steps in [(1, 2), (3,)]:
    with tensorboardX.SummaryWriter(os.environ["DROVER_OUTPUT_DIR"]) as writer:
        for step in steps:
            writer.add_scalar("val_loss", step / 4, step)
"""


@pytest.mark.slow
@pytest.mark.local_only
@pytest.mark.parametrize(
    "keys", [{}, {"isolate": False}, {"preload": "auto"}], ids=["private", "in place", "preloaded"]
)
def test_tensorboardx_keeps_two_files_of_the_same_second(project, keys):
    conda.activate(project, "tensorboardx")
    project.write("train.py", TWO_WRITERS)
    run = finish(project, "python3 train.py", count=4, parallel=1, **keys)
    assert run.column("value") == [0.25] * 4
    assert curve(run) == [0.25, 0.5, 0.75]


@pytest.mark.both
def test_trials_that_run_at_once_each_read_their_own_file(project, gates):
    script = """echo "{\\"val_loss\\": $DROVER_TASK}" >results.json; hold"""
    run = project.start(sweep(2, script, metric=LOSS, parallel=2))
    run.until(lambda status: sorted(task["latest"] or 0 for task in status["running"]) == [1, 2])
    gates.open("all")
    assert sorted(run.wait().column("value")) == [1, 2]


def test_a_file_that_gains_a_column_repeats_no_row(project, gates):
    script = """
        printf 'val_loss\\n3\\n2\\n' >metrics.csv; hold
        printf 'acc,val_loss\\n,3\\n,2\\n0.9,1\\n' >metrics.csv
    """
    run = project.start(sweep(1, script, metric=LOSS))
    run.until(lambda status: [task["latest"] for task in status["running"]] == [2])
    gates.open("all")
    assert curve(run.wait()) == [3, 2, 1]


@pytest.mark.parametrize(
    ("script", "values"),
    [
        ("echo val_loss=5", [5]),
        ("touch metrics.csv; echo val_loss=5", [5]),
        ("mv metrics.csv results.csv; echo val_loss=5", [5]),
        ("echo 5 >>metrics.csv", [5]),
        ("printf 'val_loss\\n1\\n' >metrics.csv", [1]),
    ],
    ids=["untouched", "touched", "moved", "appended to", "written again"],
)
def test_the_rows_of_a_run_by_hand_do_not_count(project, script, values):
    project.write("metrics.csv", "val_loss\n1\n")
    project.shell("touch -d '1 hour ago' metrics.csv")
    run = finish(project, script, count=2, parallel=1)
    assert run.column("value") == values * 2
    assert curve(run) == values


@pytest.mark.parametrize("named", [{}, {"file": "history.csv"}], ids=["found", "named"])
def test_a_file_written_anew_counts_whole_though_it_starts_as_the_old_one(project, named):
    project.write("history.csv", "val_loss\n1\n")
    script = "printf 'val_loss\\n1\\n5\\n' >history.csv"
    run = finish(project, script, LOSS | named, count=2, parallel=1)
    assert run.column("value") == [1, 1]
    assert curve(run) == [1, 5]


def test_old_rows_that_a_trial_reads_and_writes_back_do_not_count(project):
    project.write("history.csv", "val_loss\n1\n")
    script = """old=$(cat history.csv); printf '%s\\n5\\n' "$old" >history.csv"""
    assert curve(finish(project, script, LOSS | {"file": "history.csv"})) == [5]


def test_data_and_settings_do_not_pass_for_metrics(project):
    script = """
        mkdir checkpoint-5 wandb samples
        for path in config.json checkpoint-5/trainer_state.json wandb/wandb-summary.json \\
            $(seq -f samples/%g.json 40); do echo '{"val_loss": 0}' >$path; done
        printf 'id,val_loss\\n1,0\\n' | tee predictions.csv >results.csv
        echo val_loss=5
    """
    assert curve(finish(project, script)) == [5]


def test_a_file_for_each_epoch_is_read_in_order_up_to_a_reported_limit(project):
    script = """
        mkdir .hidden
        for n in $(seq 1001); do
            printf 'epoch,val_loss\\n%d,-%d\\n' $n $n >.hidden/epoch_$n.csv
        done
        mv .hidden epochs
    """
    run = finish(project, script, LOSS | {"summary": "last"})
    assert run.column("value") == [-1000]
    assert "epochs/epoch_1001.csv" in run.log()


def test_a_wrong_name_still_finds_the_usual_files(project):
    run = finish(project, """echo '{"valid_ce": 0.25}' >results.json""", code=1)
    assert "valid_ce" in run.client.err
    assert curve(run, "valid_ce") == [0.25]


@pytest.mark.parametrize("metric", [{"pattern": r"got (\d)"}, {"file": "own.out"}])
def test_a_setting_turns_the_search_off(project, metric):
    script = "echo got 5; printf 'val_loss\\n5\\n' >own.out; printf 'val_loss\\n1\\n' >metrics.csv"
    assert curve(finish(project, script, LOSS | metric)) == [5]


def test_a_cell_that_cannot_be_read_is_named(project):
    run = finish(project, "printf 'epoch;val_loss\\n1;1,234\\n' >metrics.csv", code=1)
    assert "1,234" in run.client.err


@pytest.mark.both
@pytest.mark.parametrize("folder", ["$DROVER_CHECKPOINT_DIR", "."], ids=["checkpoint", "working"])
def test_a_resumed_trial_goes_on_with_its_file(project, gates, folder):
    script = f"""
        cd {folder}; test -e done || {{ echo 0 >done; echo epoch,val_loss >metrics.csv; }}
        for n in $(seq $(($(cat done) + 1)) 4); do
            echo $n,$n >>metrics.csv; echo $n >done; test $n != 2 || hold
        done
    """
    run = project.start(sweep(1, script, metric=LOSS, retries=0))
    gates.wait("1.1")
    run.do("stop")
    run.do("resume")
    assert curve(run) == [1, 2, 3, 4]
    assert run.column("attempts") == [2]


def test_following_a_restored_file_is_not_the_scripts_read(project, gates):
    """A script that read what it appended to would be run a third time, from a clean folder."""
    script = """
        echo epoch,val_loss >>metrics.csv
        for n in 1 2 3; do echo $n,$n >>metrics.csv; test $n != 2 || hold; done
    """
    run = project.start(sweep(1, script, metric=LOSS, retries=0))
    gates.wait("1.1")
    run.do("stop")
    client = project.spawn("resume", run.name)
    gates.wait("1.2")
    run.until(lambda status: [task["latest"] for task in status["running"]] == [2])
    gates.open("all")
    client.wait()
    assert curve(run) == [1, 2, 3]
    assert run.column("attempts") == [2]


def test_a_secret_in_a_path_or_a_name_is_masked(project):
    secret = "hunter2hunter2"
    script = """mkdir $API_TOKEN; printf "val_loss,$API_TOKEN\\n1,2\\n" >$API_TOKEN/metrics.csv
        hold; rm -r $API_TOKEN"""
    spec = sweep(1, script, metric=LOSS, secrets=["API_TOKEN"])
    run = project.start(spec, env={"API_TOKEN": secret})
    run.until(lambda status: [task["latest"] for task in status["running"]] == [1])
    assert secret not in run.do("status", "--json").out + run.do("status").out
    project.gates.open("all")
    assert secret not in run.wait().do("results", "--json").out


def test_a_trial_that_prints_only_at_its_end_resumes_from_its_save_under_early_terminate(
    project, gates
):
    script = """
        cd $DROVER_CHECKPOINT_DIR
        [ -e log.csv ] || echo epoch,val_loss >log.csv
        for epoch in $(seq $(wc -l <log.csv) 4); do
            note $DROVER_TASK.$epoch
            echo $epoch,0.$((9 - epoch))$DROVER_TASK >>log.csv
            echo $epoch >last
            [ $DROVER_TASK.$epoch.$DROVER_ATTEMPT != 2.2.1 ] || hold
        done
        echo val_loss=0.5$DROVER_TASK
    """
    rule = {"type": "hyperband", "min_iter": 1}
    run = project.follow(sweep(2, script, metric=LOSS, parallel=1, early_terminate=rule))
    run.wait_for_commit("last", "2", task=2)
    run.kill("runner", task=2)
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1), ("succeeded", 2)]
    assert gates.notes()[4:] == ["2.1", "2.2", "2.3", "2.4"]
    assert "printed only once, so no trial reaches a rung" in run.client.err
