"""Problems with two objectives, both to be minimised, and the hypervolume that scores a search."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from recorded_tasks import RecordedTask, Training, read_tasks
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


def loss_and_size(training: Training) -> Pair:
    assert training.model_size
    return min(training.losses), math.log10(training.model_size)


def sized_problem(task: RecordedTask) -> FrontProblem:
    """The reference point is the worst recorded value of each objective."""
    space: Space = {}
    for name, axis in task.space.items():
        kind = int if axis["int"] else float
        space[name] = Range(kind(axis["min"]), kind(axis["max"]), axis["log"])
    results = [loss_and_size(training) for training in task.trainings]
    reference = max(x for x, _ in results), max(y for _, y in results)
    volume = hypervolume(results, reference)
    return FrontProblem(lambda params: loss_and_size(task.train(params)), space, reference, volume)


def read_sized_problems(folder: Path) -> dict[str, FrontProblem]:
    """Returns a problem for each recorded task that gives the sizes of its models."""
    tasks = read_tasks(folder)
    return {task.name: sized_problem(task) for task in tasks if task.trainings[0].model_size}
