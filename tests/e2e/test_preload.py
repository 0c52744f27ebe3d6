"""A forked attempt is like a cold one, and its preloading process costs it nothing."""

import re
import signal
import subprocess
import sys

import pytest
from harness import conda, until
from harness.preloading import Site, logs, notices, printed

pytestmark = pytest.mark.local_only

MIB = 1 << 20


@pytest.fixture
def site(project):
    site = Site(project)
    site.install("heavy")
    return site


SELF_PORTRAIT = """
    import json, os, signal, subprocess, sys
    before = "heavy" in sys.modules
    import heavy
    main = {k: v if k != "__loader__" else type(v).__name__ for k, v in globals().items()
            if k.startswith("__") and k != "__builtins__"}
    print(json.dumps({
        "main": main | {"__spec__": __spec__ and __spec__.name},
        "names": sorted(globals()),
        "before": before,
        "argv": [sys.argv, sys.orig_argv, open("/proc/self/cmdline").read().rstrip("\\0")],
        "name": open("/proc/self/comm").read(),
        "flags": [str(sys.flags), sys.warnoptions, sys._xoptions, __debug__],
        "path": sys.path,
        "folder": os.getcwd(),
        "variables": dict(os.environ),
        "shown": sorted(v for v in open("/proc/self/environ").read().split("\\0") if v[:2] != "_="
                        and not v.startswith("_DROVER_RECORD")),
        "native": sorted(subprocess.check_output(["env", "-0"], text=True).split("\\0")),
        "streams": [(s.fileno(), s.write_through, s.line_buffering, s.encoding, s.seekable())
                    for s in (sys.stdin, sys.stdout, sys.stderr)],
        "input": sys.stdin.read(),
        "descriptors": sorted(os.listdir("/proc/self/fd")),
        "signals": [row for row in open("/proc/self/status") if row[3:6] in ("Blk", "Ign", "Cgt")],
        "leads": os.getpgid(0) == os.getpid(),
        "parent": os.getppid(),
    }, sort_keys=True))
"""


@pytest.mark.parametrize(
    "keys",
    [
        {"command": "python3 -O -W ignore -Xutf8 train.py ${n} ''"},
        {"command": "env A=b python3 -um train ${n}", "env": {"PYTHONUNBUFFERED": ""}},
        {"script": 'exec python3 ./train.py "$N"\n', "command": None, "env": {"N": "${n}"}},
    ],
)
def test_an_attempt_finds_itself_as_the_first_cold_one_did(site, keys):
    run = site.sweep(SELF_PORTRAIT, 3, **keys)
    assert (site.imports("heavy"), notices(run)) == (2, [])
    cold, forked = (re.sub(r"PORT(\": \"|=)\d+", "", run.log(task)) for task in (1, 3))
    assert cold.replace("1", "3").split(", ") == forked.replace("1", "3").split(", ")
    assert printed(run)[2]["folder"].endswith("-3")


ENDINGS = """
    import atexit, os, signal, sys, threading, time
    import heavy
    os.dup2(2, 1)  # which keeps the lines in order
    atexit.register(print, "at exit")
    threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
    unclosed, heavy.unclosed = open("own", "w"), open("kept", "w")
    unclosed.write("own"), heavy.unclosed.write("kept")
    class Last:
        def __del__(self): print("deleted")
    last = Last()
    def fail(): raise ValueError("bad")
    exec(["", "sys.exit(3)", "sys.exit('why')", "fail()", "raise KeyboardInterrupt",
          "os.kill(os.getpid(), signal.SIGTERM)", "import absent"][int(sys.argv[1]) - 1])
"""


def test_it_ends_in_each_way_as_it_would_cold(site):
    def endings(name, preload):
        run = site.sweep(ENDINGS, 7, None, name, preload=preload, budget={"failures": 9})
        texts = [*logs(run), *map(str, run.column("reason")), *map(str, run.outcomes())]
        return [re.sub(r"\.drover-task-\w+", "", text) for text in texts], run.pull("--task", 1)

    forked = endings("forked", ["heavy"])
    assert site.imports("heavy") == 1
    cold = endings("cold", False)
    for ours, theirs in zip([*forked[0], forked[1]], [*cold[0], cold[1]], strict=True):
        assert ours == theirs
    assert forked[0][0] == "thread\nat exit\ndeleted\n"
    assert sorted(forked[1].values()) == ["kept", "own"]


def test_a_script_that_is_missing_or_malformed_fails_as_it_would_cold(site):
    run = site.sweep("def (", 1, code=1, preload=["heavy"])
    assert run.log().startswith("  File")
    assert "SyntaxError" in run.log()
    run = site.sweep("", 1, 1, "missing", preload=["heavy"], command="python3 absent.py")
    assert "exit status 2" in run.column("reason")[0]


def test_random_generators_are_fresh_unless_the_script_seeds_them(site):
    site.install("heavy", "import random; own, fixed = random.Random(), random.Random(1)")
    script = """
        import heavy, json, random
        fresh = [random.random(), heavy.own.random()]
        random.seed(0)
        print(json.dumps([*fresh, random.random(), heavy.fixed.random()]))
    """
    columns = zip(*printed(site.sweep(script)), strict=True)
    assert [len(set(column)) for column in columns] == [4, 4, 1, 1]
    assert site.imports("heavy") == 2


def test_a_seeded_generator_is_as_far_along_as_after_a_real_import(site):
    site.install("rich", "import random; first_id = random.getrandbits(24)")
    run = site.sweep("import random; random.seed(0); import rich; print(random.random())", 3)
    assert (len(set(logs(run))), site.imports("rich")) == (1, 2)


def test_hashes_follow_a_fixed_seed(site):
    run = site.sweep("import heavy; print(hash('a'))", 3, env={"PYTHONHASHSEED": 5})
    assert (len(set(logs(run))), site.imports("heavy")) == (1, 2)


def test_what_a_library_kept_or_did_at_import_is_the_attempts_own(site):
    site.install(
        "heavy",
        """
        import logging, os, pathlib, sys, tempfile, time, warnings
        from os import getpid
        pid, began, arguments = getpid(), time.time(), sys.argv
        class Settings:
            folder = pathlib.Path.cwd() / "logs"
        def save(folder=os.path.abspath("out")): return folder
        scratch = tempfile.TemporaryDirectory()
        log = logging.getLogger("heavy")
        log.addHandler(logging.StreamHandler(sys.stdout))
        os.environ["HEAVY"] = "set"
        print("banner")
        warnings.warn("old")
        """,
    )
    script = """
        import os, sys, time, warnings
        warnings.simplefilter("ignore")
        began = time.time()
        print(os.getenv("HEAVY"))
        import heavy
        heavy.log.warning(os.getenv("HEAVY"))
        assert (heavy.pid, heavy.arguments, heavy.getpid) == (os.getpid(), sys.argv, os.getpid)
        assert heavy.began >= began and os.path.isdir(heavy.scratch.name)
        assert str(heavy.Settings.folder) == os.path.abspath("logs")
        assert heavy.save() == os.path.abspath("out")
    """
    site.project.env["TMPDIR"] = str(temporary := site.project.root / "tmp")
    temporary.mkdir()
    run = site.sweep(script)
    assert logs(run) == ["None\nbanner\nset\n"] * 4
    assert (site.imports("heavy"), notices(run)) == (2, [])
    until(lambda: not list(temporary.glob("tmp*")), "the library's folder to be deleted")


def test_multiprocessing_works_with_each_way_to_start(site):
    site.install("heavy", "import multiprocessing, multiprocessing.pool")
    script = """
        import multiprocessing, os, sys
        import heavy
        def look(_): return os.getcwd(), sys.argv, os.environ["DROVER_TASK"]
        if __name__ == "__main__":
            method = ["fork", "fork", "spawn", "forkserver"][int(sys.argv[1]) - 1]
            with multiprocessing.get_context(method).Pool(1) as pool:
                assert pool.map(look, [0]) == [look(0)]
            assert multiprocessing.process.ORIGINAL_DIR == os.getcwd()
            print(multiprocessing.current_process().authkey.hex())
    """
    run = site.sweep(script)
    assert (len(set(logs(run))), notices(run)) == (4, [])


def test_lazy_imports_are_preloaded_and_the_users_code_never_is(site, project):
    site.install("deep/__init__", "def optimise():\n    import deep.late")
    site.install("deep/late")
    project.write("model.py", "import deep, os; task = os.getenv('DROVER_TASK'); deep.optimise()")
    project.write("src/edited.py", "")
    project.env["PYTHONPATH"] += f":{project.folder}/src"
    script = """
        import edited, model, os
        assert os.path.relpath(edited.__file__) == "src/edited.py"
        assert os.path.relpath(model.__file__) == "model.py"
        print(model.task)
    """
    run = site.sweep(script)
    assert logs(run) == ["1\n", "2\n", "3\n", "4\n"]
    assert (site.imports("deep/__init__"), site.imports("deep/late"), notices(run)) == (2, 2, [])


def test_an_environment_in_the_project_is_used_from_where_it_is(site, project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.folder / ".venv"])
    del project.env["PYTHONPATH"]
    (site.folder,) = project.folder.glob(".venv/lib/*/site-packages")
    site.install("inner/__init__")
    site.install("inner/part")
    script = "import inner, sys; exec('import inner.part' * (sys.argv[1] == '4'))"
    run = site.sweep(script, command=".venv/bin/python train.py ${n}")
    assert (site.imports("inner/__init__"), notices(run)) == (2, [])


def test_a_first_attempt_that_is_killed_leaves_the_rest_to_the_next(site):
    site.install("second")
    script = """
        import heavy, os, sys
        os.kill(os.getpid(), 9 if sys.argv[1] == "1" else 0)
        import second
    """
    site.sweep(script, 6, code=1)
    assert (site.imports("heavy"), site.imports("second")) == (3, 2)


HOLD = "import heavy, os; print(heavy.version); os.system('hold')"


def test_its_processes_end_with_it_and_the_preloading_process_stays(site, project, gates):
    script = "import heavy, os; os.system('setsid sleep 987 & hold')"
    run = project.start(site.spec(script, 2, preload=["heavy"]))
    gates.wait("1.1")
    (preloader,) = site.preloaders()
    left = until(lambda: [p for p in project.processes() if p.argv == ["sleep", "987"]], "sleep")
    gates.open("1.1")
    gates.wait("2.1")
    assert left[0].is_gone()
    assert site.preloaders() == [preloader]
    run.do("stop")
    project.wait_until_idle()


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_losing_the_preloading_process_costs_no_attempt(site, project, gates, fault):
    site.install("heavy", "version = 1")
    project.override(fork_timeout_ms=500)
    run = project.start(site.spec(HOLD, 3, preload=["heavy"]))
    gates.wait("1.1")
    site.preloaders()[0].signal(fault)
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 3


def test_an_import_that_hangs_only_there_is_given_up(site, project):
    site.install(
        "heavy", "import time; time.sleep(999 * ('preload' in open('/proc/self/comm').read()))"
    )
    project.override(load_timeout_ms=300)
    run = site.sweep("import heavy", 5, preload=["heavy"])
    assert run.outcomes() == [("succeeded", 1)] * 5
    assert notices(run) == ["preload lost its process, so a task starts cold: it did not answer"]


def test_a_run_stops_while_its_libraries_load(site, project, gates):
    site.install("heavy", "import os; os.system('hold loading')")
    run = project.start(site.spec("import heavy", preload=["heavy"]))
    gates.wait("loading")
    run.do("stop")
    project.wait_until_idle()


@pytest.mark.parametrize("role", ["runner", "agent"])
def test_the_preloading_process_ends_with_its_worker(site, project, gates, role):
    site.install("heavy", "version = 1")
    run = project.start(site.spec(HOLD, 1, preload=["heavy"]))
    gates.wait("1.1")
    (preloader,) = site.preloaders()
    run.kill(role)
    preloader.wait()
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2)]


def test_a_package_that_is_installed_meanwhile_gets_a_new_process(site, project, gates):
    site.install("heavy", "version = 1")
    run = project.start(site.spec(HOLD, 2, preload=["heavy"]))
    gates.wait("1.1")
    (site.folder / "heavy.py").unlink()
    site.install("heavy", "version = 2")
    gates.open("all")
    assert logs(run.wait()) == ["1\n", "2\n"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("nice python3 train.py", "needs a command like `python train.py`"),
        ("env PYTHONPATH=. python3 train.py", "set it in `env` instead"),
    ],
)
def test_another_command_starts_cold_and_says_so_once(site, command, reason):
    (notice,) = notices(site.sweep("", command=command, parallel=2))
    assert reason in notice


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"preload": True}, "preload: expected auto, false, or Python modules"),
        ({"preload": ["scikit-learn"]}, "expected auto, false, or Python modules"),
        ({"preload": ["auto", "torch"]}, "has both auto and modules"),
        ({"preload": "auto", "serve": {"port": 8000}}, "cannot be used with `serve`"),
    ],
)
def test_a_bad_value_is_refused(project, keys, message):
    assert message in project.refuse({"command": "true"} | keys)


def test_shared_memory_counts_once_in_a_workers_usage(site, project, gates):
    site.install("heavy", f"version, weights = 1, b'x' * {100 * MIB}")
    project.override(sample_ms=50)
    run = project.start(site.spec(HOLD, 1, preload=["heavy"]))
    gates.wait("1.1")

    def memory(status):
        return (status["workers"][0]["usage"] or {}).get("memory_bytes") or 0

    assert memory(run.until(lambda status: memory(status) >= 100 * MIB)) < 200 * MIB


@pytest.mark.slow
def test_each_rank_of_a_task_has_its_own_variables(site):
    site.install("heavy", "import os; rank = os.getenv('RANK')")
    run = site.sweep("import heavy, os; assert heavy.rank == os.environ['RANK']", nodes=2)
    assert run.outcomes() == [("succeeded", 1)] * 4


@pytest.mark.slow
def test_pytorch_and_numpy_have_fresh_seeds_and_obey_the_scripts(site, project):
    conda.activate(project, "frameworks")
    script = """
        import json, numpy, torch
        fresh = [torch.rand(1, dtype=torch.float64).item(), numpy.random.rand()]
        torch.manual_seed(0)
        model = torch.nn.Linear(2, 1)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
        for batch in torch.utils.data.DataLoader(torch.rand(16, 2), 4, True, num_workers=2):
            optimizer.zero_grad()
            (loss := model(batch).pow(2).mean()).backward()
            optimizer.step()
        print(json.dumps([*fresh, loss.item(), hash("a")]))
    """
    run = site.sweep(script, env={"SEED": "${n}", "OMP_NUM_THREADS": 1})
    # Attempts that are forked from one process share the seed of hash().
    assert [len(set(column)) for column in zip(*printed(run), strict=True)] == [4, 4, 1, 2]
    assert notices(run) == []
