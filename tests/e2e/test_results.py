"""The rows of `results`, and the line that repeats the best of them."""

import csv
import io
import subprocess

import pytest
from harness.project import sweep

LOSS = {"name": "loss"}


def csv_rows(run):
    return list(csv.DictReader(io.StringIO(run.do("results", "--csv").out)))


@pytest.mark.parametrize("value", ["a\nb", "-it's 100%\t\\n!\x1b1\n\n", "\n"])
def test_every_shell_reads_the_line_that_repeats_a_trial(project, value):
    command = ["printf", "[%s] loss=0.5", "${v}"]
    run = project.finish(
        {"command": command, "parameters": {"v": {"values": [value]}}, "metric": LOSS}
    )
    line = run.status()["best"]["command"]
    assert line.isprintable()
    for shell in ("sh", "bash"):
        assert subprocess.check_output([shell, "-c", line], text=True) == f"[{value}] loss=0.5"


def test_a_row_has_the_revision_of_its_last_attempt(project):
    spec = sweep(2, 'test $DROVER_PARAM_N = 1 -o -n "$MENDED" && echo loss=1', retries=0)
    run = project.finish(spec | {"metric": LOSS}, code=1)
    run.do("retry", "--set", "env.MENDED=1")
    assert run.column("revision") == [1, 2]
    assert [row["revision"] for row in csv_rows(run)] == ["1", "2"]
    table = [line.split() for line in run.do("results").out.splitlines()]
    assert [row[-1] for row in table[:3]] == ["revision", "1", "2"]


def test_csv_puts_each_value_under_its_own_name(project):
    script = "n=$DROVER_PARAM_N; echo own$n=$n; echo shared=1$n revision=7; echo last$((n % 2))=5"
    rows = csv_rows(project.finish(sweep(3, script)))
    assert [{k: float(v) for k, v in row.items() if v and k != "state"} for row in rows] == [
        {"task": n, "attempts": 1, "n": n, "task.revision": 1}
        | {f"own{n}": n, "shared": 10 + n, "revision": 7, f"last{n % 2}": 5}
        for n in (1, 2, 3)
    ]


def test_a_task_without_a_score_shows_what_it_reached_and_does_not_rank(project):
    script = """
        case $DROVER_PARAM_N in
        1) echo loss=0.1; echo loss=0.4; exit 3;;
        2) echo loss=0.2; echo loss=nan;;
        3) echo loss=0.9;;
        4) exit 3;;
        esac
    """
    run = project.finish(sweep(4, script, metric=LOSS, retries=0), code=1)
    assert run.column("value") == [None, None, 0.9, None]
    assert run.column("reached") == [0.1, 0.2, None, None]
    assert [row["reached"] for row in csv_rows(run)] == ["0.1", "0.2", "", ""]
    assert run.status()["best"]["task"] == 3
    _, best, failed, diverged, _ = run.do("results").out.splitlines()
    assert best.split()[0] == "3"
    assert "(reached 0.1)" in failed
    assert "(reached 0.2)" in diverged
