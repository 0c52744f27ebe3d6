"""What a run's tasks came to. docs/json.md describes each field."""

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


class Best(TypedDict):
    task: int
    value: float
    params: dict[str, Any]
    item: str | None
    item_count: int
    has_output: bool
    command: str | None


class Results(list[Result]):
    """One result for each task that has been made, in task order."""

    def to_pandas(self) -> pandas.DataFrame:
        """Returns a frame by task, with columns such as `value`, `params.lr` and `metrics.loss`."""
        import pandas

        if not self:
            return pandas.DataFrame(columns=["task", "state", "value"]).set_index("task")
        frame = pandas.json_normalize([dict(result) for result in self])
        return frame.set_index("task").astype({"value": float})
