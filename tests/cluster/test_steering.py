"""A researcher's whole round with a real sweep: find, inspect, add, compare, cancel and test."""

import contextlib
import json
import re

import pytest
from harness import until
from harness.browser import Browser, serve

DATA = """
import math, random

def draw(count, seed):
    rng = random.Random(seed)
    points = [[rng.gauss(0, 1), rng.gauss(0, 1), 1] for _ in range(count)]
    return [(x, int(2 * x[0] - x[1] + rng.gauss(0, 0.3) > 0.5)) for x in points]

def predict(weights, x):
    return 1 / (1 + math.exp(-sum(w * each for w, each in zip(weights, x))))

def loss(weights, rows):
    likelihoods = (predict(weights, x) if y else 1 - predict(weights, x) for x, y in rows)
    return -sum(math.log(max(each, 1e-9)) for each in likelihoods) / len(rows)
"""

# With one learning rate it waits for a batch that never comes, as after a loader's deadlock.
TRAIN = """
import argparse, json, queue
from data import draw, loss, predict

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float)
lr = parser.parse_args().lr
training, validation, weights = draw(200, 1), draw(100, 2), [0, 0, 0]
for epoch in range(1, 6):
    if lr == 0.002 and epoch == 3:
        queue.Queue().get()
    for x, y in training:
        error = predict(weights, x) - y
        weights = [w - lr * error * each for w, each in zip(weights, x)]
    with open("model.json", "w") as file:
        json.dump(weights, file)
    train_loss, val_loss = loss(weights, training), loss(weights, validation)
    print(f"{epoch=} {train_loss=} {val_loss=}")
"""

TEST = """
import json, shutil, sys
from data import draw, predict

weights = json.load(open(sys.argv[1]))
right = sum((predict(weights, x) > 0.5) == y for x, y in draw(200, 3))
shutil.copy(sys.argv[1], "tested.json")
print(f"test_acc={right / 200}")
"""

SWEEP = {
    "command": "python3 train.py ${args}",
    "parameters": {"lr": {"values": [0.001, 0.002, 0.005]}},
    "metric": {"name": "val_loss"},
    "parallel": 2,
    "finish": {
        "command": "python3 test.py ${best.output_dir}/model.json",
        "resources": {"memory": "128Mi"},
    },
}

DRAWN = """[...document.querySelectorAll("#curves canvas:not(.overlay)")]
    .flatMap((canvas) => Chart.getChart(canvas)?.data.datasets ?? [])
    .map((line) => line.data.map((point) => point.y))"""


def rounded(curves):
    return sorted([round(value, 4) for value in curve] for curve in curves)


def printed(run, task, name):
    return [float(value) for value in re.findall(rf"{name}=(\S+)", run.log(task))]


def task_of(run, lr):
    return next(row["task"] for row in run.results() if row["params"]["lr"] == lr)


def compare_in_the_page(project, run, tasks):
    names = ["train_loss", "val_loss"]
    expected = rounded(printed(run, task, name) for task in tasks for name in names)
    with contextlib.closing(Browser()) as browser:
        browser.open(f"{serve(project)}#{run.name}")
        browser.expect("#tasks", "stalled")
        browser.type("#numbers", ", ".join(map(str, tasks)) + "\n")
        browser.click("#curves button", "only chosen")
        browser.click("#curves button", "train_loss")
        until(lambda: rounded(browser.evaluate(DRAWN)) == expected, "the four curves")
        browser.expect("#differences", "lr", "0.005", "0.1")
        assert browser.complaints() == []


@pytest.mark.slow
@pytest.mark.image("python")
def test_a_sweep_is_steered_past_a_hung_trial_and_its_winner_is_tested(project):
    project.override(stall_ms=3000, sample_ms=500)
    for name, text in {"data.py": DATA, "train.py": TRAIN, "test.py": TEST}.items():
        project.write(name, text)
    run = project.follow(SWEEP)

    run.client.expect("`drover exec trial 2`")
    assert "task 2 has stalled" in run.do("status").out
    inside = run.do(
        "exec", 2, "--", "sh", "-c", "cat model.json /proc/$DROVER_TASK_PID/cmdline"
    ).out
    model, command = inside.split("]", 1)
    assert "--lr=0.002" in command

    run.do("add", "lr=0.1")
    run.until(lambda status: status["tasks"]["succeeded"] == 3)
    added = task_of(run, 0.1)
    compare_in_the_page(project, run, [task_of(run, 0.005), added])
    assert run.status()["finish"]["state"] == "pending"

    run.do("cancel", 2)
    accuracy = float(re.match(r"test_acc=(\S+)", run.client.wait().out)[1])
    assert accuracy > 0.9
    assert run.column("state") == ["succeeded", "cancelled", "succeeded", "succeeded"]
    finish = run.status()["finish"]
    assert (finish["task"], finish["metrics"]) == (added, {"test_acc": accuracy})
    files = run.pull()
    assert files["finish/tested.json"] == files[f"{added}/model.json"]
    assert json.loads(run.pull("--task", 2)["2/model.json"]) == json.loads(model + "]")
