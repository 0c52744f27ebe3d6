"""The types of a run's results. docs/reference/json.md describes each field."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import pandas


class Repeat(TypedDict):
    task: int
    state: str
    params: dict[str, Any]
    value: float | None
    revision: int | None


class _OfTrial(TypedDict, total=False):
    """The fields that only a run with `repeats`, `metrics` or `require` has."""

    trial: int
    excluded: str | None
    mean: float | None
    std: float | None
    repeats: list[Repeat]
    measures: dict[str, float | None]
    on_front: bool


class Result(_OfTrial):
    task: int
    state: str
    attempts: int
    params: dict[str, Any]
    item: str | None
    items: list[str] | None
    value: float | None
    metrics: dict[str, float | None]
    reason: str | None
    revision: int | None
    reached: float | None
    best_step: float | None
    at_best: dict[str, float | None]
    last_step: float | None
    last_value: float | None


class Point(TypedDict):
    task: int
    step: float
    value: float
    time: str | None
    source: str | None


class Lead(TypedDict):
    rival: list[int]
    pairs: int
    difference: float | None
    p_value: float | None
    significant: bool


class Best(TypedDict):
    task: int
    value: float
    params: dict[str, Any]
    item: str | None
    item_count: int
    has_output: bool
    command: str | None
    tasks: list[int] | None
    std: float | None
    lead: Lead | None
    measures: dict[str, float | None] | None


class Finish(TypedDict):
    state: str
    task: int | None
    value: float | None
    outdated: bool
    stalled_seconds: float | None
    attempts: int
    reason: str | None
    metrics: dict[str, float | None]
    has_output: bool


def rank(results: Iterable[Result], descending: bool) -> list[Result]:
    """Puts the best first, then those that cannot be the best, and then those with no value."""
    sign = -1 if descending else 1
    return sorted(
        results,
        key=lambda r: (r["value"] is None, bool(r.get("excluded")), sign * (r["value"] or 0)),
    )


def front_first(ranked: Iterable[Result]) -> list[Result]:
    return sorted(ranked, key=lambda result: not result.get("on_front"))


class Results(list[Result]):
    """One result for each task, or with `repeats` each trial, in order unless they are ranked."""

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a frame by task, with columns such as `value`, `params.lr` and `at_best.loss`."""
        import pandas

        if not self:
            return pandas.DataFrame(columns=["task", "state", "value"]).set_index("task")
        frame = pandas.json_normalize([dict(result) for result in self])
        return frame.set_index("task").astype({"value": float})


class Curves(list[Point]):
    """The points of one metric, by task and then in the order in which they were reported."""

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a frame with a row for each point."""
        import pandas

        frame = pandas.DataFrame(list(self), columns=list(Point.__annotations__))
        return frame.assign(time=pandas.to_datetime(frame["time"], utc=True))
