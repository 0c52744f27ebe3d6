"""A PyTorch sweep under `early_terminate: auto`, beside the same sweep without it."""

import re
import shutil
import time

import pytest
from harness import REPOSITORY, conda, until

SPOT = {"key": "cloud.google.com/gke-spot", "operator": "Exists"}
TRIALS, EPOCHS = 30, 27
SWEEP = {
    "command": "python3 train.py --lr ${lr} --momentum ${momentum} --width ${width}"
    " --save-dir ${checkpoint_dir}",
    "method": "random",
    "seed": 1,
    "run_cap": TRIALS,
    "metric": {"name": "val_acc", "goal": "maximize"},
    "parameters": {
        "lr": {"distribution": "log_uniform_values", "min": 0.001, "max": 1.0},
        "momentum": {"min": 0.0, "max": 0.95},
        "width": {"values": [8, 16, 32, 64, 128]},
    },
}
ONE_IMAGE = 1 / 500


def follow_to_the_end(run, on_status=lambda status: None):
    """Each change has a deadline of its own, since the sweep is slow on a busy machine."""

    def look():
        time.sleep(1)  # The trials need the processor more.
        status = run.status()
        on_status(status)
        return status["state"], status["tasks"], [task["latest"] for task in status["running"]]

    until(lambda: run.do("status", code=None).process.returncode == 0, "the run")
    last = look()
    while last[0] in ("starting", "running"):
        last = until(lambda last=last: (now := look()) != last and now, "the sweep to move")
    run.client.wait()


def curves_of(run):
    curves = {}
    for point in run.do("curves", "--json").json:
        curves.setdefault(point["task"], []).append(point["value"])
    return curves


@pytest.mark.image("libc")
@pytest.mark.slow
def test_a_pytorch_sweep_pauses_and_resumes_through_the_loss_of_a_spot_node(
    project, gpu_nodes, capsys
):
    conda.activate(project, "frameworks", tolerations=[SPOT])
    shutil.copy(REPOSITORY / "tests/fixtures/pausing/train.py", project.folder)
    (digits,) = conda.environment("frameworks").glob(
        "lib/python3.??/*/sklearn/*/data/digits.csv.gz"
    )
    shutil.copy(digits, project.folder)

    # Five workers do not fit on the node `gpu`, so at least one is on `spot`.
    keys = {"early_terminate": "auto", "parallel": 5, "resources": {"gpu": 1}}
    run = project.follow(SWEEP | keys | {"env": {"EPOCH_SECONDS": "5"}}, name="auto")
    paused_at_the_loss = []

    def unplug_once_trials_are_paused(status):
        is_on_spot = any(w["node"] == "spot" and w["tasks"] for w in status["workers"])
        if status["tasks"]["paused"] >= 3 and is_on_spot and not paused_at_the_loss:
            paused_at_the_loss.append(status["tasks"]["paused"])
            gpu_nodes.unplug("spot")

    follow_to_the_end(run, unplug_once_trials_are_paused)
    assert paused_at_the_loss
    assert "node spot" in run.client.err
    assert run.client.err.count("doubtful trials are paused") == 1
    gpu_nodes.restore()

    whole = project.follow(SWEEP | {"parallel": 2}, name="whole")
    follow_to_the_end(whole)

    rows, curves, whole_curves = run.results(), curves_of(run), curves_of(whole)
    assert [row["params"] for row in rows] == whole.column("params")
    assert {row["state"] for row in rows} == {"succeeded", "pruned"}
    for row in rows:
        curve = curves[row["task"]]
        assert curve == whole_curves[row["task"]][: len(curve)]
        assert row["state"] == "pruned" or len(curve) == EPOCHS
        assert row["value"] == max(curve)

    pauses = re.findall(r"^task (\d+) paused after \S+: at ", run.client.err, re.M)
    resumed = {task for task in pauses if re.search(rf"^task {task} succ", run.client.err, re.M)}
    resumed |= {task for task in pauses if pauses.count(task) > 1}
    epochs = run.do("logs").out.count(" val_acc: ")
    best, whole_best = run.status()["best"]["value"], whole.status()["best"]["value"]
    with capsys.disabled():
        print(
            f"\n{best} in {epochs} epochs, against {whole_best} in {TRIALS * EPOCHS}; "
            f"{len(pauses)} pauses, {paused_at_the_loss[0]} paused when the node was lost, "
            f"{len(resumed)} trials resumed; {run.status()['pausing']}"
        )
    assert resumed
    assert epochs <= TRIALS * EPOCHS / 3
    assert best == max(row["value"] for row in rows) >= whole_best - 2.5 * ONE_IMAGE
