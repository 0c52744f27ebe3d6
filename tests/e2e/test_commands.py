"""The commands that inspect and control a run."""

import csv
import io
import json
import re

import pytest
from harness import sweep

LOSSES = {
    "script": 'echo "loss=$DROVER_PARAM_X acc=1"; echo "$DROVER_TASK" >"$DROVER_OUTPUT_DIR/model"',
    "parameters": {"x": {"values": [0.3, 0.1, 0.2]}},
    "metric": {"name": "loss"},
}


@pytest.mark.both
def test_run_needs_no_file(project):
    words = ["--param", "x=3,1", "--param", "n=1..2", "--maximize", "score", "--name", "bare"]
    status = project.drover("run", *words, "--json", "--", "echo", "score=${x}${n}").json
    assert project.run("bare").column("value") == [31, 32, 11, 12]
    assert (status["state"], status["best"]["params"]) == ("succeeded", {"x": 3, "n": 2})


def test_a_command_that_names_no_parameter_gets_them_all(project, gates):
    project.drover("run", "--param", "lr=log:1e-3..1e-1", "--trials", 2, "--", "note")
    rates = [float(line.removeprefix("--lr=")) for line in gates.notes()]
    assert [1e-3 <= rate <= 1e-1 for rate in rates] == [True, True]


def test_set_overrides_the_file(project, gates):
    spec = {"command": "note ${x} ${y}", "parameters": {"x": {"values": [1]}, "y": {"value": 2}}}
    project.finish(spec, "--set", "parameters.x=[5,6]", "--set", "parameters.y=z")
    assert gates.notes() == ["5 z", "6 z"]


@pytest.mark.both
def test_plan_shows_the_first_tasks_and_starts_nothing(project, gates):
    project.write("s.yaml", {"command": "note ${n}", "parameters": {"n": {"min": 1, "max": 50}}})
    plan = project.drover("plan", "s.yaml", "--show", 2, "--json").json
    assert (plan["kind"], plan["warnings"]) == ("sweep", [])
    assert plan["tasks"] == [
        {"params": {"n": n}, "item": None, "items": None, "argv": ["note", str(n)]} for n in (1, 2)
    ]
    assert "40 more" in project.drover("plan", "s.yaml").out
    assert gates.notes() == []
    assert not project.home.exists()


@pytest.mark.both
def test_a_name_from_the_file_gets_a_suffix_and_ls_lists_the_newest_first(project):
    project.write("s.yaml", {"name": "digits", "command": "true"})
    for _ in range(3):
        project.drover("run", "s.yaml")
    assert project.names() == ["digits-3", "digits-2", "digits-1"]
    rows = [line.split()[:3] for line in project.drover("ls").out.splitlines()[1:]]
    assert rows == [[name, "job", "succeeded"] for name in project.names()]


def test_runs_that_start_together_get_different_names(project):
    project.write("s.yaml", {"name": "same", "command": "true"})
    clients = [project.spawn("run", "s.yaml", "--detach") for _ in range(4)]
    assert sorted(c.wait().out.strip() for c in clients) == [f"same-{n}" for n in range(1, 5)]


def test_a_name_that_is_given_must_be_free(project):
    run = project.finish({"command": "echo first"})
    assert "already exists" in project.finish({"command": "echo second"}, code=2).client.err
    assert run.log() == "first\n"


@pytest.mark.parametrize("name", ["../up", "", ".", "a b", "x" * 300])
def test_a_name_must_be_plain(project, name):
    assert "cannot name a run" in project.drover("run", "--name", name, "--", "true", code=2).err
    assert project.names() == []


@pytest.mark.parametrize(
    "command", ["status", "results", "logs", "attach", "stop", "resume", "retry", "pull", "rm"]
)
def test_an_unknown_run_is_a_bad_call(project, command):
    project.finish({"command": "true"}, name="digits")
    assert "did you mean digits?" in project.drover(command, "digts", code=2).err


@pytest.mark.both
def test_results_come_as_json_csv_and_a_table(project):
    run = project.finish(LOSSES)
    assert run.results()[1] == {
        "task": 2,
        "state": "succeeded",
        "attempts": 1,
        "params": {"x": 0.1},
        "item": None,
        "items": None,
        "value": 0.1,
        "metrics": {"loss": 0.1, "acc": 1},
        "reason": None,
        "revision": 1,
        "reached": None,
        "best_step": 1,
        "at_best": {"acc": 1, "loss": 0.1},
        "last_step": 1,
        "last_value": 0.1,
    }
    rows = list(csv.DictReader(io.StringIO(run.do("results", "--csv").out)))
    assert [(row["task"], row["x"], row["value"]) for row in rows] == [
        ("1", "0.3", "0.3"),
        ("2", "0.1", "0.1"),
        ("3", "0.2", "0.2"),
    ]
    assert [line.split()[0] for line in run.do("results").out.splitlines()[1:]] == ["2", "3", "1"]


def test_csv_quotes_text_and_defuses_formulas(project):
    values = ['a,"b"\nc', "=1+1", -1]
    run = project.finish({"script": "true", "parameters": {"v": {"values": values}}})
    rows = csv.DictReader(io.StringIO(run.do("results", "--csv").out))
    assert [row["v"] for row in rows] == ['a,"b"\nc', "'=1+1", "-1"]


@pytest.mark.both
def test_status_tells_of_a_run_under_way(project, gates):
    run = project.start(sweep(3, "echo loss=0.5; hold", metric={"name": "loss"}))
    status = run.until(lambda s: [task["latest"] for task in s["running"]] == [0.5])
    assert (status["name"], status["kind"], status["state"]) == ("trial", "sweep", "running")
    assert {state: n for state, n in status["tasks"].items() if n} == {"pending": 2, "running": 1}
    assert (len(status["workers"]), status["waiting"]) == (1, None)
    assert run.is_coordinator_named_in(status)
    text = run.do("status").out
    assert "1 running, 2 pending" in text
    assert "loss=0.5" in text


def test_looking_at_a_finished_run_leaves_nothing_running(project):
    run = project.finish(LOSSES)
    for command in ("status", "results", "logs", "attach", "stop", "resume", "retry"):
        run.do(command)
    project.wait_until_idle()
    assert run.outcomes() == [("succeeded", 1)] * 3


def test_logs_come_by_task_all_together_and_as_json(project):
    run = project.finish(sweep(2, "echo $DROVER_TASK >&$DROVER_TASK"))
    assert run.log(2) == "2\n"
    assert run.do("logs").out == "[1] 1\n[2] 2\n"
    assert [json.loads(line) for line in run.do("logs", "--json").out.splitlines()] == [
        {"task": 1, "attempt": 1, "stream": "stdout", "text": "1\n"},
        {"task": 2, "attempt": 1, "stream": "stderr", "text": "2\n"},
    ]
    assert "no task 3" in run.do("logs", 3, code=2).err


@pytest.mark.both
def test_logs_can_be_followed_to_the_end_of_a_task(project, gates):
    run = project.start(sweep(2, "echo early; hold; echo late"))
    follower = project.spawn("logs", run.name, 1, "-f")
    follower.expect("early")
    gates.open("1.1")
    assert follower.wait().out == "early\nlate\n"


@pytest.mark.both
def test_pull_takes_all_the_best_or_one(project):
    run = project.finish(LOSSES)
    assert run.pull("--best") == {"2/model": "2\n"}
    assert run.pull("--task", 3) == {"3/model": "3\n"}
    mine = project.write("trial/1/notes", "mine")
    assert run.do("pull", "--json").json == [{"task": n, "path": f"trial/{n}"} for n in (1, 2, 3)]
    assert run.do("pull").out == "trial/1\ntrial/2\ntrial/3\n"
    assert sorted(path.name for path in mine.parent.iterdir()) == ["model", "notes"]


@pytest.mark.both
def test_a_stop_charges_no_retry_and_ends_an_attached_run(project, gates):
    run = project.follow({"command": "hold", "retries": 0})
    gates.wait("1.1")
    assert run.do("stop", "--json").json["state"] == "stopped"
    assert run.task_processes() == []
    run.client.wait(code=130)
    gates.open("all")
    assert run.do("resume", "--json").json["state"] == "succeeded"


@pytest.mark.both
def test_stop_now_does_not_wait_for_a_task(project, gates):
    run = project.start({"script": "trap '' TERM; hold", "isolate": True})
    gates.wait("1.1")
    run.do("stop", "--now")
    assert run.outcomes() == [("pending", 1)]
    assert run.task_processes() == []


@pytest.mark.local_only
def test_retry_runs_only_what_failed(project, gates):
    script = "note $DROVER_TASK; test $DROVER_TASK != 2 || test -e fixed"
    run = project.finish(sweep(3, script, retries=0), code=1)
    run.wait(code=1)
    project.write("fixed", "")
    run.do("retry", "--update")
    assert gates.notes() == ["1", "2", "3", "2"]


@pytest.mark.both
def test_retry_works_while_the_run_goes_on(project, gates):
    script = "test $DROVER_TASK.$DROVER_ATTEMPT != 1.1; hold"
    run = project.start(sweep(2, script, retries=0))
    gates.wait("2.1")
    run.do("retry", "--detach")
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 2), ("succeeded", 1)]


@pytest.mark.both
def test_an_update_takes_a_fixed_typo(project):
    run = project.finish(sweep(2, "ecoh fine", retries=0), code=1)
    project.write("trial.yaml", sweep(2, "echo fine", retries=0))
    run.do("retry", code=1)
    assert run.do("retry", "--update", "--json").json["revision"] == 2
    assert run.outcomes() == [("succeeded", 3)] * 2


def test_an_edited_grid_runs_only_its_new_points(project, gates):
    spec = {"command": "note ${n}", "parameters": {"n": {"values": [1, 2]}}}
    run = project.finish(spec)
    project.write("trial.yaml", spec | {"parameters": {"n": {"values": [0, 2, 1, 3]}}})
    run.do("resume", "--update")
    run.do("resume", "--update")
    assert gates.notes() == ["1", "2", "0", "3"]
    assert run.column("task") == [1, 2, 3, 4]


def test_a_finished_sweep_can_be_extended_until_its_space_is_used_up(project):
    run = project.finish(sweep(3, "true"), "--trials", 2)
    assert "for 1 more, give --trials 3" in run.do("resume", "--trials", 1, code=2).err
    run.do("resume", "--trials", 9)
    assert run.column("params") == [{"n": n} for n in (1, 2, 3)]
    assert "tried every combination" in run.do("resume", "--trials", 10, code=2).err
    assert run.status()["revision"] == 2


def test_the_method_can_be_given_without_a_file(project):
    words = ["--param", "n=1..3", "--minimize", "loss", "--trials", 9, "--method", "tpe"]
    project.drover("run", *words, "--name", "bare", "--", "echo", "loss=${n}")
    run = project.run("bare")
    assert sorted(run.column("value")) == [1, 2, 3]
    assert "tried every combination" in run.do("resume", "--trials", 10, code=2).err


def test_a_warm_start_needs_a_run_that_was_scored_alike_and_then_outlives_it(project):
    spec = LOSSES | {"parameters": {"x": {"min": 0.0, "max": 1.0}}, "method": "bayes", "run_cap": 1}
    spec["warm_start"] = "early"
    assert re.search(
        r'trial.yaml:\d+:\d+: warm_start: there is no run "early"', project.refuse(spec)
    )
    early = project.finish(LOSSES, name="early")
    told = project.drover("plan", "trial.yaml", "--maximize", "loss", code=2).err
    assert "warm_start: early was to minimize loss, but this run is to maximize loss" in told

    run = project.finish(spec)
    early.do("rm", "--yes")
    run.do("resume", "--update", "--trials", 2)
    assert run.column("state") == ["succeeded"] * 2
    assert "no run" in run.do("resume", "--set", "warm_start=other", code=2).err


@pytest.mark.parametrize("edit", [{"comand": "x"}, {"items": {"list": ["a"]}}])
def test_a_bad_update_changes_nothing(project, edit):
    run = project.finish(LOSSES)
    project.write("trial.yaml", LOSSES | edit)
    run.do("resume", "--update", code=2)
    status = run.status()
    assert (status["revision"], status["state"]) == (1, "succeeded")


def test_an_update_needs_the_run_stopped(project, gates):
    run = project.start(sweep(1, "hold"))
    project.write("trial.yaml", sweep(1, "hold; true"))
    assert "drover stop trial" in run.do("resume", "--update", code=2).err
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)]


@pytest.mark.both
def test_scaling_up_starts_tasks_and_scaling_down_kills_none(project, gates):
    run = project.start(sweep(5, "hold"))
    assert run.do("scale", 3, "--json").json["parallel"] == 3
    gates.wait("1.1", "2.1", "3.1")
    run.do("scale", 1)
    gates.open("1.1", "2.1")
    status = run.until(lambda status: len(status["workers"]) == 1)
    assert [task["task"] for task in status["running"]] == [3]
    gates.open("all")
    assert run.wait().outcomes() == [("succeeded", 1)] * 5


def test_a_scale_outlasts_a_stop(project):
    run = project.start(sweep(5, "hold"))
    run.do("scale", 2)
    run.do("stop")
    assert run.do("resume", "--detach", "--json").json["parallel"] == 2


@pytest.mark.both
def test_rm_needs_consent_and_then_ends_everything(project, gates):
    run = project.follow({"script": "trap '' TERM; setsid hold & wait"})
    gates.wait("1.1")
    assert "--yes" in run.do("rm", code=2).err
    for answer, code, left in [("n", 1, ["trial"]), ("y", 0, [])]:
        terminal = project.terminal("rm", run.name)
        terminal.expect("[y/N]")
        terminal.type(f"{answer}\n")
        terminal.wait(code)
        assert project.names() == left
    project.wait_until_idle()
    project.finish({"command": "true"})


def test_going_on_with_a_run_that_has_succeeded_says_that_nothing_runs(project):
    run = project.finish(sweep(2, "true"))
    for command in ("resume", "retry"):
        assert "already succeeded, so nothing runs; --trials" in run.do(command).err
    assert run.outcomes() == [("succeeded", 1)] * 2
