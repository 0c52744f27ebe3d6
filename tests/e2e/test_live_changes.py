"""Changing limits and ranges while a run has workers."""

import signal

import pytest
from harness.project import sweep

HELD = "hold; echo loss=$DROVER_PARAM_X"


def search(**keys):
    return {
        "script": HELD,
        "parameters": {"x": {"min": 0.0, "max": 1.0}},
        "metric": {"name": "loss"},
        "method": "bayes",
        "run_cap": 3,
        "parallel": 2,
        **keys,
    }


def changes(run):
    return [change["text"] for change in run.status()["steering"]]


def test_trials_and_ranges_change_without_a_stop_and_last(project, gates):
    run = project.start(search())
    gates.wait("1.1", "2.1")
    agent = run.find("agent").pid
    call = run.do("resume", "--trials", 5, "--set", "parameters.x={min: 2.0, max: 3.0}")
    assert "goes on as revision 2, which changes" in call.err
    assert "run_cap from 3 to 5" in call.err
    gates.open("2.1")
    gates.wait("3.1")
    run.kill("coordinator")
    run.do("resume", "--update", "--detach")
    assert run.find("agent").pid == agent
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 5
    assert [row["params"]["x"] >= 2 for row in run.results()] == [False] * 2 + [True] * 3
    assert len(changes(run)) == 1
    assert "parameters.x.max from 1.0 to 3.0" in changes(run)[0]


def test_an_edit_of_the_file_replaces_a_live_change(project, gates):
    run = project.start(search())
    gates.wait("1.1", "2.1")
    run.do("resume", "--trials", 9)
    project.write("trial.yaml", search(run_cap=4))
    assert "its earlier --set is dropped" in run.do("resume", "--update").err
    project.write("model.py", "")
    assert "its code, interpreter and image cannot" in run.do("resume", "--update", code=2).err
    for setting, message in [
        ("env.A=1", "env.A cannot change; `drover stop trial` first"),
        ("parameters.y=[1, 2]", "the parameter y cannot come"),
        ("parallel=3", "drover scale trial N"),
    ]:
        assert message in run.do("resume", "--set", setting, code=2).err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 4
    assert changes(run) == ["changed run_cap from 3 to 9", "changed run_cap from 9 to 4"]


@pytest.mark.parametrize(
    "change",
    [("--trials", 1), pytest.param(("--set", "budget.time=1ms"), marks=pytest.mark.slow)],
)
def test_a_limit_below_what_is_used_lets_the_running_trials_finish(project, gates, change):
    run = project.start(search(run_cap=50))
    gates.wait("1.1", "2.1")
    assert "drover resume trial --trials N" in run.do("status").out
    assert "no new trial starts" in run.do("resume", *change).err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 2
    assert ("--set budget.time=VALUE` raises" in run.do("status").out) == ("--set" in change)


def test_a_changed_grid_runs_each_of_its_points_once(project, gates):
    run = project.start(sweep(4, "note $DROVER_PARAM_N; hold", parallel=1))
    gates.open("1.1")
    gates.wait("2.1")
    run.do("resume", "--set", "parameters.n=[5, 4, 1]")
    run.do("resume", "--set", "parameters.n=[5, 4, 2, 1]")
    gates.open("all")
    run.wait()
    assert gates.notes() == ["1", "2", "5", "4"]


@pytest.mark.parametrize("keys", [{}, pytest.param({"nodes": 2}, marks=pytest.mark.slow)])
def test_a_shorter_timeout_ends_a_running_task(project, gates, keys):
    run = project.start({"script": "hold", "retries": 0, **keys})
    gates.wait("1.1")
    run.do("resume", "--set", "timeout=100ms")
    assert "timed out after 100ms" in run.wait(1).results()[0]["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("is_orphaned", [False, True])
def test_a_longer_timeout_saves_a_running_task(project, gates, is_orphaned):
    run = project.start({"script": "note began; sleep 8", "timeout": "6s", "retries": 0})
    run.await_process("task")
    if is_orphaned:
        run.kill("coordinator")
    run.do("resume", "--detach", "--set", "timeout=null")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.slow
@pytest.mark.parametrize("rule", [{"type": "median"}, "auto"])
def test_early_stopping_goes_on_across_many_changes(project, rule):
    script = "for i in $(seq 9); do echo epoch=$i/9 loss=$DROVER_PARAM_X; sleep 0.05; done"
    run = project.start(search(script=script, run_cap=1000, early_terminate=rule))
    for step in range(1, 9):
        run.until(lambda status, step=step: status["tasks"]["pruned"] >= step)
        run.do("resume", "--set", f"parameters.x.max={1 + step / 10}")
    run.do("resume", "--trials", 1)
    assert {state for state, _ in run.wait().outcomes()} == {"succeeded", "pruned"}
    assert set(run.column("attempts")) == {1}


@pytest.mark.slow
def test_an_agent_that_was_away_during_the_change_gets_the_new_timeout(project, gates):
    run = project.start({"script": "hold", "retries": 0})
    gates.wait("1.1")
    agent = run.signal("agent", signal.SIGSTOP)
    run.kill("coordinator")
    run.do("resume", "--detach", "--set", "timeout=100ms")
    agent.signal(signal.SIGCONT)
    assert "timed out after 100ms" in run.wait(1).results()[0]["reason"]


@pytest.mark.slow
def test_a_change_lasts_through_a_stop_and_an_update_of_the_code(project, gates):
    run = project.start(search())
    gates.wait("1.1", "2.1")
    run.do("resume", "--trials", 5)
    run.do("stop", "--now")
    gates.open("all")
    project.write("trial.yaml", search(script=f"true; {HELD}"))
    run.do("resume", "--update")
    assert run.column("state") == ["succeeded"] * 5
