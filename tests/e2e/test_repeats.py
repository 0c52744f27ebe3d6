"""`repeats` and `confirm`: what runs, and that everything goes by the mean."""

import csv
import io
import re
import statistics

import pytest
from harness import until
from harness.pausing import spec_of

# The loss by x and seed. The best single run is of 1, and the best mean of 2.
LOSSES = {
    1: [1, 8, 9, 8.5, 9.5],
    2: [3, 4, 5, 4.25, 5.5],
    3: [2, 7, 6, 7.5, 6.5],
    4: [9, 9.5, 9.25, 9, 9.5],
    5: [0.5, 1, 2, 1.5, 2.25],
}
SCRIPT = """
set -- $(sed -n "${DROVER_PARAM_X}p" losses)
shift ${DROVER_PARAM_SEED:-0}
note $DROVER_PARAM_X.$DROVER_PARAM_SEED
[ $1 = hold ] && hold here && set -- 7
[ $1 = fail ] && exit 1
echo loss=$1 gain=$DROVER_PARAM_X${DROVER_PARAM_SEED:-0}
echo $1 >"$DROVER_OUTPUT_DIR/model"
"""
THREE = {"seed": [0, 1, 2]}
FIVE = {"seed": [0, 1, 2, 3, 4]}


def noisy(project, xs=(1, 2, 3), losses=LOSSES, **keys):
    project.write("losses", "".join(f"{' '.join(map(str, row))}\n" for row in losses.values()))
    return {
        "script": SCRIPT,
        "metric": {"name": "loss"},
        "parameters": {"x": {"values": [*xs]}},
        "retries": 0,
        **keys,
    }


def pairs(xs, seeds):
    return [f"{x}.{seed}" for x in xs for seed in seeds]


def test_everything_goes_by_the_mean(project, gates):
    run = project.finish(noisy(project, repeats=THREE, parallel=2))
    assert sorted(gates.notes()) == pairs((1, 2, 3), range(3))
    assert "Best: tasks 4-6  loss=4 (mean of 3, std 1)  x=2" in run.client.out

    best = run.status()["best"]
    assert (best["tasks"], best["value"], best["std"]) == ([4, 5, 6], 4, 1)
    assert (best["params"], best["lead"]) == ({"x": 2}, None)
    assert run.pull("--best") == {"4/model": "3\n", "5/model": "4\n", "6/model": "5\n"}

    trials = run.results()
    assert [(t["trial"], t["params"], t["value"]) for t in trials] == [
        (1, {"x": 1}, 6),
        (2, {"x": 2}, 4),
        (3, {"x": 3}, 5),
    ]
    assert trials[0]["std"] == pytest.approx(statistics.stdev([1, 8, 9]))
    assert trials[0]["metrics"] == {"loss": 6, "gain": 11}
    assert [(r["params"]["seed"], r["value"]) for r in trials[0]["repeats"]] == [
        *enumerate([1, 8, 9])
    ]
    table = run.do("results").out.splitlines()
    assert table[0].split()[:5] == ["tasks", "state", "repeats", "loss", "std"]
    assert table[1].split()[:5] == ["4-6", "succeeded", "3/3", "4", "1"]
    row = [*csv.DictReader(io.StringIO(run.do("results", "--csv").out))][1]
    assert (float(row["value"]), float(row["std"]), row["tasks"]) == (4, 1, "[4, 5, 6]")

    by_gain = run.do("results", "--json", "--maximize", "gain").json
    assert [(t["value"], t["std"]) for t in by_gain] == [(11, 1), (21, 1), (31, 1)]
    tasks = run.do("results", "--json", "--tasks").json
    assert [(t["trial"], t["value"], t["mean"]) for t in tasks[2:4]] == [(1, 9, 6), (2, 3, 4)]

    run.do("resume", "--set", "metric.name=gain", "--set", "metric.goal=maximize")
    assert (run.status()["best"]["tasks"], len(gates.notes())) == ([7, 8, 9], 9)


def test_the_plan_counts_trials_and_tasks(project):
    spec = {
        "command": "echo ${args}",
        "metric": {"name": "loss"},
        "parameters": {"x": {"min": 1, "max": 50}},
        "repeats": {"seed": [0, 1], "fold": ["a", "b"]},
    }
    project.write("f.yaml", spec)
    text = project.drover("plan", "f.yaml", "--trials", 5).out
    assert "of 20 tasks" in text
    assert "Each of its 5 trials runs 4 times, with each seed and fold" in text
    assert "run_cap (--trials) counts trials" in text
    plan = project.drover("plan", "f.yaml", "--json", "--trials", 5).json
    assert plan["repeats"] == {"count": 4, "confirm": None, "trials": 5}
    assert plan["tasks"][1]["argv"] == ["echo", "--x=1", "--seed=0", "--fold=b"]
    assert plan["tasks"][4]["params"] == {"x": 2, "seed": 0, "fold": "a"}
    plan = project.drover("plan", "f.yaml", "--json", "--trials", 5, "--set", "confirm=2").json
    assert (plan["total"], plan["foreseeable"]) == (11, 5)
    assert plan["tasks"][1]["params"] == {"x": 2, "seed": 0, "fold": "a"}


def test_no_trial_wins_by_losing_a_repeat(project):
    losses = {1: [0, "fail", 0], 2: [0, "nan", 0], 3: [7, 8, 9]}
    run = project.finish(noisy(project, losses=losses, repeats=THREE), code=1)
    assert run.status()["best"]["params"] == {"x": 3}
    trials = run.results()
    assert [(t["state"], t["value"]) for t in trials[:2]] == [("failed", None), ("diverged", None)]
    assert trials[0]["reason"].startswith("task 2: ")
    assert run.do("results").out.splitlines()[1].split()[0] == "7-9"


def test_confirm_repeats_the_best_and_again_after_more_trials(project, gates):
    spec = noisy(project, xs=range(1, 6), repeats=FIVE, confirm=3, run_cap=4)
    run = project.finish(spec, "--parallel", 1)
    assert gates.notes() == pairs((1, 2, 3, 4), [0]) + pairs((1, 3, 2), range(1, 5))
    assert "The winner's lead is more than noise: on the 4 new repeats" in run.client.out
    best = run.status()["best"]
    assert (best["params"], best["tasks"]) == ({"x": 2}, [2, 13, 14, 15, 16])
    # scipy.stats.ttest_rel([7, 6, 7.5, 6.5], [4, 5, 4.25, 5.5])
    assert best["lead"] == {
        "rival": [3, 9, 10, 11, 12],
        "pairs": 4,
        "difference": 2.0625,
        "p_value": pytest.approx(0.0440378537),
        "significant": True,
    }
    assert [t["excluded"] for t in run.results()] == [None, None, None, "not repeated"]

    assert "has 4 trials already" in run.do("resume", "--trials", 4, code=2).err
    run.do("resume", "--trials", 5)
    assert gates.notes()[16:] == pairs([5], range(5))
    assert run.status()["best"]["params"] == {"x": 5}


def test_the_best_stays_unconfirmed_until_a_used_up_budget_is_raised(project, gates):
    run = project.finish(noisy(project, require="gain > 10"))
    confirm = ["--set", "repeats.seed=[0, 1, 2]", "--set", "confirm=1"]
    ended = run.do("resume", *confirm, "--set", "budget.time=1ms")
    assert "(one run, not confirmed)" in ended.out
    assert "budget.time was used up before every finalist was repeated" in run.status()["reason"]
    assert [row.split()[0] for row in run.do("results").out.splitlines()[1:4]] == ["3", "2", "1"]
    run.do("resume", "--set", "budget.time=1h")
    assert sorted(gates.notes()[3:]) == pairs([3], range(3))
    assert run.status()["reason"] is None


def test_the_front_has_only_the_tasks_that_count_in_its_means(project):
    spec = noisy(project, xs=[1], repeats=THREE, metric=None, metrics=["loss", "gain"])
    run = project.finish(spec)
    run.do("resume", "--set", "repeats.seed=[1, 2]")
    assert run.pull("--best") == {"2/model": "8\n", "3/model": "9\n"}


def test_a_finished_sweep_can_be_confirmed(project, gates):
    run = project.finish(noisy(project), "--parallel", 1)
    assert run.status()["best"]["params"] == {"x": 1}
    out = run.do("resume", "--set", "repeats.seed=[0, 1, 2]", "--set", "confirm=2").out
    assert gates.notes()[3:] == pairs((1, 3), range(3))
    assert "Best: tasks 7-9  loss=5 " in out
    assert "The winner's lead may be noise" in out


def test_an_update_runs_only_the_missing_repeats(project, gates):
    spec = noisy(project, xs=(1, 2))
    spec["parameters"]["seed"] = {"values": [0, 1]}
    run = project.finish(spec)
    run.do("resume", "--set", "parameters.seed=null", "--set", "repeats.seed=[1, 2]")
    assert sorted(gates.notes()) == pairs((1, 2), range(3))
    assert run.column("value") == [8.5, 4.5]
    assert "seed cannot be taken out" in run.do("resume", "--set", "repeats=null", code=2).err


def test_confirm_gives_more_values_only_to_the_finalists(project, gates):
    run = project.finish(noisy(project, repeats=THREE))
    run.do("resume", "--set", "repeats.seed=[0, 1, 2, 3, 4]", "--set", "confirm=1")
    assert gates.notes()[9:] == ["1.3", "1.4"]


def test_a_value_reaches_the_scripts_configuration_file(project):
    project.write("c.yaml", "train: {seed: 5}\n")
    spec = {"command": "cat ${config_file}", "config": "c.yaml", "repeats": {"train.seed": [0, 1]}}
    assert project.finish(spec).log(2) == "train:\n  seed: 1\n"


def test_require_and_the_front_go_by_the_means(project):
    # The means of gain are 11, 21 and 31, but single runs reach 22 and start from 30.
    run = project.finish(noisy(project, repeats=THREE, require="gain > 21.5"))
    assert run.status()["best"]["tasks"] == [7, 8, 9]
    assert [t["excluded"] is None for t in run.results()] == [False, False, True]

    objectives = [{"name": "loss"}, {"name": "gain", "goal": "maximize"}]
    spec = noisy(project, repeats=THREE, metrics=objectives, metric=None)
    run = project.finish(spec, name="front")
    assert "  tasks 4-6  loss=4  gain=21  x=2" in run.client.out
    assert run.column("on_front") == [False, True, True]
    assert sorted(run.pull("--best")) == [f"{task}/model" for task in range(4, 10)]


def test_a_crash_neither_loses_nor_doubles_a_repeat(project, gates):
    losses = LOSSES | {3: [2, "hold", 6]}
    run = project.start(noisy(project, losses=losses, repeats=THREE, confirm=2, parallel=1))
    gates.wait("here")
    assert run.status()["best"]["params"] == {"x": 1}
    run.kill("coordinator")
    gates.open("here")
    run.do("resume")
    until(lambda: run.status()["state"] == "succeeded", "the run to end")
    assert gates.notes() == pairs((1, 2, 3), [0]) + pairs((1, 3), (1, 2))
    assert run.status()["best"]["value"] == 5


def test_a_warm_start_takes_the_means(project):
    project.finish(noisy(project, repeats=THREE), name="first")
    project.write("next.yaml", noisy(project, method="tpe", warm_start="first"))
    assert project.drover("plan", "next.yaml", "--json").json["warm_start_trials"] == 3


@pytest.mark.slow
def test_a_paused_trial_is_repeated_only_if_it_finishes(project):
    run = project.finish(spec_of(3, repeats={"seed": [0, 1]}))
    paused = {int(task) for task in re.findall(r"^task (\d+) paused", run.client.err, re.M)}
    trials = run.results()
    assert paused
    assert paused <= {trial["task"] for trial in trials}
    assert {(t["state"], len(t["repeats"])) for t in trials} == {("succeeded", 2), ("pruned", 1)}
    assert run.status()["best"]["params"] == {"n": 1}
