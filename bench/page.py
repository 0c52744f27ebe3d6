"""Measures how smooth the page of `drover ui` is with a large sweep. See docs/guides/ui.md."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path

from workload import BUILD, SCRATCH

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from harness.browser import Browser  # isort: skip

FRAMES = 120
LOADS = 5

# Twenty epochs of a loss that depends on four of the five parameters.
TRIAL = """BEGIN {
    srand(ENVIRON["DROVER_TASK"] + 0)
    floor = 0.08 * (log(lr) / log(10) + 2.7) ^ 2 + (drop - 0.2) ^ 2 + 1 / depth + (kind == "sgd")
    for (e = 1; e <= 20; e++) printf "epoch=%d loss=%f\\n", e, floor + exp(-e / 4) + rand() / 25
}"""
PARAMETERS = {
    "lr": {"distribution": "log_uniform_values", "min": 1e-5, "max": 1e-1},
    "drop": {"min": 0.0, "max": 0.6},
    "depth": {"min": 1, "max": 12},
    "kind": {"values": ["adam", "sgd", "lion"]},
    "decay": {"distribution": "log_uniform_values", "min": 1e-6, "max": 1e-2},
}

# Does `step` once in every frame, and gives the times between the frames.
TIME_FRAMES = """
    const [step, frames, done] = [(i) => { STEP }, ...arguments];
    const times = [];
    const frame = () => {
        times.push(performance.now());
        if (times.length > frames) return done(times.slice(1).map((time, i) => time - times[i]));
        requestAnimationFrame(frame);
        step(times.length);
    };
    requestAnimationFrame(frame);
"""
AWAIT_DRAWING = """
    const done = arguments[0];
    const look = () => document.querySelector("#curves button.key")
        ? requestAnimationFrame(() => setTimeout(() => done(performance.now())))
        : setTimeout(look, 10);
    look();
"""
SCROLL = "document.querySelector('.scroller').scrollTop = i * 400"
SORT = "document.querySelectorAll('#tasks .head button')[2 + (i % 5)].click()"

# The driver holds the button down at the top of the first axis, and the page moves the pointer.
BRUSH = """
    const canvas = document.querySelector('#parallel [role=img]');
    const { left, top } = canvas.getBoundingClientRect();
    const where = { clientX: left + 64, clientY: top + 60 + 3 * Math.abs(60 - i), buttons: 1 };
    canvas.dispatchEvent(new PointerEvent('pointermove', where));
"""


class Sweep:
    def __init__(self, binary: Path, folder: Path, trials: int) -> None:
        self.binary, self.folder = binary, folder
        self.environment = os.environ | {
            "DROVER_HOME": str(folder / "home"),
            "DROVER_PROFILES": os.devnull,
        }
        variables = [word for name in PARAMETERS for word in ("-v", f"{name}=${{{name}}}")]
        sweep = {
            "command": ["awk", *variables, "-f", "trial.awk"],
            "method": "random",
            "seed": 1,
            "parallel": 4,
            "metric": {"name": "loss", "step": "epoch"},
            "parameters": PARAMETERS,
        }
        (folder / "sweep.json").write_text(json.dumps(sweep))
        (folder / "trial.awk").write_text(TRIAL)
        self.call("run", "sweep.json", "--name", "bench", "--trials", str(trials))

    def call(self, *words: str) -> None:
        command = [str(self.binary), *words]
        subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, check=True
        )

    def go_on_slowly(self, trials: int) -> None:
        """From here on, four trials end every second."""
        (self.folder / "trial.awk").write_text(TRIAL + '\nBEGIN { system("sleep 1") }')
        self.call("resume", "bench", "--update", "--trials", str(trials), "--detach")

    @contextlib.contextmanager
    def served(self) -> Iterator[str]:
        with subprocess.Popen(
            [self.binary, "ui"], env=self.environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                assert server.stdout
                yield server.stdout.readline().strip()
            finally:
                server.terminate()


def report(measure: str, times_ms: list[float]) -> None:
    ordered = sorted(times_ms)
    figures = (statistics.median(ordered), ordered[int(0.95 * len(ordered))], ordered[-1])
    print(f"| {measure} | {' | '.join(f'{figure:,.0f} ms' for figure in figures)} |", flush=True)


def time_loads(browser: Browser, url: str) -> list[float]:
    times = []
    for _ in range(LOADS):
        browser.open("about:blank")
        browser.open(url)
        times.append(browser.driver.execute_async_script(AWAIT_DRAWING))
        browser.evaluate("document.querySelector('#importance').scrollIntoView()")
        browser.expect("#importance", "explain")
    return times


def time_frames(browser: Browser, step: str, frames: int = FRAMES) -> list[float]:
    script = TIME_FRAMES.replace("STEP", step)
    times: list[float] = browser.driver.execute_async_script(script, frames)
    return times


def time_brushing(browser: Browser) -> list[float]:
    box = browser.evaluate("document.querySelector('.stack').getBoundingClientRect()")
    place = {"x": box["left"] + 64, "y": box["top"] + 40, "button": "left", "clickCount": 1}
    browser.driver.execute_cdp_cmd("Input.dispatchMouseEvent", place | {"type": "mousePressed"})
    times = time_frames(browser, BRUSH)
    browser.driver.execute_cdp_cmd("Input.dispatchMouseEvent", place | {"type": "mouseReleased"})
    browser.expect("#matches", " of ")
    browser.click("#filters button", "Clear")
    return times


def time_answers(url: str, trials: int) -> list[float]:
    """The largest questions that a page asks. The coordinator is busy for a part of each."""
    times = []
    for after in range(0, trials, 1000):
        ids = [*range(after + 1, after + 201)]
        details = json.dumps({"after": after, "limit": 1000, "tasks": ids, "points": 200})
        for what in ("tasks", "events", "curves"):
            query = urllib.parse.urlencode({"run": "bench", "what": what, "with": details})
            start = time.perf_counter()
            with urllib.request.urlopen(f"{url.replace('/?', '/ask?')}&{query}") as answer:
                answer.read()
            times.append(1000 * (time.perf_counter() - start))
    return times


def measure(sweep: Sweep, browser: Browser, url: str, trials: int) -> None:
    browser.resize(1440, 900)
    print("| Measure | Median | 95th percentile | Longest |\n|---|---|---|---|")
    report("Load, until all but importance is drawn", time_loads(browser, f"{url}#bench"))
    report("One answer of the coordinator", time_answers(url, trials))
    # The window then shows the parallel coordinates, and parts of the table and of both charts.
    browser.evaluate("scrollTo(0, document.querySelector('#parallel').offsetTop - 200)")
    report("Frame, doing nothing", time_frames(browser, ""))
    report("Frame, scrolling the table", time_frames(browser, SCROLL))
    report("Frame, sorting by another column in each", time_frames(browser, SORT))
    report("Frame, brushing", time_brushing(browser))

    start = time.perf_counter()
    sweep.call("report", "bench")
    seconds, file = time.perf_counter() - start, sweep.folder / "bench.html"
    sweep.go_on_slowly(2 * trials)
    browser.expect("#filters", "running")
    report("Frame, scrolling while trials end", time_frames(browser, SCROLL, 3 * FRAMES))
    sweep.call("stop", "bench", "--now")
    report("Load of the report", time_loads(browser, file.as_uri()))
    print(
        f"\nThe report took {seconds:.1f} s to write, and has {file.stat().st_size / 1e6:.1f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run page", description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    trials = parser.parse_args().trials
    binary = Path(os.environ.get("DROVER", BUILD / "drover")).resolve()
    SCRATCH.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=SCRATCH)))
        sweep = Sweep(binary, folder, trials)
        stack.callback(sweep.call, "rm", "bench", "--yes")
        browser = stack.enter_context(contextlib.closing(Browser()))
        browser.driver.set_script_timeout(300)
        measure(sweep, browser, stack.enter_context(sweep.served()), trials)


if __name__ == "__main__":
    main()
