"""Trials that `early_terminate: auto` pauses, with scripts of every habit of saving."""

import csv
import io
import re
import urllib.request

import pytest
from harness.pausing import check_results, spec_of

# However slow the machine is, the first attempt lasts until it is stopped.
UNTIL_PROBED = """
[ $DROVER_ATTEMPT != 1 ] || for epoch in $(seq 999); do
    echo "Epoch $epoch/999 val_loss=99.$((999 - epoch))"
    seq $epoch >"$DROVER_CHECKPOINT_DIR/state"
    sleep 1.8 &
    wait $!
done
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
def test_the_best_paused_trial_is_finished_when_the_budget_runs_out(project):
    run = project.finish(spec_of(100, budget={"time": "35s"}))
    assert run.outcomes()[0][0] == "succeeded"
    assert "task 1 paused after" in run.client.err.split("doubtful trials are paused")[1]
    check_results(run)


@pytest.mark.slow
def test_only_a_trial_that_was_resumed_to_its_end_gets_its_repeats(project):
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
        ("starts-over", "started over"),
        pytest.param("cannot-load", "crashed", marks=pytest.mark.slow),
    ],
)
def test_a_script_that_cannot_resume_ends_as_if_undisturbed(project, habit, finding):
    spec = spec_of(1, habit, slow_epochs=0, retries=0)
    spec["script"] = UNTIL_PROBED + spec["script"]
    run = project.finish(spec)
    assert run.column("state") == ["succeeded"]
    assert run.client.err.count(f"stopped and not paused, because task 1 {finding}") == 1
    check_results(run)
