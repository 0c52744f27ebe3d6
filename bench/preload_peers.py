"""Usage: preload_peers.py ray|optuna|optuna-threads PARALLEL EPOCHS LEARNING_RATE...

examples/torch, rewritten as the function that Ray Tune and Optuna need. It must run in a network
namespace of its own, with a temporary HOME. It writes each trial's curve to curves.json.
"""

import fcntl
import json
import os
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def accuracies(lr: float, epochs: int) -> Iterator[float]:
    import torch
    from train import make_images, new_model

    torch.manual_seed(0)
    images, dots = make_images(4096, "cpu")
    val_images, val_dots = make_images(1024, "cpu")
    model = new_model(16)
    optimizer = torch.optim.Adam(model.parameters(), lr=lr)
    for epoch in range(1, epochs + 1):
        torch.manual_seed(epoch)
        model.train()
        for batch in torch.randperm(len(images)).split(32):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images[batch]), dots[batch]).backward()
            optimizer.step()
        with torch.no_grad():
            right = model.eval()(val_images).argmax(1) == val_dots
        yield float(f"{right.float().mean():.4f}")


def run_ray(rates: list[float], epochs: int, parallel: int) -> dict[float, list[float]]:
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Without this file, Ray asks a cloud's metadata address where it is, even with the above.
    (Path.home() / "ray_bootstrap_config.yaml").write_text("{}\n")
    import ray
    from ray import tune

    def trial(config: dict[str, float]) -> None:
        for accuracy in accuracies(config["lr"], epochs):
            tune.report({"val_acc": accuracy})

    ray.init(
        num_cpus=parallel,
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        _temp_dir=str(Path.home()),
    )
    results = tune.Tuner(
        trial,
        param_space={"lr": tune.grid_search(rates)},
        tune_config=tune.TuneConfig(reuse_actors=True, max_concurrent_trials=parallel),
        run_config=tune.RunConfig(verbose=0),
    ).fit()
    return {result.config["lr"]: result.metrics_dataframe["val_acc"].tolist() for result in results}


def run_optuna(rates: list[float], epochs: int, threads: int) -> dict[float, list[float]]:
    import optuna

    def objective(trial: optuna.Trial) -> float:
        curve = list(accuracies(trial.suggest_categorical("lr", rates), epochs))
        trial.set_user_attr("curve", curve)
        return max(curve)

    study = optuna.create_study(direction="maximize")
    for lr in rates:
        study.enqueue_trial({"lr": lr})
    study.optimize(objective, n_trials=len(rates), n_jobs=threads)
    return {trial.params["lr"]: trial.user_attrs["curve"] for trial in study.trials}


def main() -> None:
    peer, parallel, epochs, *words = sys.argv[1:]
    rates = [float(word) for word in words]
    run = run_ray if peer == "ray" else run_optuna
    curves = run(rates, int(epochs), 1 if peer == "optuna" else int(parallel))
    Path("curves.json").write_text(json.dumps([curves[lr] for lr in rates]))


if __name__ == "__main__":
    main()
