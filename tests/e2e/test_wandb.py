"""W&B's scripts, with drover's stand-in for the package and with the real one."""

import sys

import pytest
from harness import REPOSITORY, until
from harness.offline import activate_offline

REAL = REPOSITORY / "build/wandb/bin"
REAL_PACKAGE = pytest.param("real", marks=[pytest.mark.local_only, pytest.mark.slow])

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
import argparse, os, sys, wandb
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
    # One write, so that a line of W&B's on stderr cannot land inside it.
    net = sorted(config.net.items())
    sys.stdout.write(f"got {config.lr} {config['epochs']} {net} {run.project}\\n")
    wandb.define_metric("val/loss", summary="min")
    for epoch in range(config.epochs):
        print("val/loss=-1")
        wandb.log({"epoch": epoch, "table": wandb.Table(columns=["a"])}, commit=False)
        run.log({"val/loss": config.lr + 2 - epoch, "acc": {"top1": 0.25}})
    wandb.run.summary["size"] = 5
"""


@pytest.fixture
def real_wandb(project):
    if not (REAL / "wandb").exists():
        pytest.skip("needs W&B from `scripts/conda wandb`")
    activate_offline(project, REAL)


@pytest.fixture(params=[pytest.param("stand-in", marks=pytest.mark.image("python")), REAL_PACKAGE])
def either_wandb(request):
    if request.param == "real":
        request.getfixturevalue("real_wandb")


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
    assert run.results()[0]["metrics"] == {"a": 1, "val/loss": 2}


@pytest.mark.image("python")
def test_a_wrong_name_costs_no_training(project):
    script = """
import wandb
wandb.init()
for epoch, factor in enumerate([2, 1, 3]):
    many = {f"layer/{n}": n for n in range(300)}
    wandb.log({**many, "loss": wandb.config.a * factor}, step=10 * epoch)
"""
    project.write("train.py", script)
    run = project.finish(sweep_of(1, 2), code=1)
    run.do("resume", "--set=metric={name: loss, goal: minimize, step: _step}")
    assert run.outcomes() == [("succeeded", 1)] * 2
    assert (run.column("value"), run.column("best_step")) == ([1, 2], [10, 10])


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
def test_a_resumed_script_keeps_its_reports_though_wandbs_step_starts_again(project):
    script = """
import os, time, wandb
wandb.init()
if os.path.exists("last.ckpt"):
    wandb.log({"score": 0.7})
    wandb.log({"score": float(open("last.ckpt").read())})
else:
    wandb.log({"score": 0.9})
    with open("last.ckpt", "w") as file:
        file.write("0.5")
    time.sleep(1.2)  # A logged report must be a second later to have followed the save.
    wandb.log({"score": 0.7})
    print("saved")
    time.sleep(600)
"""
    project.write("train.py", script)
    run = project.start(sweep_of(1))
    until(lambda: "saved" in run.do("logs", code=None).out, "the save")
    run.do("stop")
    run.do("resume")
    assert (run.column("value"), run.column("metrics")) == ([0.9], [{"score": 0.5}])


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
def test_only_a_file_that_asks_gets_the_wandb_module_and_keeps_its_own_path(
    project, keys, has_bridge
):
    project.write("lib/mine.py", "")
    project.write("look.py", "import importlib.util as u, mine; print(bool(u.find_spec('wandb')))")
    spec = keys | {"parameters": {"n": {"value": 1}}}
    assert project.finish(spec, env={"PYTHONPATH": "lib"}).log() == f"{has_bridge}\n"


def sweep_of(*values, metric="score", **keys):
    return {
        "program": "train.py",
        "retries": 0,
        "parallel": 2,
        "metric": {"name": metric, "goal": "maximize"},
        "parameters": {"a": {"values": values}},
        **keys,
    }


FOLDS = """
import multiprocessing, os, sys, wandb

def leave_sweep():
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        if name != "WANDB_ERROR_REPORTING":
            del os.environ[name]

def fold(score, exit_code=0, **options):
    run = wandb.init(**options)
    run.log({"score": score / 2})
    run.log({"score": score})
    run.finish(exit_code)

def total(**options):
    wandb.init(**options).log({"score": min(scores)})

def fold_outside(*args):
    leave_sweep()
    fold(*args, job_type="fold")

def in_children(method):
    for number, score in enumerate(scores):
        context = multiprocessing.get_context(method)
        child = context.Process(target=fold_outside, args=(score, number))
        child.start()
        child.join()

if __name__ == "__main__":
    scores = {"--a=1": [0.25, 1.0, 0.25], "--a=2": [0.75, 0.75, 0.75]}[sys.argv[1]]
"""


@pytest.mark.usefixtures("either_wandb")
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("run = wandb.init(); in_children('fork'); run.log({'score': min(scores)})", 0.25),
        ("run = wandb.init(); in_children('spawn'); run.summary['score'] = min(scores)", 0.25),
        (
            "own = wandb.init().id; wandb.finish(); [fold_outside(score) for score in scores]; "
            "wandb.init(id=own, resume='must').log({'score': min(scores)})",
            0.25,
        ),
        ("wandb.init(); wandb.finish(); [fold_outside(score) for score in scores]", 0.5),
        ("[fold(score) for score in scores]", 0.5),
        ("[fold(s, name=f'fold-{k}') for k, s in enumerate(scores)]; total(name='all')", 0.25),
        (
            "ids = ['9f3a', 'ceab', '1207']; "
            "[fold(s, group='cv', name=f'run-{i}') for s, i in zip(scores, ids)]",
            0.5,
        ),
        (
            "ids = ['x7k2mq9z', 'pqrswxyz', '3gh1t0ab']; "
            "[fold(s, name=f'cv_{i}') for s, i in zip(scores, ids)]; total(name='cv_mean')",
            0.25,
        ),
        (
            "run = wandb.init(); [fold(score, reinit='create_new') for score in scores]; "
            "run.log({'score': min(scores)})",
            0.25,
        ),
        (
            "runs = [wandb.init(reinit='create_new') for _ in scores]; "
            "[run.log({'score': s * f}) for f in (0.5, 1) for run, s in zip(runs[::-1], scores)]",
            0.5,
        ),
        ("wandb.init(); [wandb.log({'fold': k, 'score': s}) for k, s in enumerate(scores)]", 0.5),
        (
            "wandb.init(); [wandb.log({'fold': k, 'score': s}) for k, s in enumerate(scores)]; "
            "wandb.summary['score'] = min(scores)",
            0.25,
        ),
    ],
    ids=[
        "fork",
        "spawn",
        "by-id",
        "outside",
        "reinit",
        "named",
        "hex-names",
        "id-names",
        "nested",
        "mixed",
        "one-run",
        "one-run-total",
    ],
)
def test_no_fold_stands_for_its_trial(project, body, expected):
    project.write("train.py", f"{FOLDS}    {body}")
    assert project.finish(sweep_of(1, 2)).column("value") == [expected, 0.75]


@pytest.mark.image("python")
def test_each_process_of_a_script_may_be_a_fold(project):
    project.write("train.py", "import sys, wandb; wandb.init().log({'score': float(sys.argv[1])})")
    spec = {"script": "for s in 0.25 1 0.25; do python3 train.py $s; done", "wandb": True}
    assert project.finish(spec | {"metric": {"name": "score"}}).column("value") == [0.5]


@pytest.mark.image("python")
def test_runs_for_two_stages_are_no_folds(project):
    script = """
import wandb
for stage, scores in [("pretrain", [0.1, 0.2]), ("finetune", [0.9, 0.8])]:
    with wandb.init(job_type=stage) as run:
        for score in scores:
            run.log({"score": score})
"""
    project.write("train.py", script)
    assert project.finish(sweep_of(1)).column("value") == [0.9]


@pytest.mark.parametrize(
    "either_wandb",
    [pytest.param("stand-in", marks=[pytest.mark.both, pytest.mark.image("python")]), REAL_PACKAGE],
    indirect=True,
)
@pytest.mark.usefixtures("either_wandb")
def test_a_run_that_ends_as_failed_fails_its_task(project):
    script = """
import contextlib, sys, wandb
with contextlib.suppress(ValueError), wandb.init() as run:
    run.log({"score": 1 / run.config.a})
    if run.config.a == 1:
        wandb.finish(exit_code=3)
    elif run.config.a == 2:
        raise ValueError
    elif run.config.a == 3:
        sys.exit(0)
    else:
        run.finish(1)
        wandb.init()
"""
    project.write("train.py", script)
    run = project.finish(sweep_of(1, 2, 3, 4), code=1)
    assert run.column("state") == ["failed", "failed", "succeeded", "succeeded"]
    assert run.column("reason")[0].endswith("the script ended its W&B run with exit_code=3")
    assert run.status()["best"]["task"] == 3


OWN_SWEEP = """
import wandb
def train():
    run = wandb.init(config={"width": 1})
    run.log({"score": run.config.width * run.config.depth})
parameters = {"width": {"values": [8, 16, 32]}, "depth": {"value": 2}}
wandb.agent(wandb.sweep({"method": "grid", "parameters": parameters}), function=train)
"""


@pytest.mark.usefixtures("either_wandb")
def test_a_sweep_in_the_script_is_refused_with_keys_that_run_it(project):
    project.write("train.py", OWN_SWEEP)
    spec = "program: train.py\nwandb: true\nretries: 0\nmetric: {name: score}\n"
    (reason,) = project.finish(spec, code=1).column("reason")
    assert "the script defines its own sweep" in reason
    spec += "\n".join(reason.split("`")[1::2])
    assert project.finish(spec, name="mended").column("value") == [16, 32, 64]


@pytest.mark.usefixtures("either_wandb")
def test_the_constants_of_the_scripts_sweep_complete_the_files_parameters(project):
    project.write("train.py", OWN_SWEEP)
    assert project.finish(sweep_of(parameters={"width": {"value": 5}})).column("value") == [10]


@pytest.mark.usefixtures("either_wandb")
def test_a_download_fails_with_its_cause(project):
    project.write("train.py", "import wandb; wandb.init().use_artifact('data:v0').download()")
    (reason,) = project.finish(sweep_of(1), code=1).column("reason")
    assert "W&B's servers" in reason
    assert "WANDB_API_KEY" in reason


@pytest.mark.image("python")
def test_a_checkpoint_with_the_config_of_an_earlier_release_still_loads(project):
    """`torch.save({"config": wandb.config})` stores the name of the config's module and class."""
    saved = b"c_drover_stand_in\nConfig\n)\x81Va\nK\x01s."
    script = f"""
import pickle, wandb
config = pickle.loads({saved!r})
assert type(config) is type(wandb.config) and config.a == 1
wandb.log({{"score": 1}})
"""
    project.write("train.py", script)
    assert project.finish(sweep_of(1)).outcomes() == [("succeeded", 1)]


@pytest.mark.image("python")
def test_what_the_stand_in_lacks_is_in_the_reason(project):
    script = """
import wandb
from wandb.integration.xgboost import WandbCallback
wandb.init(sync_tensorboard=wandb.config.a == 1).use_artifact("lineage:v0")
assert wandb.config.a == 1, "not a callback"
"""
    project.write("train.py", script)
    silent, crashed = project.finish(sweep_of(1, 2), code=1).column("reason")
    lack = "; wandb.integration.xgboost does nothing until wandb is installed"
    assert crashed == f"exit status 1: AssertionError: not a callback{lack}"
    assert lack in silent
    assert "; sync_tensorboard found no event file" in silent


@pytest.mark.image("python")
@pytest.mark.parametrize(
    ("module", "callback", "metric"),
    [
        ("integration.keras", "WandbMetricsLogger", "epoch/val_acc"),
        ("keras", "WandbCallback", "val_acc"),
    ],
)
def test_the_stand_in_has_callbacks_for_keras(project, module, callback, metric):
    script = f"""
import wandb
from wandb.{module} import {callback}
wandb.init()
{callback}().on_epoch_end(0, {{"val_acc": 0.7}})
"""
    project.write("train.py", script)
    assert project.finish(sweep_of(1, metric=metric)).column("value") == [0.7]


@pytest.mark.usefixtures("either_wandb")
@pytest.mark.parametrize("isolate", [True, False])
def test_the_package_metadata_is_that_of_the_module(project, isolate):
    script = """
from importlib import metadata
version = metadata.version("wandb")
listed = "wandb" in [package.name for package in metadata.distributions()]
import wandb
assert version == wandb.__version__ and listed == ("drover" not in version)
print("score=1")
"""
    project.write("train.py", script)
    assert project.finish(sweep_of(1, isolate=isolate)).column("value") == [1]


def test_a_files_folder_may_start_a_metrics_name(project):
    """W&B names the values of Keras's two event files so."""
    script = """
    mkdir -p logs/train logs/validation
    printf 'step,epoch_loss\\n1,0.2\\n2,0.1\\n' >logs/train/metrics.csv
    printf 'step,epoch_loss\\n1,0.4\\n2,0.5\\n' >logs/validation/metrics.csv
    """
    for split, value in [("validation", 0.4), ("train", 0.1)]:
        spec = {"script": script, "isolate": True, "metric": {"name": f"{split}/epoch_loss"}}
        assert project.finish(spec, name=split).column("value") == [value]
