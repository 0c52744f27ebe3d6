"""`drover tensorboard`."""

import json
import re
import signal
import sys
import urllib.parse
import urllib.request

import pytest
from harness import conda, events, sweep, until
from harness.events import Viewer

FILE = events.NAME


@pytest.mark.local_only
def test_it_follows_running_trials_and_cleans_up(project, gates):
    project.write(f"logs/{FILE}.by-hand", "old")
    script = f"""
        out=$DROVER_OUTPUT_DIR/{FILE}
        echo a >>$out; echo w >logs/{FILE}; echo weights >model.pt; ln -s $PWD/model.pt l.tfevents
        hold; echo b >>$out; test $DROVER_TASK != 2
    """
    parameters = {"lr": {"values": [0.1, "../x y"]}, "epochs": {"value": 3}}
    run = project.start({"script": script, "parameters": parameters, "retries": 0})
    viewer = Viewer(project, run, "--", "--port", "7000")
    assert viewer.words[1:] == ["--host=127.0.0.1", "--port", "7000"]
    first, second = "1_lr=0.1", "2_lr=.._x_y"
    files = {f"{first}/{FILE}": "a\n", f"{first}/logs/{FILE}": "w\n"}
    viewer.expect(files)
    with (viewer.folder / first / FILE).open() as held:
        gates.open("all")
        run.wait(1)
        files |= {f"{name}/{FILE}": "a\nb\n" for name in (first, second)}
        viewer.expect(files := files | {f"{second}/logs/{FILE}": "w\n"})
        assert held.read() == "a\nb\n"

    until(lambda: not run.coordinator(), "the coordinator to exit")
    run.do("add", "lr=0.123456789012", "epochs=4")
    added = "3_lr=0.1235,epochs=4"
    viewer.expect(files | {f"{added}/{FILE}": "a\nb\n", f"{added}/logs/{FILE}": "w\n"})
    viewer.client.process.terminate()
    viewer.client.wait(130)
    assert list(viewer.temporary.iterdir()) == []


@pytest.mark.local_only
def test_it_says_what_is_missing(project):
    python = project.write("bin/python3", f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    python.chmod(0o755)
    project.write("t.py", f"import sys; sys.argv[1] == '2' and open({FILE!r}, 'w')")
    spec = {"command": f"{python} t.py ${{n}}", "parameters": {"n": {"value": 1}}}
    run = project.finish(spec, env={"PYTHONPATH": str(project.root / "packages")})
    env = {"PATH": "/nowhere", "TMPDIR": str(project.root / "packages")}
    missing = run.do("tensorboard", code=2, env=env).err
    assert f"TensorBoard is not on the PATH, nor among the packages of {python}" in missing

    project.write("../packages/tensorboard/main.py", "import sys; print(sys.argv[2:]); sys.exit(3)")
    assert "has kept no event files" in run.do("tensorboard", code=2, env=env).err
    run.do("add", "n=2")
    run.wait()
    assert run.do("tensorboard", "--", "--bind_all", code=3, env=env).out == "['--bind_all']\n"
    assert [path.name for path in (project.root / "packages").iterdir()] == ["tensorboard"]


@pytest.mark.slow
@pytest.mark.both
@pytest.mark.parametrize("is_fast", ["true", "false"])
def test_the_real_tensorboard_shows_finished_failed_and_running_trials(project, gates, is_fast):
    for step in (1, 2):
        project.write(f"step{step}", events.scalar("loss", step, 1 / step))
    script = f"""
        mkdir -p logs; cat step1 >>logs/{FILE}; head -c 3000000 /dev/zero >model.pt
        case $DROVER_TASK in 2) exit 1;; 3) hold;; esac
        cat step2 >>logs/{FILE}
    """
    run = project.start(sweep(3, script, retries=0))
    gates.wait("3.1")
    env = {"PATH": f"{project.env['PATH']}:{conda.environment('tensorboard')}/bin"}
    env["TMPDIR"] = str(temporary := project.root / "tmp")
    temporary.mkdir()
    flags = ["--port=0", "--reload_interval=1", f"--load_fast={is_fast}"]
    client = project.spawn("tensorboard", run.name, "--", *flags, env=env)
    address = until(lambda: re.search(r"http://127.0.0.1:\d+/", client.err), "its address")[0]

    def ask(route, **fields):
        url = f"{address}data/{route}?{urllib.parse.urlencode(fields)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return json.load(answer)

    def losses():
        names = [name for name, tags in ask("plugin/scalars/tags").items() if "loss" in tags]
        points = {name: ask("plugin/scalars/scalars", run=name, tag="loss") for name in names}
        return {name: [value for _, _, value in points[name]] for name in names}

    wanted = {"1_n=1/logs": [1, 0.5], "2_n=2/logs": [1], "3_n=3/logs": [1]}
    until(lambda: losses() == wanted, "the first scalars")
    gates.open("all")
    until(lambda: losses() == wanted | {"3_n=3/logs": [1, 0.5]}, "the running trial's last scalar")
    assert sorted(ask("runs")) == sorted(wanted)
    assert list(temporary.rglob("model.pt")) == []
    client.signal(signal.SIGINT)
    client.wait(130)
    assert list(temporary.glob("drover-*")) == []
