"""A library is left out if preloading it could change a result."""

import shutil
import subprocess
from textwrap import dedent

import pytest
from harness.preloading import Site, logs, notices

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]


@pytest.fixture
def site(project):
    site = Site(project)
    site.install("safe", "def scale(): return 1")
    return site


# Each library's code, and the reason that is given for leaving it out.
UNSAFE = {
    "threaded": (
        "import threading as t; t.Thread(target=t.Event().wait, daemon=True).start()",
        "starts a thread",
    ),
    "native_thread": (
        "import ctypes as c; l = c.CDLL(None)\n"
        "l.pthread_create(c.byref(c.c_long()), None, l.pause, None)",
        "starts a thread",
    ),
    "parent": ("import subprocess; child = subprocess.Popen(['sleep', '99'])", "starts a process"),
    "piped": ("import os; ends = os.pipe()", "a pipe or a socket"),
    "mapped": ("import mmap; memory = mmap.mmap(-1, 4096)", "maps memory"),
    "handler": ("import signal; signal.signal(signal.SIGUSR1, print)", "a signal's handler"),
    "logger": ("import logging; logging.basicConfig()", "the root logger"),
    "seeding": ("import random; random.seed(0)", "seeds or draws from random"),
    "drawing": ("import random; order = random.random()", "seeds or draws from random"),
    "unique": ("import uuid; name = uuid.uuid4().hex", "keeps a random value"),
    "parsing": ("import sys; n = sys.argv[1:]", "reads sys.argv"),
    "reading": ("text = open('settings.txt').read()", "uses settings.txt"),
    "making": ("import os; os.makedirs('logs', exist_ok=True)", "uses logs"),
    "patching": ("import safe; safe.scale = lambda: 2", "replaces safe.scale"),
    "per_task": ("import os; task = os.getenv('DROVER_TASK')", "DROVER_TASK"),
    "copying": ("import os; variables = dict(os.environ)", "may read DROVER_"),
    "foreign": ("import ctypes; ctypes.CDLL(None).getenv(b'A')", "may read DROVER_"),
    "plugin": ("import own", "imports own, which is yours"),
    "crashing": ("import os; 'preload' in open('/proc/self/comm').read() and os._exit(1)", "ended"),
}


def test_each_kind_of_unsafe_import_is_left_out_with_one_notice(site, project):
    for name, (code, _) in UNSAFE.items():
        site.install(name, code)
    project.write("settings.txt", "")
    project.write("own.py", "")
    run = site.sweep(f"import safe, {', '.join(UNSAFE)}; print(per_task.task, *parsing.n)", 3)
    assert logs(run) == ["1 1\n", "2 2\n", "3 3\n"]
    assert site.imports("safe") == 2
    for name, (_, reason) in UNSAFE.items():
        (notice,) = (n for n in notices(run) if name in n.split(":")[0].replace(",", "").split())
        assert reason in notice
        assert site.imports(name) == 4  # in each task, and once in vain


def test_what_an_unsafe_library_imports_is_still_preloaded(site):
    site.install("outer", "import os, safe; ends = os.pipe()")
    site.install("user", "import outer")
    run = site.sweep("import outer, user", 6)
    assert [site.imports(name) for name in ("safe", "user")] == [3, 7]
    assert len(notices(run)) == 1


def test_a_library_sees_what_one_that_was_left_out_has_replaced(site):
    site.install("patching", UNSAFE["patching"][0])
    site.install("later", "from safe import scale")
    assert logs(site.sweep("import safe, patching, later; print(later.scale())", 3)) == ["2\n"] * 3


def test_a_package_may_replace_its_own_functions_for_whoever_imports_it(site):
    site.install("big/__init__", "def seed(): pass")
    site.install("big/late", "import big; big.seed = lambda: None")
    site.install("user", "import big.late")
    assert (notices(site.sweep("import big, user", 3)), site.imports("user")) == ([], 2)


def test_a_library_that_initialises_cuda_is_left_out(site):
    site.install("torch/__init__", "from . import cuda")
    site.install("torch/cuda", "calls = []; is_initialized = lambda: bool(calls)")
    site.install("eager", "import torch; torch.cuda.calls.append(1)")
    script = "import torch; print(torch.cuda.is_initialized()); import eager"
    run = site.sweep(script, preload=["torch", "eager"])
    assert (logs(run), site.imports("torch/__init__")) == (["False\n"] * 4, 1)
    assert notices(run) == ["preload leaves out eager: it initialises CUDA"]


READER = "import os; mode = os.environ.get('MODE')"


@pytest.mark.parametrize(
    ("before", "keys", "modes", "attempts"),
    [
        ("", {"env": {"MODE": "${n}"}}, "1 2 3 4", 4),
        ("os.environ['MODE'] = 'x'", {}, "x x x x", 4),
        ("os.environ['MODE'] = 'x'", {"preload": ["reader"]}, "x x x x", 5),
        ("os.environ = {**os.environ, 'MODE': 'x'}", {}, "x x x x", 4),
        ("if n > 2: os.environ['MODE'] = 'x'", {}, "None None x x", 5),
        ("", {"env": {"MODE": "${n}"}, "preload": ["reader"]}, "1 2 3 4", 4),
    ],
)
def test_a_variable_that_an_import_reads_has_the_attempts_value(
    site, before, keys, modes, attempts
):
    site.install("reader", READER)
    script = (
        f"import os, sys, safe; n = int(sys.argv[1])\n{before}\nimport reader; print(reader.mode)"
    )
    run = site.sweep(script, **keys)
    assert [log.splitlines()[-1] for log in logs(run)] == modes.split()
    assert sum(run.column("attempts")) == attempts
    (notice,) = notices(run)
    assert "leaves out reader: it may read MODE" in notice


def test_variables_that_no_import_depends_on_change_nothing(site):
    site.install("reader", READER + "; own = [k for k in os.environ if k.startswith('READER_')]")
    script = """
        import os
        os.environ["OTHER"] = "x"
        import reader
        os.environ["MODE"] = "late"
        print(reader.mode, os.environ["LR"])
    """
    run = site.sweep(script, 3, env={"LR": "${n}"})
    assert logs(run) == ["None 1\n", "None 2\n", "None 3\n"]
    assert (site.imports("reader"), notices(run)) == (2, [])


NATIVE = """
    #include <stdlib.h>
    static int level;
    __attribute__((constructor)) static void load(void) { level = atoi(getenv("LEVEL") ?: "0"); }
    int get_level(void) { return level; }
"""


@pytest.mark.skipif(not shutil.which("cc"), reason="it needs a compiler")
@pytest.mark.parametrize("setter", ["os.environ.__setitem__", "os.putenv"])
def test_a_variable_that_native_code_reads_has_the_attempts_value(site, setter):
    library = site.folder / "level.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=NATIVE, text=True)
    site.install("wrapper", f"import ctypes; level = ctypes.CDLL({str(library)!r}).get_level")
    script = (
        f"import os, sys; {setter}('LEVEL', sys.argv[1]); import wrapper; print(wrapper.level())"
    )
    run = site.sweep(script, 3)
    assert logs(run) == ["1\n", "2\n", "3\n"]
    assert "wrapper: it may read LEVEL" in notices(run)[0]


def test_a_variable_that_python_reads_at_its_start_makes_tasks_cold(site):
    run = site.sweep("import safe; print(hash('a'))", env={"PYTHONHASHSEED": "${n}"})
    assert len(set(logs(run))) == 4
    assert "PYTHONHASHSEED differs between attempts" in notices(run)[0]


def test_an_import_that_only_some_trials_make_reaches_no_other(site):
    site.install("safe", "plugins = []")
    site.install("extra", "import safe; safe.plugins.append('extra')")
    script = """
        import safe, sys
        def extend():
            import extra
        if __name__ == "__main__":
            if sys.argv[1] == "1":
                extend()
            print(safe.plugins)
    """
    run = site.sweep(script, 3)
    assert logs(run) == ["['extra']\n", "[]\n", "[]\n"]
    assert "extra: the script imports it only under a condition" in notices(run)[0]


# Each is a way to set option x of a library, which is named in place of LIB.
SET_UP = {
    "assigned": "LIB.options['x'] = 2",
    "function": "def set_up_LIB(): LIB.options.update(x=2)\nset_up_LIB()",
    "result": "earlier = LIB.configure(2)",
    "alias": "options = LIB.options; options['x'] = 2",
    "method": "class Settings:\n def apply(self): LIB.configure(2)\nit = Settings(); it.apply()",
    "imported": "import own_LIB",
    "elsewhere": "from helpers import prepare as go; go()",
    "wrapped": "import wrapper; wrapper.speed_up()",
    "sometimes": "if sys.argv[1] == '3': was = LIB.configure(2)",
}
OPTIONS = "options = {'x': 1}\ndef configure(x): options['x'] = x\n"


def test_a_library_sees_how_the_script_has_set_up_another(site, project):
    project.write("own_imported.py", "from imported import options as o; o.update(x=2)")
    project.write("helpers.py", "import elsewhere\ndef prepare(): elsewhere.configure(2)")
    site.install("wrapper", "import wrapped\ndef speed_up(): wrapped.configure(2)")
    site.install("apart")
    script = ["import sys"]
    for name, code in SET_UP.items():
        site.install(name, OPTIONS)
        site.install(f"after_{name}", f"from {name} import options; x = options['x']")
        script += [f"import {name}", code.replace("LIB", name), f"import after_{name}"]
    script += ["import apart", f"print({', '.join(f'after_{name}.x' for name in SET_UP)})"]
    run = site.sweep("\n".join(script), 3)
    assert logs(run) == [f"2 2 2 2 2 2 2 2 {last}\n" for last in (1, 1, 2)]
    assert site.imports("apart") == 2
    assert notices(run) == [
        f"preload leaves out after_{name}: it uses {name}, which the script may change first"
        for name in SET_UP
    ]


def test_so_does_one_that_asks_a_third_or_is_imported_at_first_use(site):
    site.install("core/__init__", OPTIONS + "def run():\n from .late import x\n return x")
    site.install("core/late", "from . import options; x = options['x']")
    site.install("middle", "import core\ndef get(): return core.options['x']")
    site.install("later", "import middle; x = middle.get()")
    run = site.sweep(
        "import core, middle\ncore.configure(2)\nimport later\nprint(later.x, core.run())", 3
    )
    assert (logs(run), site.imports("middle")) == (["2 2\n"] * 3, 2)
    assert [notice.partition(":")[0] for notice in notices(run)] == ["preload leaves out later"]


def test_so_does_one_after_a_file_that_only_some_trials_import(site, project):
    site.install("core", OPTIONS)
    site.install("later", "import core; x = core.options['x']")
    for n, code in enumerate(["", "", "import core", "import core; core.configure(2)"], 1):
        project.write(f"config{n}.py", code)
    script = """
        import core, importlib, sys
        importlib.import_module("config" + sys.argv[1])
        import later
        print(later.x)
    """
    run = site.sweep(script)
    assert [log.split()[-1] for log in logs(run)] == ["1", "1", "1", "2"]
    assert run.column("attempts") == [1, 1, 1, 2]


def test_code_that_has_not_run_yet_leaves_nothing_out(site, project):
    site.install("core", "class Module: pass\ndef device(): pass\ndef fit(): pass")
    site.install("later", "import core")
    model = """
        import core
        where = core.device()
        class Net(core.Module):
            def forward(self, x: core.Module): core.fit()
        if __name__ == "__main__":
            core.fit()
    """
    project.write("model.py", dedent(model))
    script = """
        import core, model, os
        def main():
            os.getcwd()
            import later
            core.fit(), model.Net()
        main()
    """
    assert (notices(site.sweep(script, 3)), site.imports("later")) == ([], 2)


def test_a_process_that_an_import_forks_is_ended_with_it(site, project, gates):
    site.install("forking", "import os, time; os.fork() or time.sleep(999)")
    run = project.start(site.spec("import os; os.system('hold')", 1, preload=["forking"]))
    gates.wait("1.1")
    assert len(site.preloaders()) == 1
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.parametrize(
    "before", ["sys.path.insert(0, 'vendor')", "sys.modules['safe'] = type(sys)('stub')"]
)
def test_a_module_that_one_trial_replaces_is_replaced(site, project, before):
    project.write("vendor/safe.py", "")
    script = (
        f"import sys\nif sys.argv[1] == '3': {before}\nimport safe; print('scale' in dir(safe))"
    )
    assert [log.split()[-1] for log in logs(site.sweep(script, 3))] == ["True", "True", "False"]


def test_a_file_of_the_project_shadows_a_listed_library(site, project):
    project.write("safe.py", "import os; task = os.getenv('DROVER_TASK')")
    run = site.sweep("import safe; print(safe.task)", 2, preload=["safe", "absent"])
    assert logs(run) == ["1\n", "2\n"]
    assert notices(run) == [
        "preload leaves out safe: it is your own code, or drover's",
        "preload leaves out absent: it is not installed",
    ]


def test_a_file_of_the_project_shadows_the_standard_library(site, project):
    project.write("signal.py", "own = True")
    assert logs(site.sweep("import safe, signal; print(signal.own)", 3)) == ["True\n"] * 3


def test_a_library_keeps_the_stream_that_the_script_gave_it(site):
    site.install("writer", "import sys; out = sys.stdout")
    script = (
        "import io, sys; sys.stdout = io.StringIO(); import writer; assert writer.out is sys.stdout"
    )
    assert "it keeps sys.stdout" in notices(site.sweep(script, 3))[0]


def test_a_library_that_uses_wandb_gets_each_trials_own(site):
    site.install("checker", "import importlib.util as u; found = bool(u.find_spec('wandb'))")
    site.install("tracker", "import wandb")
    script = """
        import checker, tracker
        run = tracker.wandb.init()
        run.log({"score": run.config.n * checker.found})
    """
    run = site.sweep(script, wandb=True, metric={"name": "score"})
    assert run.column("value") == [1, 2, 3, 4]
    assert site.imports("checker") == 2
    assert notices(run) == [
        "preload leaves out tracker: it imports wandb, which is yours or drover's"
    ]
