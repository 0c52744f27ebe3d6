"""When a finished sweep suggests `preload: auto`, and that measuring for it changes nothing."""

import ast
import re

import pytest
from harness.preloading import Site
from harness.project import REPOSITORY

SUGGESTION = "`preload: auto`"
ADVICE = rf"{SUGGESTION} would have saved about (\d+)% of these trials' time .* took (\d+)% of it"
SLEEP = "import threading, time; time.sleep({})\n"
THREAD = "threading.Thread(target=time.sleep, args=[60], daemon=True).start()"
UNFORKABLE = "timeout 60 python3 train.py"

# The last trial alone could not save enough for the advice.
INSTALLS_AND_IMPORTS = """
import os, pathlib, subprocess, sys
folder = pathlib.Path(os.environ["DROVER_OUTPUT_DIR"], "site-packages")
folder.mkdir()
(folder / "library.py").write_text("import time; time.sleep(2)")
sys.path.append(str(folder))
import library
if sys.argv[1] == "6":
    subprocess.call(["hold"])
"""


def saving(run):
    return run.status()["usage"]["preload_saving"]


@pytest.mark.both
@pytest.mark.slow
@pytest.mark.image("python")
def test_a_sweep_says_what_it_would_have_saved_after_losing_its_coordinator(project, gates):
    project.write("train.py", INSTALLS_AND_IMPORTS)
    spec = {"command": "python3 train.py ${n}", "parameters": {"n": {"min": 1, "max": 6}}}
    run = project.follow(spec | {"parallel": 1})
    gates.wait("6.1")
    run.kill("coordinator")
    gates.open("all")
    run.client.wait()
    saved, startup = map(int, re.search(ADVICE, run.client.err).groups())
    assert 0 < saved < startup


def test_a_sweep_says_what_it_would_have_saved(project):
    """The library is reached through the user's own module. Each worker must start twice."""
    site = Site(project)
    site.install("library", SLEEP.format(0.7))
    project.write("model.py", "import library")
    run = site.sweep("import model", 16, preload=False, parallel=4)
    saved, startup = map(int, re.search(f"Advice: {ADVICE}", run.client.err).groups())
    assert saved < startup <= 100
    project.wait_until_idle()
    assert saving(run) == saved / 100


@pytest.mark.parametrize(
    ("script", "library", "keys", "is_measured"),
    [
        ("import library", "", {"isolate": False}, True),
        ("import os\ndef main():\n import library\nmain(); os._exit(0)", "", {}, True),
        ("import sys; sys.path.insert(0, sys.path[0] + '/linked'); import library", "", {}, True),
        ("import model", "", {}, False),
        ("import os; os.environ['MODE'] = 'fast'; import library", "", {}, False),
        ("import library", THREAD, {}, False),
        ("import library", "", {"command": UNFORKABLE}, False),
        ("import library", "", {"preload": "auto"}, False),
    ],
)
def test_only_what_preloading_would_save_is_measured(project, script, library, keys, is_measured):
    site = Site(project)
    site.install("library", SLEEP.format(0.05) + library)
    project.write("model.py", SLEEP.format(0.05))
    (project.folder / "linked").symlink_to(site.folder)
    run = site.sweep(script, 1, **{"preload": False} | keys)
    assert saving(run) == (0 if is_measured else None)
    assert SUGGESTION not in run.client.err


def test_a_timed_trial_has_the_usual_tracebacks_warnings_and_variables(project):
    site = Site(project)
    site.install("outer", "import inner")
    site.install(
        "inner",
        """
        import os, traceback, warnings
        traceback.print_stack()
        warnings.warn(repr([name for name in os.environ if "STARTUP" in name]), stacklevel=2)
        import missing
        """,
    )
    timed, plain = (
        site.sweep("import outer", 1, 1, name, preload=False, isolate=False, command=command).log()
        for name, command in [("timed", "python3 train.py"), ("plain", UNFORKABLE)]
    )
    assert "No module named 'missing'" in timed
    assert timed == plain


@pytest.mark.parametrize(
    "module",
    [
        *("sitecustomize", "_drover_joblib", "_drover_tensorboardx", "_drover_after_import"),
        "_drover_preload/__init__",
    ],
)
def test_what_any_python_may_load_is_valid_in_python_3_6(module):
    text = (REPOSITORY / f"src/modules/{module}.py").read_text()
    ast.parse(text, feature_version=(3, 6))
    assert "__future__" not in text


def test_another_import_hook_may_ask_drovers_finders_with_keywords(project):
    script = """
        import sys
        for finder in sys.meta_path:
            if "drover" in type(finder).__module__:
                print(finder.find_spec("absent", path=None, target=None))
    """
    run = Site(project).sweep(script, 2, preload=False, parallel=2, env={"_DROVER_THREADS": 1})
    assert set(run.log(1).split()) == {"None"}
