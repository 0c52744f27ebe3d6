"""Recorded trainings, which a search can replay, and the measure of what it has found."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from search_problems import Params
from workload import BenchError

Played = list[tuple[float, float]]  # each epoch's cost and loss, in the order in which they ended


def place(space: dict[str, Any], params: Params) -> list[float]:
    point = []
    for name, axis in space.items():
        if "values" in axis:
            point.append(axis["values"].index(params[name]) / max(len(axis["values"]) - 1, 1))
        else:
            values = axis["min"], axis["max"], params[name]
            low, high, value = map(math.log, values) if axis["log"] else values
            point.append((value - low) / (high - low))
    return point


@dataclass(frozen=True)
class Training:
    losses: list[float]  # one for each epoch; lower is better
    epoch_cost: float  # in mean trainings
    model_size: int | None = None  # its number of weights, if that was recorded


@dataclass(frozen=True)
class RecordedTask:
    name: str
    space: dict[str, Any]
    points: list[list[float]]
    trainings: list[Training]

    def train(self, params: Params) -> Training:
        """Returns the training of the nearest recorded configuration."""
        here = place(self.space, params)
        distances = [math.dist(here, point) for point in self.points]
        return self.trainings[distances.index(min(distances))]

    def score(self, played: Played, budget: float) -> float:
        """The percentage of the recorded trainings that reach the best loss within the budget."""
        spent, found = 0.0, math.inf
        for cost, loss in played:
            spent += cost
            if spent <= budget and loss < found:
                found = loss
        better = sum(any(loss < found for loss in each.losses) for each in self.trainings)
        return 100 * (1 + better) / len(self.trainings)


def read_task(task: dict[str, Any]) -> RecordedTask:
    sign = -1 if task["goal"] == "maximize" else 1
    curves = [[math.nan if v is None else sign * v for v in curve] for curve in task["curves"]]
    costs = task.get("epoch_cost") or task.get("epoch_seconds") or [1] * len(curves)
    pairs = list(zip(curves, costs, strict=True))
    mean = sum(cost * len(curve) for curve, cost in pairs) / len(pairs)
    points = [place(task["space"], config) for config in task["configs"]]
    sizes = task.get("model_parameters") or [None] * len(curves)
    trainings = [
        Training(curve, cost / mean, size) for (curve, cost), size in zip(pairs, sizes, strict=True)
    ]
    return RecordedTask(task["name"], task["space"], points, trainings)


def read_tasks(folder: Path) -> list[RecordedTask]:
    tasks: list[RecordedTask] = []
    for path in sorted(folder.glob("*.json")):
        try:
            tasks += map(read_task, json.loads(path.read_text())["tasks"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise BenchError(f"{path} is not a file of recorded trainings: {error!r}") from error
    if not tasks:
        raise BenchError(f"{folder} has no recorded trainings; name a folder of JSON files")
    return tasks
