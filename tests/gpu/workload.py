"""Trains a multilayer perceptron on made-up data. Its width decides how much of a GPU it uses."""

import argparse
import sys

import torch
from torch import nn

IS_FORKED = "_drover_preload.attempt" in sys.modules
CLASSES = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", required=True)
parser.add_argument("--width", type=int, required=True)
parser.add_argument("--batch", type=int, required=True)
parser.add_argument("--epochs", type=int, required=True)
parser.add_argument("--steps", type=int, required=True, help="in each epoch")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--ballast-mib", type=int, default=0, help="further memory to hold")
args = parser.parse_args()

torch.manual_seed(args.seed)
ballast = torch.ones(args.ballast_mib * 2**20, dtype=torch.uint8, device=args.device)
hidden = [layer for _ in range(3) for layer in (nn.Linear(args.width, args.width), nn.ReLU())]
model = nn.Sequential(*hidden, nn.Linear(args.width, CLASSES)).to(args.device)
inputs = torch.randn(args.batch, args.width, device=args.device)
labels = inputs[:, :CLASSES].argmax(1)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
print(f"training on {inputs.device.type}, {'forked' if IS_FORKED else 'cold'}")

for epoch in range(1, args.epochs + 1):
    for _ in range(args.steps):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        optimizer.step()
    print(f"epoch={epoch} loss={loss.item():.6f}")
