"""The types of a run's results. docs/reference/json.md describes each field."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    import pandas


class Result(TypedDict):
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


class Best(TypedDict):
    task: int
    value: float
    params: dict[str, Any]
    item: str | None
    item_count: int
    has_output: bool
    command: str | None


class Results(list[Result]):
    """One result for each task that has been made, in task order unless they are ranked."""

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
