"""Problems with two objectives, both to be minimised, and the hypervolume that scores a search."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from search_problems import Params, Range, Space, branin

Pair = tuple[float, float]


@dataclass(frozen=True)
class FrontProblem:
    losses: Callable[[Params], Pair]
    space: Space
    reference: Pair
    volume: float  # the hypervolume of the true Pareto front


def hypervolume(points: Iterable[Pair], reference: Pair) -> float:
    """The area that the points dominate, up to the reference point."""
    right, top = reference
    area = 0.0
    for x, y in sorted(points):
        if x < right and y < top:
            area += (right - x) * (top - y)
            top = y
    return area


def unit_cube(width: int) -> Space:
    return {f"x{i}": Range(0.0, 1.0) for i in range(width)}


def branin_currin(params: Params) -> Pair:
    a, b = params["x0"], params["x1"]
    factor = 1 - math.exp(-1 / (2 * b)) if b > 0 else 1
    ratio = (2300 * a**3 + 1900 * a**2 + 2092 * a + 60) / (100 * a**3 + 500 * a**2 + 4 * a + 20)
    return branin([15 * a - 5, 15 * b]), factor * ratio


def zdt1(params: Params) -> Pair:
    first = params["x0"]
    distance = 1 + 9 * (sum(params.values()) - first) / (len(params) - 1)
    return first, distance * (1 - math.sqrt(first / distance))


STANDARD_FRONTS = {
    "branin_currin2": FrontProblem(branin_currin, unit_cube(2), (18, 6), 59.407),
    "zdt1_5": FrontProblem(zdt1, unit_cube(5), (1.1, 1.1), 1.1**2 - 1 / 3),
}


def recorded_problem(task: dict[str, Any], results: list[Pair]) -> FrontProblem:
    """A trial gets the result of the nearest recorded configuration. The reference point is the
    worst recorded value of each objective."""
    axes = task["space"]

    def place(params: Params) -> list[float]:
        point = []
        for name, axis in axes.items():
            scale = math.log if axis["log"] else float
            low, high = scale(axis["min"]), scale(axis["max"])
            point.append((scale(params[name]) - low) / (high - low))
        return point

    points = [place(config) for config in task["configs"]]

    def losses(params: Params) -> Pair:
        here = place(params)
        return results[min(range(len(points)), key=lambda row: math.dist(here, points[row]))]

    space: Space = {}
    for name, axis in axes.items():
        kind = int if axis["int"] else float
        space[name] = Range(kind(axis["min"]), kind(axis["max"]), axis["log"])
    reference = max(x for x, _ in results), max(y for _, y in results)
    return FrontProblem(losses, space, reference, hypervolume(results, reference))


def load_sized_tasks(folder: Path) -> dict[str, FrontProblem]:
    """The recorded tasks that give model sizes. Their objectives are a curve's best value, and the
    logarithm of the number of weights."""
    problems = {}
    for path in sorted(folder.glob("*.json")):
        for task in json.loads(path.read_text())["tasks"]:
            if "model_parameters" not in task:
                continue
            sign = -1 if task["goal"] == "maximize" else 1
            results = [
                (min(sign * value for value in curve), math.log10(size))
                for curve, size in zip(task["curves"], task["model_parameters"], strict=True)
            ]
            problems[task["name"]] = recorded_problem(task, results)
    return problems
