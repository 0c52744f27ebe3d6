"""Trains a small CNN to count the dots in noisy images, on CUDA where there is one."""

import argparse
import os
from pathlib import Path

import torch
from torch import nn

SIDE = 24
MOST_DOTS = 4


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=3e-3)
    parser.add_argument("--width", type=int, default=16, help="channels in each convolution")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--checkpoint-dir", type=Path, help="save here each epoch, and resume")
    parser.add_argument("--output-dir", type=Path, help="write the trained weights here")
    return parser.parse_args()


def make_images(count: int, device: str) -> tuple[torch.Tensor, torch.Tensor]:
    """The data is drawn here, so that the example downloads nothing."""
    dots = torch.randint(MOST_DOTS + 1, (count,))
    centres = 2 + (SIDE - 4) * torch.rand(count, MOST_DOTS, 2, 1)
    across, down = torch.exp(-((torch.arange(SIDE) - centres) ** 2) / 2).unbind(2)
    is_drawn = (torch.arange(MOST_DOTS) < dots[:, None]).float()
    images = torch.einsum("nd,ndx,ndy->nxy", is_drawn, across, down)
    return (images + 0.1 * torch.randn_like(images))[:, None].to(device), dots.to(device)


def new_model(width: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, width, 5, stride=2), nn.BatchNorm2d(width), nn.ReLU()),
        *(nn.Conv2d(width, width, 3), nn.BatchNorm2d(width), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, MOST_DOTS + 1)),
    )


def save(value: object, path: Path) -> None:
    """Replaces the file in one step, so that a kill leaves the old contents or the new."""
    torch.save(value, path.with_suffix(".tmp"))
    os.replace(path.with_suffix(".tmp"), path)


def main() -> None:
    arguments = parse_arguments()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    print(f"training on {device}")
    torch.manual_seed(0)
    images, dots = make_images(4096, device)
    val_images, val_dots = make_images(1024, device)
    model = new_model(arguments.width).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=arguments.lr)

    def report(epoch: int) -> None:
        with torch.no_grad():
            right = model.eval()(val_images).argmax(1) == val_dots
        print(f"epoch={epoch} val_acc={right.float().mean():.4f}")

    epochs_done = 0
    checkpoint = arguments.checkpoint_dir and arguments.checkpoint_dir / "checkpoint.pt"
    if checkpoint and checkpoint.exists():
        epochs_done, weights, moments = torch.load(checkpoint, map_location=device)
        model.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        report(epochs_done)

    for epoch in range(epochs_done + 1, arguments.epochs + 1):
        torch.manual_seed(epoch)  # so that a resumed trial draws the same batches
        model.train()
        for batch in torch.randperm(len(images), device=device).split(32):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), dots[batch]).backward()
            optimizer.step()
        report(epoch)
        if checkpoint:
            save((epoch, model.state_dict(), optimizer.state_dict()), checkpoint)

    if arguments.output_dir:
        save(model.state_dict(), arguments.output_dir / "model.pt")


if __name__ == "__main__":
    main()
