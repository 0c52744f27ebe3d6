"""Fits a small network on every rank's own share of the data, and resumes from a checkpoint."""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--save", type=Path, default=Path("."))
args = parser.parse_args()

device = torch.device("cpu")
if torch.cuda.is_available():
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
rank = dist.get_rank()

torch.manual_seed(rank)
inputs = torch.randn(4096, 8, device=device)
targets = inputs.sin().sum(dim=1, keepdim=True)
network = torch.nn.Sequential(torch.nn.Linear(8, 64), torch.nn.Tanh(), torch.nn.Linear(64, 1))
model = DistributedDataParallel(network.to(device))
optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)

checkpoint = args.save / "last.pt"
done = 0
if checkpoint.exists():
    saved = torch.load(checkpoint, map_location=device)
    model.load_state_dict(saved["model"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved["epoch"]
print(f"rank {rank} of {dist.get_world_size()} starts after epoch {done}")

for epoch in range(done + 1, args.epochs + 1):
    for batch in torch.randperm(len(inputs)).split(64):
        loss = torch.nn.functional.mse_loss(model(inputs[batch]), targets[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if rank == 0:
        print(f"epoch={epoch} loss={loss.item():.5f}")
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}
        torch.save(state, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
dist.destroy_process_group()
