"""A task that is interrupted ends with the files of one that was not."""

import itertools

import pytest
from harness import sweep, until

SCORE = {"metric": {"name": "acc", "goal": "maximize"}}

# It holds after the epoch that the first argument names, in its first attempt.
EPOCHS = """
    state=$1/last; best=$2/best.pt
    epoch=$(cat $state 2>/dev/null || echo 0)
    note from $epoch
    for acc in 5 9 8 7; do
        n=$((n + 1)); test $n -gt $epoch || continue
        echo epoch=$n acc=$acc
        test $n -gt 2 || echo $n >$best
        echo $n >$state.new; mv $state.new $state
        test $n.$DROVER_ATTEMPT != 3.1 || hold
    done
"""


def interrupt(run, how):
    if how == "stop":
        run.do("stop")
        run.do("resume")
        return
    until(lambda: run.status()["running"][0]["checkpoint_age_seconds"] is not None, "a commit")
    run.kill(how)
    run.wait()


@pytest.mark.parametrize("how", [pytest.param("stop", marks=pytest.mark.both), "agent", "task"])
@pytest.mark.parametrize("places", [". .", "$DROVER_CHECKPOINT_DIR $DROVER_OUTPUT_DIR"])
def test_a_resumed_trial_keeps_its_best_model_and_score(project, gates, places, how):
    project.write("train.sh", EPOCHS)
    run = project.start(sweep(1, f"exec sh train.sh {places}", **SCORE))
    gates.wait("1.1")
    interrupt(run, how)
    assert gates.notes() == ["from 0", "from 3"]
    assert run.column("value") == [9]
    last = "1/last" if places == ". ." else "1/checkpoint/last"
    assert run.pull("--checkpoints") == {"1/best.pt": "2\n", last: "4\n"}


# It saves and then reports. Its first attempt holds in between, in the epoch that $3 names.
SAVES_FIRST = """
    state=$1/last; label=$2; n=-1
    saved=$(cat $state 2>/dev/null || echo -1)
    for acc in 9 5 8 7; do
        n=$((n + 1)); test $n -gt $saved || continue
        test $DROVER_ATTEMPT != 1 || sleep .1
        echo $n >$state.new; mv $state.new $state
        test $n.$DROVER_ATTEMPT != $3.1 || hold
        echo ${label:+$label=$n} acc=$acc
    done
"""
SLOW = pytest.mark.slow
EACH_SKIP = [
    pytest.param(*case, marks=[] if case[0] == "." and case[3] == "stop" else SLOW)
    for case in itertools.product(
        [".", "$DROVER_CHECKPOINT_DIR"], ["''", "epoch"], [0, 2, 3], ["stop", "agent", "task"]
    )
]


@pytest.mark.parametrize(("place", "label", "epoch", "how"), EACH_SKIP)
def test_no_report_is_lost_between_a_save_and_it(project, gates, place, label, epoch, how):
    project.write("train.sh", SAVES_FIRST)
    run = project.start(sweep(1, f"exec sh train.sh {place} {label} {epoch}", **SCORE))
    gates.wait("1.1")
    interrupt(run, how)
    assert [row["value"] for row in run.do("curves", "--json").json] == [9, 5, 8, 7]
    assert run.column("value") == [9]


@pytest.mark.parametrize("order", ["report; save", "save; sleep .1; report"])
def test_a_script_without_a_counter_keeps_each_report_once(project, gates, order):
    """It is too short to show its habits, so it may be run again."""
    script = f"""
        report() {{ echo acc=$n$DROVER_ATTEMPT; }}; save() {{ echo "$all" >last; }}
        all=$(cat last 2>/dev/null || true); n=$(echo $all | wc -w)
        while n=$((n + 1)); [ $n -le 3 ]; do
            test $DROVER_ATTEMPT != 1 || sleep 1
            all="$all $n$DROVER_ATTEMPT"
            {order}
            test $n.$DROVER_ATTEMPT != 2.1 || hold
        done
    """
    run = project.start(sweep(1, script, **SCORE))
    gates.wait("1.1")
    interrupt(run, "stop")
    lineage = [int(value) for value in run.pull()["1/last"].split()]
    assert [row["value"] for row in run.do("curves", "--json").json] == lineage


@SLOW
@pytest.mark.parametrize(
    "order", ["sleep 2; report; sleep .5; save", "sleep .2; save; sleep 2; report"]
)
def test_the_order_of_its_saves_and_reports_shows_where_a_script_resumed(project, gates, order):
    script = f"""
        report() {{ echo acc=$n$DROVER_ATTEMPT; test $n.$DROVER_ATTEMPT != 3.1 || hold; }}
        save() {{ echo "$all" >last; }}
        all=$(cat last 2>/dev/null || true); n=$(echo $all | wc -w)
        test $n != 0 || echo acc=0
        while n=$((n + 1)); [ $n -le 7 ]; do
            all="$all $n$DROVER_ATTEMPT"
            {order}
        done
    """
    run = project.start(sweep(1, script, **SCORE))
    gates.wait("1.1")
    interrupt(run, "stop")
    lineage = [int(value) for value in run.pull()["1/last"].split()]
    assert [row["value"] for row in run.do("curves", "--json").json] == [0, *lineage]
    assert run.outcomes() == [("succeeded", 2)]


def test_a_trial_with_a_curve_in_a_file_and_one_printed_line_keeps_its_work(project, gates):
    script = """
        cd $DROVER_CHECKPOINT_DIR
        n=$(cat last 2>/dev/null || echo 0); note $DROVER_TASK from $n
        test $n != 0 || echo epoch,acc >metrics.csv
        while n=$((n + 1)); [ $n -le 3 ]; do
            echo $n,0.$n >>metrics.csv; echo $n >last
            test $n != 2 || hold
        done
        echo acc=0.3
    """
    run = project.start(sweep(2, script, parallel=1, **SCORE))
    run.wait_for_commit("last", "2")
    gates.open("1.1")
    gates.wait("2.1")
    interrupt(run, "stop")
    assert gates.notes() == ["1 from 0", "2 from 0", "2 from 2"]
    assert [row["value"] for row in run.do("curves", "2", "--json").json] == [0.1, 0.2, 0.3]


def test_a_script_that_evaluates_for_longer_than_it_trains_loses_no_report(project, gates):
    script = """
        pause() { test $DROVER_ATTEMPT != 1 || sleep $1; }
        n=$(cat last 2>/dev/null || echo 0); test $n != 0 || echo acc=0
        while n=$((n + 1)); [ $n -le 3 ]; do
            pause .5; echo $n >last
            test $n.$DROVER_ATTEMPT != 2.1 || hold
            pause 1; echo acc=$n
        done
    """
    run = project.start(sweep(1, script, **SCORE))
    gates.wait("1.1")
    interrupt(run, "stop")
    assert [row["value"] for row in run.do("curves", "--json").json] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("epochs", "is_kept"),
    [("", True), ("1 2", False), ("$DROVER_ATTEMPT", True), ("1 2 1 2", True)],
    ids=["none", "from the start", "further on", "in folds"],
)
def test_the_folder_of_a_first_try_goes_only_if_it_was_redone(project, gates, epochs, is_kept):
    script = f"""
        for epoch in {epochs}; do echo epoch=$epoch; done
        n=0; while [ -e logs/version_$n ]; do n=$((n + 1)); done
        mkdir -p logs/version_$n data/raw; test -e data/raw/set || echo rows >data/raw/set
        cat data/raw/set >/dev/null
        acc=$((10 - DROVER_ATTEMPT)); echo $acc >logs/version_$n/model.ckpt
        sleep .1; echo acc=$acc
        test $DROVER_ATTEMPT = 2 || hold
    """
    run = project.start(sweep(1, script, **SCORE))
    gates.wait("1.1")
    interrupt(run, "stop")
    assert run.column("value") == [9 if "$" in epochs else 8]
    first_try = {"1/interrupted-attempts/logs/version_0/model.ckpt": "9\n"} if is_kept else {}
    own = {"1/logs/version_1/model.ckpt": "8\n", "1/data/raw/set": "rows\n"}
    assert run.pull() == own | first_try


def test_work_that_a_trial_skips_by_its_name_is_kept(project, gates):
    script = """
        for fold in 0 1; do
            test ! -e done-$fold || continue
            test $fold.$DROVER_ATTEMPT != 1.1 || hold
            mkdir -p version_$fold; echo $fold >version_$fold/model; echo >done-$fold
        done
    """
    run = project.start(sweep(1, script))
    gates.wait("1.1")
    interrupt(run, "stop")
    assert {"1/version_0/model", "1/version_1/model"} <= run.pull().keys()


def test_a_trial_that_crashes_on_its_restored_files_restarts_without_using_a_retry(project, gates):
    script = "mkdir out || exit 1; echo $DROVER_ATTEMPT >out/n; test $DROVER_ATTEMPT != 1 || hold"
    run = project.start(sweep(1, script, retries=0))
    gates.wait("1.1")
    interrupt(run, "stop")
    assert run.pull() == {"1/out/n": "3\n"}


@pytest.mark.parametrize("place", ["$DROVER_CHECKPOINT_DIR", "."])
@pytest.mark.parametrize("on_term", ["", "trap 'exit 0' TERM"])
@pytest.mark.parametrize(
    "save",
    [
        "{ echo 2; hold torn & wait; } >model",
        "echo 2 2 >model; hold torn & wait",
    ],
    ids=["within a file", "between two"],
)
def test_a_save_that_a_stop_cuts_short_replaces_nothing(project, gates, place, on_term, save):
    script = f"""
        cd {place}; {on_term}
        if [ $DROVER_ATTEMPT = 2 ]; then note $(cat model optimizer); exit; fi
        echo 1 1 >model; echo 1 >optimizer; hold saved
        {save}
    """
    run = project.start(sweep(1, script))
    run.until(lambda status: any(task["checkpoint_age_seconds"] for task in status["running"]))
    stop = f"until [ -e $E2E_GATES/torn.reached ]; do sleep .01; done; drover stop {run.name}"
    project.shell(f"touch $E2E_GATES/saved.open; {stop}")
    run.do("resume")
    assert gates.notes() == ["1 1 1"]


def test_a_smaller_save_that_answers_the_stop_is_committed(project, gates):
    script = """
        cd $DROVER_CHECKPOINT_DIR; echo 1 >config; echo 1 >model
        trap 'echo 2 >model; exit 143' TERM; hold & wait
    """
    run = project.start({"script": script})
    run.wait_for_commit("model", "1")
    run.do("stop")
    assert run.pull("--checkpoints")["1/checkpoint/model"] == "2\n"


def test_a_timeout_lets_a_save_that_is_under_way_end(project, gates):
    script = "{ head -c 1 /dev/zero; sleep 1.5; echo whole; } >model; hold"
    run = project.finish(sweep(1, script, timeout="0.5s", retries=0), code=1)
    assert run.pull("--task", 1) == {"1/model": "\0whole\n"}


def test_a_writer_that_the_command_left_behind_may_finish(project):
    writer = "(echo 1; touch $E2E_GATES/began; sleep 1.5; echo 2) >$DROVER_OUTPUT_DIR/model &"
    run = project.finish({"script": f"{writer} until [ -e $E2E_GATES/began ]; do sleep .1; done"})
    assert run.pull() == {"1/model": "1\n2\n"}


def test_a_writer_that_never_finishes_is_named(project):
    writer = "(echo 1; touch $E2E_GATES/began; hold) >model &"
    run = project.finish(sweep(1, f"{writer} until [ -e $E2E_GATES/began ]; do sleep .1; done"))
    assert "model may be cut short" in run.client.err


@pytest.mark.both
def test_a_link_from_the_output_into_the_checkpoint_brings_the_file(project):
    script = """
        cd $DROVER_CHECKPOINT_DIR; echo model >e3.pt; mkdir shards; echo part >shards/0
        ln -s $PWD/e3.pt $DROVER_OUTPUT_DIR/best.pt; ln -s $PWD/shards $DROVER_OUTPUT_DIR/all
    """
    run = project.finish({"script": script})
    assert run.pull() == {"1/best.pt": "model\n", "1/all/0": "part\n"}


@pytest.mark.local_only
def test_a_resumed_trial_may_read_through_a_link_and_its_own_model(project, gates):
    (project.root / "big").mkdir()
    (project.root / "big/rows").write_text("1\n")
    (project.folder / "data").symlink_to("../big")
    project.write("best.pt", "by hand\n")
    project.write("train.sh", f"cat data/rows; {EPOCHS} cat best.pt")
    run = project.start(sweep(1, "exec sh train.sh . .", **SCORE))
    gates.wait("1.1")
    interrupt(run, "stop")
    assert run.column("value") == [9]
    assert run.pull()["1/best.pt"] == "2\n"


def test_crashes_at_a_resume_lose_neither_progress_nor_files(project, gates):
    broken = (
        "test -e $E2E_GATES/mended.open || test $DROVER_ATTEMPT = 1 || { echo >x.log; exit 1; }"
    )
    project.write("train.sh", broken + EPOCHS)
    run = project.start(sweep(1, "exec sh train.sh . .", retries=0, **SCORE))
    gates.wait("1.1")
    run.do("stop")
    assert run.pull("--task", 1)["1/last"] == "3\n"
    run.do("resume", code=1)
    assert run.pull("--task", 1)["1/last"] == "3\n"
    gates.open("mended")
    run.do("retry")
    assert gates.notes() == ["from 0", "from 3"]
    assert run.column("value") == [9]


def test_an_end_in_the_middle_of_a_save_delivers_the_last_whole_one(project, gates):
    script = """
        head -c 9 /dev/zero >model; hold saved
        { head -c 2 /dev/zero; touch $E2E_GATES/torn.reached; hold never; } >model
    """
    run = project.start(sweep(1, script, retries=0))
    run.until(lambda status: any(task["checkpoint_age_seconds"] for task in status["running"]))
    gates.open("saved")
    gates.wait("torn")
    run.do("stop")
    assert run.pull("--task", 1) == {"1/model": "\0" * 9}
