"""Trains a small network to tell the arms of a spiral apart."""

import argparse

import lightning as L
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

ARMS = 3


class Classifier(L.LightningModule):  # type: ignore[misc]
    def __init__(self, hidden: int, lr: float) -> None:
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(
            nn.Linear(2, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, ARMS),
        )

    def step(self, batch: list[torch.Tensor], stage: str) -> torch.Tensor:
        points, arms = batch
        logits = self.net(points)
        loss = nn.functional.cross_entropy(logits, arms)
        self.log(f"{stage}_loss", loss, prog_bar=True)
        self.log(f"{stage}_acc", (logits.argmax(1) == arms).float().mean(), prog_bar=True)
        return loss

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        return self.step(batch, "train")

    def validation_step(self, batch: list[torch.Tensor]) -> None:
        self.step(batch, "val")

    def test_step(self, batch: list[torch.Tensor]) -> None:
        self.step(batch, "test")

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), lr=self.hparams.lr)


def spiral(count: int) -> TensorDataset:
    arms = torch.randint(ARMS, (count,))
    radius = torch.rand(count)
    angle = 2 * torch.pi * arms / ARMS + 5 * radius + 0.5 * torch.randn(count)
    return TensorDataset(radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1), arms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--hidden", type=int, default=32)
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()

    L.seed_everything(0)
    train = DataLoader(spiral(512), batch_size=64, shuffle=True)
    val = DataLoader(spiral(256), batch_size=256)
    test = DataLoader(spiral(256), batch_size=256)

    trainer = L.Trainer(max_epochs=args.epochs, callbacks=[ModelCheckpoint(monitor="val_loss")])
    trainer.fit(Classifier(args.hidden, args.lr), train, val)
    trainer.test(dataloaders=test, ckpt_path="best")


if __name__ == "__main__":
    main()
