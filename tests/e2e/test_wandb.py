"""W&B's scripts, with drover's stand-in for the package and with the real one."""

import shutil
import subprocess
import sys

import pytest
from harness import REPOSITORY

REAL = REPOSITORY / "build/wandb/bin"

SWEEP = """
program: train.py
project: pets
method: grid
metric: {name: val/loss, goal: minimize}
parameters:
  lr: {values: [1e-5, 0.5]}
  net: {parameters: {depth: {value: 3}}}
"""

TRAIN = """
import argparse, os, wandb
from wandb.sdk.wandb_run import Run

wandb.login()
defaults = argparse.Namespace(lr=9.0, epochs=3, net={"depth": 1, "width": 8})
with wandb.init(config=defaults) as run:
    assert isinstance(run, Run) or "drover" in wandb.__version__
    assert run.sweep_id and os.environ["WANDB_SWEEP_ID"] and not run.disabled
    assert issubclass(wandb.errors.CommError, Exception) and len(wandb.util.generate_id()) == 8
    wandb.config.update({"lr": 7.0, "values": 4})
    assert wandb.config.values == 4
    config = wandb.config
    print("got", config.lr, config["epochs"], sorted(config.net.items()), run.project)
    wandb.define_metric("val/loss", summary="min")
    for epoch in range(config.epochs):
        print("val/loss=-1")
        wandb.log({"epoch": epoch, "table": wandb.Table(columns=["a"])}, commit=False)
        run.log({"val/loss": config.lr + 2 - epoch, "acc": {"top1": 0.25}})
    wandb.run.summary["size"] = 5
"""


def is_offline_possible():
    return subprocess.run(["unshare", "-rn", "true"], check=False).returncode == 0


@pytest.fixture
def real_wandb(project):
    """Its Python runs in an empty network namespace, so nothing can reach W&B."""
    if not (REAL / "wandb").exists() or not is_offline_possible():
        pytest.skip("needs `unshare -rn`, and W&B from `scripts/conda wandb`")
    python = project.root / "bin/python"
    python.parent.mkdir()
    python.write_text(f'#!/bin/sh\nexec {shutil.which("unshare")} -rn {REAL}/python "$@"\n')
    python.chmod(0o755)
    project.env["PATH"] = f"{python.parent}:{project.env['PATH']}"
    project.env["WANDB_ERROR_REPORTING"] = "false"


def check_training(project, **options):
    project.write("train.py", TRAIN)
    project.write("wandb/debug.log", "")
    run = project.finish(SWEEP, "--parallel", 2, **options)
    assert run.column("value") == pytest.approx([1e-5, 0.5])
    assert run.results()[1]["metrics"] == {"epoch": 2, "val/loss": 0.5, "acc.top1": 0.25, "size": 5}
    assert "got 1e-05 3 [('depth', 3), ('width', 8)] pets\n" in run.log(1)


@pytest.mark.both
@pytest.mark.image("python")
def test_a_script_needs_no_wandb_package(project):
    check_training(project)


@pytest.mark.local_only
@pytest.mark.usefixtures("real_wandb")
def test_the_real_package_needs_no_account_and_keeps_its_own_log(project):
    check_training(project)
    project.run("trial").do("pull", "got")
    logs = [path.read_bytes() for path in project.folder.glob("got/*/wandb/offline-run-*/*.wandb")]
    assert len(logs) == 2
    assert all(log.count(b"val/loss") >= 3 for log in logs)


@pytest.mark.local_only
@pytest.mark.usefixtures("real_wandb")
def test_the_real_package_may_be_disabled(project):
    script = "import wandb; wandb.init(); wandb.log({'val/loss': wandb.config.lr})"
    project.write("train.py", script)
    assert project.finish(SWEEP, env={"WANDB_MODE": "disabled"}).column("value") == [1e-5, 0.5]
    assert not [*project.folder.glob("wandb/*run*")]


@pytest.mark.image("python")
def test_a_metric_that_is_only_printed_still_counts(project):
    project.write(
        "train.py", "import wandb; wandb.init(); wandb.log({'a': 1}); print('val/loss=2')"
    )
    run = project.finish(SWEEP)
    assert run.column("value") == [2, 2]
    assert "wandb.log was never given val/loss, only a\n" in run.log()


@pytest.mark.image("python")
@pytest.mark.parametrize(
    ("body", "metric", "reason"),
    [
        ("log({'a': 0}); log({'m': x})", "{name: m, step: _step}", "_step 3, its m of 0.25"),
        ("log({'m': x}, n); log({'e': n}, n)", "{name: m, step: e}", "e 3, its m of 0.125"),
        ("log({'m': x})", "{name: m.min}", "report 3, its m.min of 0.125"),
    ],
)
def test_steps_and_summaries_are_those_of_wandb(project, body, metric, reason):
    script = f"""
import time, wandb
def main():
    log = wandb.init().log
    for n in range(1, 6):
        x = wandb.config.lr / 2 ** (n - 1)
        {body}
    time.sleep(0 if wandb.config.lr < 0.1 else 600)
wandb.agent(wandb.sweep({{}}), function=main)
"""
    project.write("train.py", script)
    spec = SWEEP.replace("{name: val/loss, goal: minimize}", metric)
    run = project.finish(spec + "early_terminate: {type: hyperband, max_iter: 9, s: 1}")
    assert run.column("reason")[1].startswith(f"at {reason} ")


@pytest.mark.image("python")
def test_logged_reports_stop_a_trial_early(project):
    script = """
import time, wandb
wandb.init()
for step in range(3):
    wandb.log({"val/loss": wandb.config.lr})
time.sleep(0 if wandb.config.lr < 0.1 else 600)
"""
    project.write("train.py", script)
    run = project.finish(SWEEP + "early_terminate: {type: hyperband, min_iter: 2}")
    assert run.column("state") == ["succeeded", "pruned"]


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("keys", "has_bridge"),
    [
        ({"command": [sys.executable, "look.py"]}, True),
        ({"command": [sys.executable, "look.py"], "wandb": False}, False),
        ({"command": [sys.executable, "look.py", "${n}"]}, False),
        ({"command": f"{sys.executable} look.py"}, False),
        ({"command": f"{sys.executable} look.py", "wandb": True}, True),
    ],
)
def test_only_a_file_that_asks_gets_the_bridge_and_keeps_its_own_path(project, keys, has_bridge):
    project.write("lib/mine.py", "")
    project.write("look.py", "import importlib.util as u, mine; print(bool(u.find_spec('wandb')))")
    spec = keys | {"parameters": {"n": {"value": 1}}}
    assert project.finish(spec, env={"PYTHONPATH": "lib"}).log() == f"{has_bridge}\n"
