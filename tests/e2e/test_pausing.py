"""Trials that `early_terminate: auto` pauses, with scripts of every habit of saving."""

import csv
import io
import re
import urllib.request

import pytest
from harness.pausing import check_results, spec_of

# A first attempt waits after its first save, and a later one spoils the files.
CANNOT_RESUME = """
[ $HABIT != runs-once ] || mkdir "$OUTSIDE/$DROVER_TASK" || exit 1
if [ $DROVER_ATTEMPT = 1 ]; then
    echo "Epoch 1/9 val_loss=9.0$DROVER_TASK"
    echo first >"$DROVER_OUTPUT_DIR/model"
    echo first >"$DROVER_CHECKPOINT_DIR/state"
    hold
    for epoch in $(seq 2 9); do echo "Epoch $epoch/9 val_loss=$((10 - epoch)).01"; done
    exit
fi
echo second >"$DROVER_OUTPUT_DIR/model"
echo second >"$DROVER_CHECKPOINT_DIR/state"
[ $HABIT != starts-over ] || { echo "Epoch 1/9 val_loss=0"; hold; }
"""


def follow_until_paused(project, gates, **keys):
    run = project.follow(spec_of(3, held=3, **keys))
    gates.wait("3.1")
    assert run.column("state")[1:] == ["paused", "running"]
    return run


@pytest.mark.slow
def test_a_paused_trial_shows_everywhere_and_ends_as_pruned(project, gates, port):
    run = follow_until_paused(project, gates, prometheus=port)
    status, row = run.status(), run.results()[1]
    paused = run.column("state").count("paused")
    assert status["tasks"]["paused"] == paused
    assert [worker["tasks"] for worker in status["workers"]] == [1]
    assert row["value"] == row["last_value"]
    assert "its val_loss of" in row["reason"]
    assert re.search(r"^2 +paused ", run.do("results").out, re.M)
    table = csv.DictReader(io.StringIO(run.do("results", "--csv").out))
    assert {line["task"]: line["state"] for line in table}["2"] == "paused"
    text = run.do("status").out
    assert f"{paused} paused" in text
    assert status["pausing"][:40] in text

    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics", timeout=30) as answer:
        assert f'state="paused"}} {paused}\n' in answer.read().decode()

    run.kill("coordinator")
    gates.open("all")
    run.client.wait()
    assert "pruned" in run.column("state")
    assert run.client.err.count("doubtful trials are paused") == 1
    check_results(run)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        {"habit": "print-first"},
        {"habit": "save-first"},
        {"habit": "seldom"},
        {"habit": "own-folder"},
        {"nodes": 2},
    ],
    ids=lambda keys: keys.get("habit", "gang"),
)
def test_an_update_without_the_rule_finishes_a_paused_trial_as_if_undisturbed(project, gates, keys):
    run = follow_until_paused(project, gates, **keys)
    run.do("stop")
    assert run.column("state")[1:] == ["paused", "pending"]
    gates.open("all")
    run.do("resume", "--set", "early_terminate=null", "--set", "env.SLOW_EPOCHS=0")
    assert run.column("state") == ["succeeded"] * 3
    assert keys.get("habit") == "seldom" or run.log(2).count("val_loss=") == 9 * keys.get(
        "nodes", 1
    )
    check_results(run)


@pytest.mark.slow
def test_a_paused_trial_is_rescored_and_is_pruned_if_its_values_leave_the_file(project, gates):
    run = follow_until_paused(project, gates)
    run.do("stop")
    gates.open("all")
    settings = ["metric.goal=maximize", "parameters.n.values=[1, 3]", "env.SLOW_EPOCHS=0"]
    run.do("resume", *(word for setting in settings for word in ("--set", setting)))
    row = run.results()[1]
    assert (row["state"], row["value"]) == ("pruned", 9.02)
    assert row["reason"] == "its values are no longer in the file"


@pytest.mark.slow
def test_a_script_that_saves_only_at_sigterm_comes_to_be_paused(project):
    run = project.finish(spec_of(8, "on-sigterm", parallel=2))
    assert "doubtful trials are paused" in run.client.err
    check_results(run)


@pytest.mark.slow
def test_no_trial_stays_paused_when_the_budget_runs_out(project):
    run = project.finish(spec_of(100, budget={"time": "45s"}))
    assert run.outcomes()[0] == ("succeeded", 1)
    assert "doubtful trials are paused" in run.client.err
    check_results(run)


@pytest.mark.slow
def test_only_a_trial_that_ran_to_its_end_gets_its_repeats(project):
    run = project.finish(spec_of(4, repeats={"seed": [0, 1]}))
    assert "doubtful trials are paused" in run.client.err
    rows = {row["params"]["n"]: row for row in run.results()}
    assert (rows[1]["state"], rows[1]["value"]) == ("succeeded", 1.01)
    counts = run.status()["tasks"]
    assert counts["paused"] == 0 < counts["pruned"]
    assert counts["succeeded"] == 2 * (4 - counts["pruned"])


@pytest.mark.parametrize(
    ("habit", "finding"),
    [
        ("runs-once", "crashed"),
        pytest.param("starts-over", "started over", marks=pytest.mark.slow),
        pytest.param("has-finished", "exited at once", marks=pytest.mark.slow),
    ],
)
def test_a_script_that_cannot_resume_loses_no_trial(project, gates, tmp_path, habit, finding):
    spec = spec_of(2, habit, retries=0) | {"script": CANNOT_RESUME}
    spec["env"]["OUTSIDE"] = str(tmp_path)
    run = project.follow(spec)
    run.wait_for_commit("state", "first")
    gates.open("1.1")
    run.client.wait()
    assert run.outcomes() == [("succeeded", 1), ("pruned", 2)]
    assert run.column("value") == [1.01, 9.02]
    assert run.client.err.count(f"stopped and not paused, because task 2 {finding}") == 1
    files = run.pull("--checkpoints")
    assert {text for path, text in files.items() if path.startswith("2/")} == {"first\n"}
