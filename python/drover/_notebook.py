"""Renders a run for a notebook, as HTML and SVG that fetch nothing and run no script.

The text colour is inherited from the page, so it suits both light and dark themes.
"""

from __future__ import annotations

import html
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ._results import Result, front_first, rank

BLUE, GREEN, RED, AMBER = "#3b82f6", "#22a06b", "#e5484d", "#d9930d"
STATE_COLOURS = {"succeeded": GREEN, "failed": RED, "diverged": RED, "stopped": AMBER}

WIDTH, HEIGHT = 560, 170
LEFT, RIGHT, TOP, BOTTOM = 72, WIDTH - 12, 22, HEIGHT - 26
LOG_RATIO = 50
MAX_DOTS = 1000
MAX_ROWS = 10
MAX_PARAMETERS = 8
MAX_CHARACTERS = 40

Point = tuple[int, float]


def draw(status: Mapping[str, Any], results: Sequence[Result]) -> str:
    metric = status["metric"] or {}
    sign = -1 if metric.get("goal") == "maximize" else 1
    scores = sorted(
        (r["task"], r["value"]) for r in results if r["value"] is not None and not r.get("excluded")
    )
    ranked = front_first(rank(results, sign < 0))
    parts = [
        _heading(status),
        _chart(metric["name"], scores, sign) if len(scores) > 1 else "",
        _table(metric.get("name"), ranked) if results and not status["service"] else "",
    ]
    return f'<div style="font:13px/1.5 system-ui,sans-serif">{"".join(parts)}</div>'


def draw_error(error: Exception) -> str:
    return f'<div style="color:{RED}">{html.escape(str(error))}</div>'


def _text(value: object) -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS - 1]}…"
    return _escape(text)


def _escape(text: str) -> str:
    """Escapes HTML, and isolates dollar signs, which a notebook would typeset as math."""
    return html.escape(text).replace("$", "<span>$</span>")


def _state(state: str) -> str:
    return f'<span style="color:{STATE_COLOURS.get(state, BLUE)}">{_text(state)}</span>'


def _heading(status: Mapping[str, Any]) -> str:
    if service := status["service"]:
        progress = f"{service['ready']} of {service['replicas']} ready"
        if service.get("sleep") in ("asleep", "waking"):
            progress = service["sleep"]
        progress += f" at {service['address']}:{service['port']}" if service["address"] else ""
    else:
        progress = ", ".join(f"{n} {state}" for state, n in status["tasks"].items() if n)
    note = status["reason"] or status["waiting"]
    return (
        f'<div><b style="font-size:15px">{_escape(status["name"])}</b> &#8194;'
        f'{_state(status["state"])} &#8194;<span style="opacity:.7">'
        f"{_escape(status['kind'])} on {_escape(status['profile'])} · {_escape(progress)}</span>"
        f"</div>{f'<div>{_escape(note)}</div>' if note else ''}"
    )


def _chart(metric: str, scores: Sequence[Point], sign: int) -> str:
    """Plots each trial's value, and a line for the best so far."""
    first, last = scores[0][0], scores[-1][0]
    low, high = min(value for _, value in scores), max(value for _, value in scores)

    is_log = 0 < low < high / LOG_RATIO

    def level(value: float) -> float:
        return math.log(value) if is_log else value / 2  # so that any span is finite

    def x(task: int) -> str:
        return f"{LEFT + (RIGHT - LEFT) * (task - first) / (last - first):.1f}"

    def y(value: float) -> str:
        span = level(high) - level(low)
        share = (level(value) - level(low)) / span if span else 0.5
        return f"{BOTTOM - (BOTTOM - TOP) * share:.1f}"

    def label(left: object, top: object, anchor: str, text: str) -> str:
        return (
            f'<text x="{left}" y="{top}" dy="4" text-anchor="{anchor}">{html.escape(text)}</text>'
        )

    improvements = [scores[0]]
    for score in scores:
        if sign * score[1] < sign * improvements[-1][1]:
            improvements.append(score)
    shown = sorted({*_downsample(scores), *_downsample(improvements)})
    steps = "".join(
        f"H{x(task)}V{y(value)}" for task, value in [*_downsample(improvements), improvements[-1]]
    )
    dots = "".join(f'<circle cx="{x(task)}" cy="{y(value)}" r="3"/>' for task, value in shown)
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img"'
        ' style="display:block;max-width:100%;margin:8px 0">'
        f'<path d="M{LEFT} {TOP}H{RIGHT}M{LEFT} {BOTTOM}H{RIGHT}" stroke="currentColor"'
        ' opacity=".15"/>'
        f'<g fill="{BLUE}" fill-opacity=".55">{dots}</g>'
        f'<path d="M{LEFT} {y(scores[0][1])}{steps}H{RIGHT}" fill="none" stroke="{GREEN}"'
        ' stroke-width="2"/>'
        '<g fill="currentColor" opacity=".7" font-size="11">'
        + label(LEFT, 6, "start", f"{metric[:MAX_CHARACTERS]} of each trial, and the best so far")
        + (label(RIGHT, 6, "end", "log scale") if is_log else "")
        + label(LEFT - 8, y(high), "end", f"{high:.4g}")
        + (label(LEFT - 8, y(low), "end", f"{low:.4g}") if low < high else "")
        + label(LEFT, BOTTOM + 15, "start", f"task {first}")
        + label(RIGHT, BOTTOM + 15, "end", str(last))
        + "</g></svg>"
    )


def _downsample(points: Sequence[Point]) -> Sequence[Point]:
    return points[:: (len(points) - 1) // MAX_DOTS + 1]


def _table(metric: str | None, ranked: Sequence[Result]) -> str:
    shown = ranked[:MAX_ROWS]
    inputs = [_inputs(result) for result in shown]
    names = list(dict.fromkeys(itertools.chain(*inputs)))[:MAX_PARAMETERS]
    rows = [_row("th", map(_text, ["task", "state", *([metric] if metric else []), *names]))]
    for result, known in zip(shown, inputs):
        values = [*([result["value"]] if metric else []), *map(known.get, names)]
        rows.append(
            _row("td", [_text(result["task"]), _state(result["state"]), *map(_text, values)])
        )
    more = len(ranked) - len(shown)
    rest = f'<div style="opacity:.7">and {more:,} more in .results()</div>' if more else ""
    style = "border-collapse:collapse;font:inherit;color:inherit"
    return f'<table style="{style}">{"".join(rows)}</table>{rest}'


def _inputs(result: Result) -> dict[str, Any]:
    spread = {"std": result["std"]} if "std" in result else {}
    item = {} if result["item"] is None else {"item": result["item"]}
    further = dict([*result.get("measures", {}).items()][1:])
    front = {"front": "yes" if result["on_front"] else ""} if "on_front" in result else {}
    return {**spread, **further, **front, **item, **result["params"]}


def _row(tag: str, cells: Iterable[str]) -> str:
    style = "padding:1px 16px 1px 0;text-align:left"
    return "<tr>" + "".join(f'<{tag} style="{style}">{cell}</{tag}>' for cell in cells) + "</tr>"
