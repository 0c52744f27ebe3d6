"""The examples, on the real frameworks, give the same curves with `preload: auto` as without."""

import os
import re
import shutil

import pytest
from harness import REPOSITORY, chaos, client, conda, waiting
from harness.examples import VARIABLES
from harness.preloading import notices

pytestmark = pytest.mark.slow

# Each has enough trials for a worker to fork some, and nothing that depends on timing.
SETTINGS = {
    "torch": [
        *("method=random", "seed=1", "run_cap=6"),
        *("early_terminate=null", "resources=null"),
    ],
    "lightning": ["parameters.hidden={values: [32, 64]}"],
    "transformers": ["parameters.seed={values: [1, 2]}"],
    "hydra": [],
    "xgboost": [],
}
FORKED = "forked from the preloading process"
WITNESS = f"if '_drover_preload.attempt' in __import__('sys').modules: print({FORKED!r})\n"


@pytest.fixture(autouse=True)
def long_deadline(project, monkeypatch):
    """It comes after `project`, which on a cluster sets a shorter one."""
    for module in (waiting, chaos, client):
        monkeypatch.setattr(module, "DEADLINE_SECONDS", 600)


def copy_example(project, name):
    """The script gets a first line, which shows whether it was forked."""
    shutil.copytree(REPOSITORY / "examples" / name, project.folder, dirs_exist_ok=True)
    project.write("train.py", WITNESS + (project.folder / "train.py").read_text())
    conda.activate(project, "frameworks", VARIABLES)


def follow(project, example, name, *args):
    settings = [f"--set={setting}" for setting in SETTINGS[example]]
    text = re.sub(r"image: .*\n", "", (project.folder / "sweep.yaml").read_text())
    return project.follow(text, "--parallel=2", *settings, *args, name=name)


def outcome_of(run):
    curves = [(p["task"], p["step"], p["value"]) for p in run.do("curves", "--json").json]
    rows = [(row["state"], row["params"], row["value"]) for row in run.results()]
    return rows, curves, run.status()["best"]["task"]


def count_forked(run):
    return run.do("logs").out.count(FORKED)


def run_cold(project, example):
    run = follow(project, example, "cold")
    run.client.wait()
    assert count_forked(run) == 0
    return outcome_of(run)


@pytest.mark.image("libc")
@pytest.mark.parametrize(
    "example",
    [
        *(pytest.param(name, marks=pytest.mark.both) for name in ("torch", "lightning")),
        *("transformers", "hydra", "xgboost"),
    ],
)
def test_an_example_gives_the_same_curves_preloaded(project, example):
    copy_example(project, example)
    run = follow(project, example, "forked", "--set=preload=auto", "--set=retries=0")
    run.client.wait()
    assert notices(run) == []
    assert count_forked(run) >= len(run.results()) - 2
    assert outcome_of(run) == run_cold(project, example)


@pytest.mark.local_only
@pytest.mark.parametrize("example", ["torch", "lightning"])
def test_a_preloaded_example_gives_them_under_random_faults(project, example):
    """The faults begin with the first forked attempt, and leave time for workers to preload."""
    copy_example(project, example)
    run = follow(project, example, "forked", "--set=preload=auto", "--json")
    waiting.until(lambda: FORKED in run.do("logs", code=None).out, "a forked attempt")
    seed = int(os.environ.get("CHAOS_SEED", 0))
    faults = chaos.Chaos(run, seed, project.root / "pulled", mean_gap_seconds=0.5, most_faults=20)
    faults.run_to_the_end()
    print("\n".join(faults.history))
    assert faults.faults.total() >= 5
    assert outcome_of(run) == run_cold(project, example)
