"""The real frameworks' own W&B loggers, with the stand-in and with the real package."""

import pytest
from harness.recipes import recorded, set_up_framework

pytestmark = [pytest.mark.slow, pytest.mark.local_only]

LIGHTNING = """
import lightning, module
from lightning.pytorch.loggers import WandbLogger
if __name__ == "__main__":
    trainer = lightning.Trainer(logger=WandbLogger(), **module.TRAINER, enable_progress_bar=False)
    trainer.fit(module.Line())
"""

ACCELERATE = """
import accelerate, wandb, witness
accelerator = accelerate.Accelerator(log_with="wandb", cpu=True)
accelerator.init_trackers("pets", config={"lr": 9})
for epoch, factor in enumerate([3, 2, 1, 2]):
    accelerator.log({"loss": wandb.config.lr * factor}, step=epoch)
    witness.record(epoch, 0.05 * factor)
accelerator.end_training()
"""

TRAINER = "import sys; sys.argv[1:] = ['--output_dir=out', '--report_to=wandb']; import trainer"

TENSORBOARD = """
import wandb, witness
from torch.utils.tensorboard import SummaryWriter
run = wandb.init(sync_tensorboard=True)
writer = SummaryWriter(f"runs/{run.id}")
for epoch, factor in enumerate([3, 2, 1, 2]):
    writer.add_scalar("losses/value", run.config.lr * factor, 100 * epoch)
    witness.record(epoch, 0.05 * factor)
writer.close()
"""

KERAS = """
import network, wandb
from wandb.integration.keras import WandbMetricsLogger, WandbModelCheckpoint
wandb.init()
network.fit(WandbMetricsLogger(log_freq=2), WandbModelCheckpoint("model.keras"), verbose=0)
"""


def check(project, metric, is_logged=True):
    spec = {"program": "train.py", "metric": {"name": metric, "goal": "minimize"}, "retries": 0}
    run = project.finish(spec | {"parameters": {"lr": {"value": 0.05}}})
    epochs, values = zip(*recorded(project), strict=True)
    assert epochs == (0, 1, 2, 3)
    assert run.column("value") == pytest.approx([min(values)], rel=1e-6)
    sources = {row["source"] for row in run.do("curves", "--json").json}
    assert (sources == {"logged"}) == is_logged
    return run


@pytest.mark.parametrize("environment", ["frameworks", "loggers"], ids=["stand-in", "real"])
@pytest.mark.parametrize(
    ("script", "metric"),
    [
        pytest.param(LIGHTNING, "val_loss", id="lightning"),
        pytest.param(
            LIGHTNING.replace("logger=", "strategy='ddp_spawn', logger="), "val_loss", id="spawn"
        ),
        pytest.param(ACCELERATE, "loss", id="accelerate"),
        pytest.param(TRAINER, "eval/loss", id="trainer"),
        pytest.param(TENSORBOARD, "losses/value", id="tensorboard"),
    ],
)
def test_what_a_framework_logs_is_the_score(project, environment, script, metric):
    set_up_framework(project, environment, script)
    check(project, metric, is_logged=script != TENSORBOARD)


@pytest.mark.parametrize(
    ("environment", "engine"),
    [("keras", "torch"), ("tensorflow", "tensorflow")],
    ids=["stand-in", "real"],
)
def test_the_callbacks_for_keras_log_and_save(project, environment, engine):
    """The real ones need TensorFlow."""
    set_up_framework(project, environment, KERAS)
    project.env["KERAS_BACKEND"] = engine
    run = check(project, "epoch/val_loss")
    assert run.results()[0]["metrics"]["epoch/learning_rate"] == pytest.approx(0.02)
    run.do("pull", project.root / "got")
    assert (project.root / "got/1/model.keras").exists()


def test_an_event_files_folder_is_part_of_a_name_as_in_wandb(project):
    script = "import keras, network, wandb; wandb.init(sync_tensorboard=True)\n"
    set_up_framework(
        project, "tensorflow", script + "network.fit(keras.callbacks.TensorBoard(), verbose=0)"
    )
    project.env["KERAS_BACKEND"] = "tensorflow"
    check(project, "validation/epoch_loss", is_logged=False)
