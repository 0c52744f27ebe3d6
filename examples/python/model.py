"""Tells whether a point lies inside a ring, by logistic regression on its powers.

It needs only the standard library, so that any image with Python runs it."""

import json
import math
import os
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import drover

BEST = Path(__file__).parent / "best"
EPOCHS = 20
SCALE = 50


def preprocess() -> None:
    """Runs once: scales the raw readings, and splits them."""
    draw = random.Random(0)
    raw = [(draw.uniform(-100, 100), draw.uniform(-100, 100)) for _ in range(2500)]
    rows = [(x / SCALE, y / SCALE, math.hypot(x, y) + draw.gauss(0, 5) < 75) for x, y in raw]
    (drover.output_dir() / "data.json").write_text(json.dumps([rows[:2000], rows[2000:]]))


def features(x: float, y: float, degree: int) -> list[float]:
    return [x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)]


def predict(weights: list[float], inputs: list[float]) -> float:
    return (1 + math.tanh(sum(w * value for w, value in zip(weights, inputs)) / 2)) / 2


def train(lr: float, degree: int) -> None:
    """Runs for each trial. After a failure it goes on from its last epoch, on any pod."""
    parts = json.loads((drover.prepared_dir() / "data.json").read_text())
    fit, held_out = ([(features(x, y, degree), inside) for x, y, inside in rows] for rows in parts)
    saved = drover.checkpoint_dir() / "state.json"
    done, weights = json.loads(saved.read_text()) if saved.exists() else (0, [0.0] * len(fit[0][0]))

    for epoch in range(done + 1, EPOCHS + 1):
        for inputs, inside in fit:
            step = lr * (inside - predict(weights, inputs))
            weights = [w + step * value for w, value in zip(weights, inputs)]
        misses = [(inside - predict(weights, inputs)) ** 2 for inputs, inside in held_out]
        drover.report(epoch=epoch, loss=sum(misses) / len(misses))
        saved.with_suffix(".part").write_text(json.dumps([epoch, weights]))
        saved.with_suffix(".part").replace(saved)
        if (os.environ.get("DROVER_TASK"), epoch) == ("2", EPOCHS // 2):
            raise RuntimeError("a crash on purpose, to show a restart")

    (drover.output_dir() / "model.json").write_text(json.dumps([degree, weights]))


def serve(port: int) -> None:
    """Runs in each replica, and answers GET /?x=30&y=40."""
    degree, weights = json.loads((BEST / "model.json").read_text())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            query = dict(parse_qsl(urlsplit(self.path).query))
            try:
                inputs = features(float(query["x"]) / SCALE, float(query["y"]) / SCALE, degree)
            except (KeyError, ValueError, OverflowError):
                self.send_error(400, "try /?x=30&y=40")
                return
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(f"{json.dumps({'inside': predict(weights, inputs)})}\n".encode())

    host = "0.0.0.0" if "KUBERNETES_SERVICE_HOST" in os.environ else "127.0.0.1"
    ThreadingHTTPServer((host, port), Handler).serve_forever()
