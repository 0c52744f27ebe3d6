"""Trials are paused and resumed as usual when they are forked."""

import pytest
from harness import pausing
from harness.preloading import Site, notices

# It has the curves and the files of harness.pausing's script.
TRAIN = """
import os, pathlib, sys, time
import library

state = pathlib.Path(os.environ["DROVER_CHECKPOINT_DIR"], "state")
model = pathlib.Path(os.environ["DROVER_OUTPUT_DIR"], "model")
for epoch in range(int(state.read_text()) + 1 if state.exists() else 1, 10):
    time.sleep(1.8 if epoch <= 5 else 0.05)
    model.write_text(f"{sys.argv[1]} {epoch}\\n")
    print(f"Epoch {epoch}/9 val_loss={10 - epoch}.0{sys.argv[1]}", flush=True)
    state.with_suffix(".tmp").write_text(str(epoch))
    state.with_suffix(".tmp").replace(state)
"""


@pytest.mark.slow
def test_forked_trials_are_paused_and_resumed_with_undisturbed_curves(project):
    site = Site(project)
    site.install("library", "import time; time.sleep(5)")
    keys = {"metric": {"name": "val_loss"}, "early_terminate": "auto", "parallel": 2}
    run = project.follow(site.spec(TRAIN, 12, **keys))
    run.client.expect("doubtful trials are paused")
    run.client.wait()
    pausing.check_results(run)
    assert notices(run) == []
    assert site.imports("library") == 4
