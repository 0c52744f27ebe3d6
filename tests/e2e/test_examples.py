"""The examples for Lightning, Hydra, Transformers and XGBoost get the scores, curves and winner of
the framework's own records. The slow tests run the frameworks, and the others replay them."""

import json
import shutil

import pytest
from harness import REPOSITORY, conda
from harness.examples import FIXTURES, RECORDINGS, VARIABLES, read_truth

# In place of Python. Lightning's loggers write as it trains, and the other scripts at their end.
# The first attempt of the task in HOLD stays running, short of its last lines and of such files.
REPLAY = """#!/bin/sh
set -eu
trial=recording/$DROVER_TASK
[ "$*" = "$(cat $trial/arguments)" ] || { echo "run record.py: the command is now $*"; exit 1; }
if [ -e $trial/files/lightning_logs ]; then
    mkdir -p lightning_logs
    cp -R $trial/files/lightning_logs/version_0 lightning_logs/version_$(ls lightning_logs | wc -l)
fi
if [ "$DROVER_TASK.$DROVER_ATTEMPT" = "${HOLD-}.1" ]; then
    head -n $(($(wc -l <$trial/stdout) * 2 / 3)) $trial/stdout
    hold
fi
cat $trial/stderr >&2
cat $trial/stdout
[ -e lightning_logs ] || cp -R $trial/files/. .
"""

HOSTS = ["laptop", "spiral-2-xkqzb", "gpu07.example.com"]

pytestmark = pytest.mark.parametrize("name", RECORDINGS)


def copy_example(project, name):
    """Returns the text of its sweep file."""
    example = REPOSITORY / "examples" / RECORDINGS[name].example
    shutil.copytree(example, project.folder, dirs_exist_ok=True)
    return (example / "sweep.yaml").read_text()


def use_recording(project, name):
    """Returns the truth of each trial."""
    shutil.copytree(FIXTURES / name, project.folder / "recording")
    # An event file is named after its host, and on a cluster each worker is another.
    for trial, host in enumerate(HOSTS, 1):
        for path in [*project.folder.glob(f"recording/{trial}/**/*.host.*")]:
            path.rename(path.with_name(path.name.replace("host", host)))
    project.write("bin/python3", REPLAY).chmod(0o755)
    project.env["PATH"] = f"{project.folder}/bin:{project.env['PATH']}"
    return [*map(json.loads, (FIXTURES / name / "truth.jsonl").read_text().splitlines())]


def pull_truth(run, name):
    recording, folder = RECORDINGS[name], run.project.root / "all"
    run.do("pull", folder)
    environment = conda.environment(recording.environment)
    return read_truth(recording.example, environment, sorted(folder.iterdir()))


def assert_curve(run, task, curve, tolerance):
    points = run.do("curves", task, "--json").json
    assert [point["step"] for point in points] == [step for step, _ in curve]
    values = [value for _, value in curve]
    assert [point["value"] for point in points] == pytest.approx(values, abs=tolerance)


def assert_agrees(run, name, truth):
    recording = RECORDINGS[name]
    for task, trial in zip(run.results(), truth, strict=True):
        assert task["state"] == "succeeded"
        assert task["value"] == pytest.approx(trial["best"], abs=recording.tolerance)
        assert task["best_step"] == trial["best_step"]
        assert_curve(run, task["task"], trial["curve"], recording.tolerance)
    scores = [trial["best"] for trial in truth]
    assert run.status()["best"]["task"] == 1 + scores.index(recording.pick_best(scores))


def test_a_recording_gives_the_frameworks_own_scores(project, name):
    truth = use_recording(project, name)
    assert_agrees(project.finish(copy_example(project, name)), name, truth)


@pytest.mark.parametrize("task", [1, 2])
def test_a_recorded_trial_that_starts_over_counts_once(project, name, task):
    truth = use_recording(project, name)
    run = project.start(copy_example(project, name), "--parallel=1", f"--set=env.HOLD={task}")
    run.until(lambda status: any(t["task"] == task and t["latest"] for t in status["running"]))
    run.do("stop")
    run.do("resume")
    assert run.results()[task - 1]["attempts"] == 2
    assert_agrees(run, name, truth)


def test_a_recorded_trial_that_is_behind_is_pruned_with_its_score(project, name):
    truth = use_recording(project, name)
    settings = ["early_terminate={type: hyperband, min_iter: 3}", f"env.HOLD={len(truth)}"]
    if name == "lightning":
        settings.append("metric.step=epoch")  # Rich prints no reports for the rungs to count.
    options = [f"--set={setting}" for setting in settings]
    run = project.finish(copy_example(project, name), "--parallel=1", *options)
    last = run.results()[-1]
    assert last["state"] == "pruned"
    curve = [point for point in truth[-1]["curve"] if point[0] <= last["last_step"]]
    assert len(curve) >= 3

    # It may have got no further than printing, and a progress bar has three digits.
    assert_curve(run, last["task"], curve, 5e-3)
    best = RECORDINGS[name].pick_best(value for _, value in curve)
    assert last["value"] == pytest.approx(best, abs=5e-3)


@pytest.mark.slow
@pytest.mark.both
@pytest.mark.image("libc")
def test_an_example_gives_the_frameworks_own_scores(project, name):
    conda.activate(project, RECORDINGS[name].environment, VARIABLES)
    run = project.start(copy_example(project, name), "--parallel=2")
    wait_for_each_trial(run)
    assert_agrees(run, name, pull_truth(run, name))


@pytest.mark.slow
@pytest.mark.local_only
def test_an_example_that_is_stopped_at_its_first_report_gives_them_too(project, name):
    conda.activate(project, RECORDINGS[name].environment, VARIABLES)
    run = project.start(copy_example(project, name), "--parallel=1")
    run.until(lambda _: any(run.column("value")))
    run.do("stop")
    run.do("resume", "--detach")
    wait_for_each_trial(run)
    assert_agrees(run, name, pull_truth(run, name))


def wait_for_each_trial(run):
    """Each gets a deadline of its own."""
    for done in range(1, run.status()["total"] + 1):
        status = run.until(
            lambda status, done=done: status["tasks"]["succeeded"] >= done or status["failures"]
        )
        assert status["failures"] == []
    run.wait()
