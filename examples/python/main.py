"""Prepares data, tunes a model on parallel pods, and serves the best: main.py [PROFILE]"""

import sys

import drover
import model

on = sys.argv[1] if sys.argv[1:] else "kube"
image = "python:3.12-slim"

tuning = drover.sweep(
    model.train,
    {"lr": {"distribution": "log_uniform_values", "min": 1e-3, "max": 1.0}, "degree": [1, 2, 3]},
    metric={"name": "loss", "step": "epoch"},
    prepare=model.preprocess,
    method="bayes", run_cap=12, parallel=3, retries=2, image=image, on=on,
).wait()  # fmt: skip
tuning.pull(model.BEST, best=True, merge=True, overwrite=True)

spec = {"command": model.serve, "serve": {"port": 8080}, "resources": {"gpu": 1}, "image": image}
service = drover.run(spec, autoscale={"max": 4, "gpu_percent": 70}, name="ring", on=on).wait()
print(f"serving the best of {tuning.name}; try `drover forward {service.name}` and `drover ui`")
