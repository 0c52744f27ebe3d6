"""The wandb stub's callbacks for Keras. They log under the same names as W&B's own."""

from __future__ import annotations

import contextlib
import importlib
import sys
import types
from typing import Any

wandb: Any = sys.modules["wandb"]


def find_callbacks() -> Any:
    """Finds the callbacks module of the Keras in use, which accepts only its own classes."""
    for name in (
        ("tf_keras", "keras") if "tf_keras" in sys.modules else ("keras", "tensorflow.keras")
    ):
        with contextlib.suppress(ImportError):
            return importlib.import_module(name).callbacks
    return types.SimpleNamespace(Callback=object, ModelCheckpoint=object)


callbacks = find_callbacks()
Callback: Any = callbacks.Callback


class WandbMetricsLogger(Callback):  # type: ignore[misc]
    def __init__(self, log_freq: Any = "epoch", *_args: Any, **_options: Any) -> None:
        super().__init__()
        self.log_freq = {"epoch": 0, "batch": 1}.get(log_freq, log_freq)
        self.batch_step = 0

    def log(self, prefix: str, logs: Any, **more: Any) -> None:
        with contextlib.suppress(AttributeError):
            more["learning_rate"] = self.model.optimizer.learning_rate
        wandb.log({f"{prefix}/{name}": value for name, value in {**(logs or {}), **more}.items()})

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.log("epoch", logs, epoch=epoch)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.log_freq and batch % self.log_freq == 0:
            self.log("batch", logs, batch_step=self.batch_step)
            self.batch_step += self.log_freq


class WandbCallback(Callback):  # type: ignore[misc]
    def __init__(
        self, monitor: str = "val_loss", verbose: int = 0, mode: str = "auto", *_: Any, **more: Any
    ) -> None:
        super().__init__()
        self.monitor = monitor
        self.best_name = more.get("log_best_prefix", "best_")
        is_maximised = mode == "max" or (mode != "min" and "acc" in monitor)
        self.sign = -1 if is_maximised else 1
        self.least = float("inf")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        row = {"epoch": epoch, **(logs or {})}
        value = row.get(self.monitor)
        if value is not None and self.sign * value < self.least and self.best_name:
            self.least = self.sign * value
            row.update({f"{self.best_name}{self.monitor}": value, f"{self.best_name}epoch": epoch})
        wandb.log(row)


class WandbEvalCallback(Callback):  # type: ignore[misc]
    """Does nothing, because the real one only fills tables."""

    def __init__(self, *_args: Any, **_options: Any) -> None:
        super().__init__()


CALLBACKS = {
    "WandbCallback": WandbCallback,
    "WandbEvalCallback": WandbEvalCallback,
    "WandbMetricsLogger": WandbMetricsLogger,
    "WandbModelCheckpoint": callbacks.ModelCheckpoint,
}
