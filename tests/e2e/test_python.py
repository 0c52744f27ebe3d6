"""The Python package, called in this process."""

import importlib
import os
import signal
import sys
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from harness import REPOSITORY, pausing, sweep, until
from harness.client import Client

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

FUNCTIONS = """
import argparse, drover

argparse.ArgumentParser().parse_known_args()

def prepare():
    (drover.output_dir() / "centre").write_text("2")

def bowl(x, scale, words):
    assert drover.params() == {"x": x, "scale": scale, "words": words}
    (drover.output_dir() / "words").write_text(words)
    return scale * (x - int((drover.prepared_dir() / "centre").read_text())) ** 2

def examine(x):
    words = (drover.best_output_dir() / "words").read_text()
    (drover.output_dir() / "verdict").write_text(words)
    return {"test_loss": x / 4}

def count(x, **others):
    return {"others": len(others)}

def web(port):
    from http.server import HTTPServer, SimpleHTTPRequestHandler
    HTTPServer(("127.0.0.1", port), SimpleHTTPRequestHandler).serve_forever()

async def later():
    pass

def pair(x):
    return x % 3, x

def several(model):
    return {"acc": model["width"] / 100, "val": {"loss": 0.5}}
"""
HARD_TEXT = "<b>\"'$x$ é 😀 \x7f\x85\u2028\n-- no"


@pytest.fixture
def drover(project, monkeypatch):
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in (project.env | {"DROVER_HOME": str(project.home)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(REPOSITORY / "python")
    return importlib.import_module("drover")


@pytest.fixture
def load(project, monkeypatch):
    """Imports a module from a folder that is not the current one."""

    def load(name, text):
        project.write(f"code/{name.replace('.', '/')}.py", text)
        monkeypatch.syspath_prepend(project.folder / "code")
        return importlib.import_module(name)

    before = {*sys.modules}
    yield load
    for name in {*sys.modules} - before:
        if name.startswith(("functions", "kit")):
            del sys.modules[name]


def test_trials_are_added_and_limits_changed(project, gates, drover):
    parameters = {"opt": {"values": ["a", "b"]}, "net": {"parameters": {"on": {"value": False}}}}
    spec = {"script": "note $DROVER_PARAM_OPT $DROVER_PARAM_NET_ON; hold", "parallel": 1}
    run = drover.run(spec | {"parameters": parameters})
    gates.wait("1.1")
    assert run.add(opt="1", net={"on": True}) == [2]
    with pytest.raises(drover.Error, match='did you mean "opt"'):
        run.add(otp="b")
    run.resume(run_cap=1)
    gates.open("all")
    assert [row.get("added") for row in run.wait(quiet=True).results()] == [None, True]
    assert gates.notes() == ["a False", "1 True"]


def test_add_takes_a_list_of_items_and_a_dict_of_parameters(project, gates, drover):
    queue = drover.run({"items": {"list": ["a"]}, "script": "note $DROVER_ITEM", "parallel": 1})
    queue.wait(quiet=True)
    assert queue.add(["b", "c"], (name for name in "de")) == [2, 3, 4, 5]
    with pytest.raises(drover.Error, match="a queue takes items"):
        queue.add({"n": 1})
    queue.wait(quiet=True)
    assert drover.run(sweep(1, "note $DROVER_PARAM_N")).wait().add({"n": 7}) == [2]
    until(lambda: gates.notes() == [*"abcde", "1", "7"], "the added trial")


def test_single_tasks_are_steered(project, gates, drover, capsys):
    run = drover.run(sweep(4, "hold", parallel=4))
    gates.wait("1.1", "2.1", "3.1", "4.1")
    assert [result["state"] for result in run.cancel(1, [2], now=True)] == ["cancelled"] * 2
    assert [result["task"] for result in run.pause("3-4")] == [3, 4]
    assert "will start over" in capsys.readouterr().err
    with pytest.raises(drover.Failed, match="resume tasks 3, 4"):
        run.wait()
    with pytest.raises(drover.Error, match="has no task 9"):
        run.cancel(9)
    with pytest.raises(drover.Error, match="empty"):
        run.retry([])
    gates.open("all")
    results = run.resume(range(3, 5)).retry(2).wait().results()
    assert [result["state"] for result in results] == ["cancelled", *["succeeded"] * 3]


def test_a_run_is_controlled_from_start_to_removal(project, gates, drover, capsys):
    script = "hold; echo loss=$DROVER_PARAM_N; echo $DROVER_TASK >$DROVER_OUTPUT_DIR/model"
    project.write("-odd.yaml", sweep(3, script, metric={"name": "loss"}, name="steered"))
    run = drover.run("-odd.yaml", metric={"goal": "maximize"})
    gates.wait("1.1")
    assert (run.name, run.best()) == ("steered-1", None)
    with pytest.raises(TimeoutError, match=r"steered-1 is still going after 0\.1 s"):
        run.wait(0.1)
    assert run.scale(2) == 2
    gates.wait("2.1")

    run.stop(now=True)
    assert run.wait().status()["state"] == "stopped"
    gates.open("all")
    capsys.readouterr()
    assert drover.get("steered").resume(parallel=3).wait().status()["revision"] == 2
    assert "steered-1 succeeded" in capsys.readouterr().err

    assert run.wait(0).results() == project.run("steered").results()
    assert run.best().keys() == drover.Best.__annotations__.keys()
    assert run.results()[0].keys() == drover.Result.__required_keys__
    assert (run.best()["task"], run.logs(3)) == (3, "loss=3\n")
    assert "loss=1" in run.logs()
    assert {task: (path / "model").read_text() for task, path in run.pull(best=True).items()} == {
        3: "3\n"
    }
    assert [*run.pull(project.root / "-all")] == [1, 2, 3]

    run.remove()
    with pytest.raises(drover.Error, match='there is no run "steered-1"'):
        run.wait()
    assert "there is no run &quot;steered" in run._repr_html_()


def test_errors_are_the_command_lines_own(project, drover, load, capsys):
    project.write("bad.yaml", "comand: x\n")
    with pytest.raises(drover.Error) as raised:
        drover.run(project.folder / "bad.yaml")
    assert project.drover("run", project.folder / "bad.yaml", code=2).err == (
        f"drover: {raised.value}\n"
    )
    for start, message in [
        (lambda: drover.run({"comand": "x"}), '^comand: unknown key; did you mean "command"'),
        (lambda: drover.run({"command": "true"}, on="nowhere"), "nowhere"),
        (lambda: drover.run({"command": "x", "serve": {"port": 1}}), "give the service a name"),
        (lambda: drover.get("--help"), 'there is no run "--help"'),
        (lambda: drover.sweep(lambda: 1, {}), "with `def` at the top of a file"),
        (lambda: drover.sweep(len, {}), "in no .py file"),
        (lambda: drover.sweep(load("functions", FUNCTIONS).later, {}), "would not run it"),
        (lambda: drover.run({"command": "x"}, serve={"port": 1}), "give the service a name"),
    ]:
        with pytest.raises(drover.Error, match=message):
            start()
    with pytest.raises(TypeError, match="only what JSON can, not set"):
        drover.run({"command": {"true"}})
    with pytest.raises(TypeError, match="to run a function, pass"):
        drover.run(len)
    assert capsys.readouterr().err == ""
    assert project.names() == []

    run = drover.run(sweep(2, "test $DROVER_TASK = 1", retries=0))
    capsys.readouterr()
    with pytest.raises(drover.Failed, match="1 of 2 tasks failed; task 2: exit status 1"):
        run.wait(quiet=True)
    assert capsys.readouterr().err == ""


@pytest.mark.slow
def test_a_function_tests_the_winner(project, drover, load):
    functions = load("functions", FUNCTIONS)
    finish = {"command": functions.examine, "resources": {"gpu": 0}}
    space = {"x": [1, 2], "scale": 1, "words": "good"}
    run = drover.sweep(
        functions.bowl, space, metric="loss", prepare=functions.prepare, finish=finish
    ).wait()
    state = run.finish_status()
    assert (state["state"], state["task"], state["metrics"]) == ("succeeded", 2, {"test_loss": 0.5})
    assert "test_loss" in run.logs("finish")
    assert (run.pull_finish() / "verdict").read_text() == "good"
    assert [*run.pull()] == [1, 2]
    other = drover.sweep(
        functions.bowl, space, prepare=functions.prepare, metric="loss", finish=functions.count
    )
    assert other.wait().finish_status()["metrics"] == {"others": 2}
    with pytest.raises(drover.Failed, match="finish failed: exit status 1"):
        run.resume(finish="false", retries=0).wait(quiet=True)


def test_a_function_is_swept_and_its_run_is_shown_as_a_table_and_a_chart(project, drover, load):
    numpy = pytest.importorskip("numpy")
    functions = load("functions", FUNCTIONS)
    space = {"x": numpy.arange(1, 4), "scale": 1e-7, "words": HARD_TEXT}
    run = drover.sweep(functions.bowl, space, metric="loss", prepare=functions.prepare, parallel=3)
    assert run.wait().name == "bowl-1"
    assert run.best()["params"] == {"x": 2, "scale": 1e-7, "words": HARD_TEXT}
    assert (run.pull(best=True)[2] / "words").read_bytes() == HARD_TEXT.encode()

    frame = run.results().to_pandas()
    assert frame["value"].to_dict() == frame["metrics.loss"].to_dict() == {1: 1e-7, 2: 0, 3: 1e-7}
    assert frame["params.x"].tolist() == [1, 2, 3]
    assert drover.Results().to_pandas().empty

    page = ET.fromstring(run._repr_html_())
    assert len(page.findall(".//circle")) == 3
    rows = [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]
    assert rows[:2] == [
        ["task", "state", "loss", "x", "scale", "words"],
        ["2", "succeeded", "0", "2", "1e-07", HARD_TEXT],
    ]


def test_a_function_of_a_package_returns_several_metrics(project, drover, load):
    project.write("code/kit/__init__.py", "")
    model = {"parameters": {"width": {"values": [10, 20]}}}
    run = drover.sweep(load("kit.tune", FUNCTIONS).several, {"model": model}, metric="acc").wait()
    assert run.status()["best"]["value"] == 0.2
    assert run.results()[1]["metrics"] == {"acc": 0.2, "val.loss": 0.5}


def test_a_large_run_is_drawn_small(drover):
    status = {"name": "n", "state": "running", "kind": "sweep", "profile": "local"}
    status |= {"metric": {"name": "<m>"}, "service": None, "tasks": {}}
    status |= {"reason": None, "waiting": None}
    results = [
        {
            "task": n,
            "state": "succeeded",
            "item": None,
            "params": {},
            "value": 1e308 / n * (-1) ** n,
        }
        for n in range(1, 20001)
    ]
    drawn = drover._notebook.draw(status, results)
    assert len(drawn) < 100_000
    assert "nan" not in drawn
    assert "log scale" not in drawn
    assert "log scale" in drover._notebook.draw(status, results[1::2])
    assert "19,990 more" in "".join(ET.fromstring(drawn).itertext())


def test_waiting_for_a_service_ends_when_it_serves_or_cannot(drover, load, port):
    spec = {"serve": {"port": port}, "name": "web", "retries": 0}
    run = drover.run({}, command=load("functions", FUNCTIONS).web, **spec).wait()
    assert run.status()["service"]["ready"] == 1
    assert f"1 of 1 ready at 127.0.0.1:{port}" in run._repr_html_()
    with pytest.raises(drover.Failed, match="keeps crashing"):
        drover.run(spec | {"command": "false"}).wait()


@pytest.mark.slow
def test_waiting_for_a_sleeping_service_ends_at_once(drover, load, port):
    spec = {"serve": {"port": port}, "name": "web", "autoscale": {"min": 0, "down_after": "0s"}}
    run = drover.run({}, command=load("functions", FUNCTIONS).web, **spec)
    until(lambda: run.status()["service"]["sleep"] == "asleep", "it to sleep")
    assert f"asleep at 127.0.0.1:{port}" in run.wait(timeout=30)._repr_html_()


@pytest.mark.parametrize("installed", [True, False])
def test_a_script_without_a_guard_does_not_start_runs_from_its_tasks(project, installed):
    start = f"import sys\nif __name__ == '__main__': sys.path.append('{REPOSITORY}/python')\n"
    start += "import drover\n"
    project.write(
        "loose.py", f"{start}def f(n): pass\ndrover.sweep(f, {{'n': 1}}, retries=0).wait()"
    )
    variable = f"PYTHONPATH={REPOSITORY}/python" * installed
    error = project.shell(f"{variable} {sys.executable} loose.py || true").err
    assert 'under `if __name__ == "__main__":`' in error.splitlines()[-1]
    assert project.names() == ["f-1"]


def test_ctrl_c_while_waiting_leaves_the_run_going(project, gates):
    project.start({"script": "echo begun; hold"})
    gates.wait("1.1")
    env = project.env | {"DROVER_HOME": str(project.home), "PYTHONPATH": f"{REPOSITORY}/python"}
    argv = [sys.executable, "-c", "import drover; drover.get('trial').wait()"]
    with closing(Client(argv, project.folder, env)) as client:
        client.expect("begun")
        client.process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in client.wait(None).err
    gates.open("all")
    assert project.run("trial").wait().outcomes() == [("succeeded", 1)]


def test_curves_and_rankings_are_by_any_metric(drover):
    script = "echo loss=0.$DROVER_PARAM_N acc=nan; echo loss=0.9 acc=0.$DROVER_PARAM_N"
    run = drover.run(sweep(2, script, metric={"name": "loss"})).wait(quiet=True)
    ranked = [(r["task"], r["best_step"], r["last_value"]) for r in run.ranking()]
    assert ranked == [(1, 1, 0.9), (2, 1, 0.9)]
    ranked = [(r["task"], r["value"], r["at_best"]["loss"]) for r in run.ranking(maximize="acc")]
    assert ranked == [(2, 0.2, 0.9), (1, 0.1, 0.9)]
    assert [point["value"] for point in run.curves()] == [0.1, 0.9, 0.2, 0.9]
    points = run.curves(2, metric="acc")
    assert [str(point["value"]) for point in points] == ["nan", "0.2"]
    assert points[0].keys() == drover.Point.__annotations__.keys()
    assert points.to_pandas()["step"].tolist() == [1, 2]


@pytest.mark.slow
def test_a_call_says_what_it_waits_for(drover, project, gates, capsys):
    run = project.start({"script": "trap '' TERM; hold 1"})
    gates.wait("1")
    with ThreadPoolExecutor() as pool:
        stopping = pool.submit(drover.get(run.name).stop)
        try:
            until(lambda: "waiting: stopping: tasks get SIGTERM" in capsys.readouterr().err)
        finally:
            gates.open("all")
        stopping.result()


def test_repeats_are_ranked_by_their_means(drover):
    # The single runs give 1, 3 and 4, and the two finalists' means are 11 and 9.
    script = "echo loss=$((DROVER_PARAM_X + DROVER_PARAM_SEED * (12 - 2 * DROVER_PARAM_X)))"
    spec = {
        "script": script,
        "metric": {"name": "loss"},
        "parameters": {"x": {"values": [1, 3, 4]}},
    }
    run = drover.run(spec, repeats={"seed": range(3)}, confirm=2).wait(quiet=True)
    assert [(r["params"], r["value"], r["std"]) for r in run.ranking()] == [
        ({"x": 3}, 9, 6),
        ({"x": 1}, 11, 10),
        ({"x": 4}, 4, None),
    ]
    assert len(run.results(tasks=True)) == 7
    assert (run.best()["tasks"], run.best()["lead"]["significant"]) == ([2, 6, 7], False)
    assert "std" in run._repr_html_()


def test_a_function_returns_a_value_for_each_objective(drover, load):
    pair = load("functions", FUNCTIONS).pair
    run = drover.sweep(pair, {"x": [1, 2, 4]}, metrics=["acc", "ms"]).wait(quiet=True)
    assert [r["measures"] for r in run.front()] == [{"acc": 2, "ms": 2}, {"acc": 1, "ms": 1}]
    assert [r["task"] for r in run.ranking(minimize="ms")] == [1, 2, 3]
    assert "front" in run._repr_html_()

    run.resume(metric={"name": "acc"}, require="ms != 2").wait(quiet=True)
    assert [r["task"] for r in run.ranking()] == [1, 3, 2]
    assert run.best()["measures"] == {"acc": 1, "ms": 1}
    with pytest.raises(drover.Error, match="no Pareto front"):
        run.front()


@pytest.mark.slow
def test_a_paused_trial_has_its_state_and_its_value_so_far(drover, project, gates):
    project.follow(pausing.spec_of(3, held=3))
    gates.wait("3.1")
    run = drover.get("trial")
    (row,) = (row for row in run.results() if row["task"] == 2)
    assert (row["state"], row["value"]) == ("paused", row["last_value"])
    assert run.status()["tasks"]["paused"] > 0


def test_a_command_runs_beside_a_task(drover, project, gates):
    run = drover.get(project.start(sweep(1, "hold")).name)
    gates.wait("1.1")
    ended = run.exec(1, "echo $DROVER_TASK; cat >&2; exit 3", input="é")
    assert (ended.returncode, ended.stdout, ended.stderr) == (3, "1\n", "é")
    assert run.exec(1, ["cat"], input=b"\0\xff\r\n", text=False).stdout == b"\0\xff\r\n"
    assert run.exec(1, "exit 125").returncode == 125
    with pytest.raises(TimeoutError):
        run.exec(1, "sleep 1000", timeout=0.1)
    gates.open("all")
    with pytest.raises(drover.Error, match="its state is succeeded"):
        run.wait(quiet=True).exec(1, "true")
