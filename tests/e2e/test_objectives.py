"""Several objectives, and `require`."""

import csv
import io

import pytest
from harness import sweep

# The second epoch is the best. Trial 3 is slower and worse than trial 2, and trial 4 is the best
# but large.
MODELS = """
    note trained
    case $DROVER_PARAM_N in
        1) acc=5 ms=10 ;; 2) acc=7 ms=20 ;; 3) acc=6 ms=30 ;; 4) acc=9 ms=40 ;;
    esac
    echo "size_mb: $ms"
    echo "epoch 1 val acc=0.1 loss=3"
    echo "epoch 2 val acc=0.$acc loss=2"
    echo "epoch 3 val acc=0.2 loss=1"
    echo "latency_ms: $ms"
    echo $DROVER_PARAM_N >model
"""
LOGS = """
import json, wandb
with wandb.init() as run:
    for loss in (5, 1, 3):
        run.log({"acc": run.config.x / 10, "val": {"loss": loss * run.config.x}})
json.dump({"flops": 7}, open("bench.json", "w"))
"""
BOTH = [{"name": "acc", "goal": "maximize"}, {"name": "latency_ms", "goal": "minimize"}]
ACC = {"name": "acc"}


def front(run):
    return [task["task"] for task in run.results() if task["on_front"]]


@pytest.mark.both
def test_the_front_is_shown_everywhere_and_pulled(project, gates):
    run = project.finish(sweep(4, MODELS, metrics=BOTH, require="loss > 1", parallel=2))
    assert "to maximize acc and minimize latency_ms, with loss > 1" in run.client.err
    assert "latency_ms is read from printed lines like: latency_ms: " in run.client.err
    assert "Pareto front: 3 trials\n  task 4  acc=0.9  latency_ms=40  loss=2  n=4" in run.client.out
    assert "task 1  acc=0.5  latency_ms=10" in run.do("status").out
    assert front(run) == [1, 2, 4]
    assert run.column("measures")[1] == {"acc": 0.7, "latency_ms": 20, "loss": 2}

    status = run.status()
    assert [metric["name"] for metric in status["metrics"]] == ["acc", "latency_ms"]
    assert [member["task"] for member in status["front"]["tasks"]] == [4, 2, 1]
    assert (status["front"]["size"], status["best"]["task"]) == (3, 4)

    table = [line.split()[:5] for line in run.do("results").out.splitlines()]
    assert table[0] == ["task", "state", "front", "acc", "latency_ms"]
    assert [row[0] + row[2] for row in table[1:5]] == ["4*", "2*", "1*", "30.6"]
    by_acc = run.do("results", "--maximize", "acc").out.splitlines()
    assert [line[0] for line in by_acc[1:5]] == list("4231")
    rows = list(csv.DictReader(io.StringIO(run.do("results", "--csv").out)))
    assert [row["on_front"] for row in rows] == ["true", "true", "false", "true"]
    assert rows[0]["measures.latency_ms"] == "10.0"
    assert run.pull("--best") == {f"{n}/model": f"{n}\n" for n in (1, 2, 4)}


@pytest.mark.local_only
def test_require_picks_the_best_and_changes_without_training(project, gates):
    run = project.finish(sweep(4, MODELS, metric=ACC, require="size_mb < 35", parallel=2))
    assert "acc=0.9 size_mb=40, which misses `require`" in run.client.err
    assert "Best: task 2  acc=0.7 size_mb=20" in run.client.out
    assert run.column("excluded") == [None, None, None, "misses `require`: size_mb=40"]
    table = run.do("results").out.splitlines()
    assert [line[0] for line in table[1:5]] == list("2314")
    assert table[4].endswith("misses `require`: size_mb=40")
    assert run.pull("--best") == {"2/model": "2\n"}

    unmet = run.do("resume", "--set", "require=latency_ms < 5").out
    assert "No trial meets `require` (latency_ms < 5); the nearest is task 1" in unmet
    assert (run.status()["best"], run.status()["require"]["missed"]) == (None, 4)
    assert "none meets `require` (latency_ms < 5)" in run.do("pull", "--best", code=2).err

    misspelled = run.do("resume", "--set", "require=latency < 15", code=1).err
    assert 'did you mean latency_ms in "latency_ms: 10"?' in misspelled
    assert "without training it again" in misspelled
    assert "Best: task 1 " in run.do("resume", "--set", "require=latency_ms < 15").out

    run.do("resume", "--set", "require=null", "--set", "metrics=[acc, size_mb]")
    assert front(run) == [1, 2, 4]
    assert "Best: task 4 " in run.do("resume", "--set", "metric.name=acc").out
    assert run.outcomes() == [("succeeded", 1)] * 4


@pytest.mark.local_only
def test_a_misspelled_objective_halts_the_run_early(project, gates):
    spec = sweep(9, "echo acc=0.$DROVER_PARAM_N ms=3", metrics=["acc", "mss"], parallel=1)
    run = project.finish(spec, code=1)
    assert "in `metrics`, the metric mss never appeared" in run.client.err
    assert len(run.results()) == 5
    run.do("resume", "--set", "metrics=[acc, ms]")
    assert (front(run), run.outcomes()) == ([9], [("succeeded", 1)] * 9)


@pytest.mark.local_only
def test_a_wandb_file_logs_its_objectives_and_a_file_gives_another(project):
    project.write("train.py", LOGS)
    spec = {
        "program": "train.py",
        "method": "custom",
        "metrics": [BOTH[0], {"name": "val.loss.min"}, {"name": "flops"}],
        "metric": {"summary": "last"},
        "parameters": {"x": {"values": [2]}},
    }
    project.write("sweep.yaml", spec)
    plan = project.drover("plan", "sweep.yaml", "--json").json
    assert (plan["method"], plan["metrics"][2]) == ("bayes", {"name": "flops", "goal": "minimize"})
    assert project.finish(spec).column("measures") == [{"acc": 0.2, "val.loss.min": 2, "flops": 7}]


@pytest.mark.local_only
def test_the_means_of_repeats_make_the_front(project):
    script = """
        echo acc=0.$DROVER_PARAM_N ms=$((DROVER_PARAM_N * DROVER_PARAM_SEED))
        touch model
    """
    spec = sweep(3, script, metrics=["acc", "ms"], require="ms < 5", repeats={"seed": [1, 3]})
    run = project.finish(spec)
    assert [(row["measures"]["ms"], row["on_front"], row["excluded"]) for row in run.results()] == [
        (2, True, None),
        (4, True, None),
        (6, False, "misses `require`: ms=6"),
    ]
    assert sorted(run.pull("--best")) == [f"{task}/model" for task in (1, 2, 3, 4)]


@pytest.mark.local_only
def test_both_flags_name_two_objectives_which_a_warm_start_takes_over(project):
    command = ["sh", "-c", "echo acc=0.$DROVER_PARAM_N ms=$DROVER_PARAM_N"]
    flags = ["--name", "first", "--maximize", "acc", "--minimize", "ms", "--param", "n=1,2,3"]
    assert "Pareto front: 3 trials" in project.drover("run", *flags, "--", *command).out
    project.write(
        "next.yaml", sweep(9, ":", metrics=["acc", "ms"], method="tpe", warm_start="first")
    )
    assert project.drover("plan", "next.yaml", "--json").json["warm_start_trials"] == 3
    cold = project.drover("plan", "next.yaml", "--set", "metrics=[acc, size]")
    assert "no trial of first has succeeded with every objective" in cold.err


@pytest.mark.local_only
@pytest.mark.slow
@pytest.mark.parametrize("method", ["bayes", "tpe"])
def test_the_search_turns_away_from_trials_that_miss_require(project, method):
    spec = {
        "script": "echo acc=$DROVER_PARAM_X; echo ms=$DROVER_PARAM_X",
        "parameters": {"x": {"min": 0.0, "max": 1.0}},
        "metric": ACC,
        "require": "ms < 0.3",
        "method": method,
        "run_cap": 40,
        "seed": 1,
    }
    run = project.finish(spec)
    assert run.status()["best"]["value"] > 0.27
    assert sum(value < 0.4 for value in run.column("value")[20:]) >= 14


@pytest.mark.local_only
@pytest.mark.slow
def test_large_models_do_not_get_the_small_ones_paused_or_stopped(project):
    # The first ten lead throughout and are too slow. Of the rest, each fourth is the best so far.
    script = """
        n=$DROVER_PARAM_N saved=$DROVER_CHECKPOINT_DIR/epoch
        base=$((n <= 10 ? 90 - n : n % 4 == 0 ? 30 + n : 35 - n))
        for epoch in $(seq $(($(cat $saved 2>/dev/null || echo 0) + 1)) 12); do
            sleep 0.1
            echo "epoch $epoch/12 val acc=0.$((base * 100 + epoch))"
            echo $epoch >$saved.new; mv $saved.new $saved
        done
        echo latency_ms=$((n <= 10 ? 50 : 5))
    """
    keys = {"metric": ACC, "require": "latency_ms < 20", "early_terminate": "auto", "parallel": 4}
    run = project.finish(sweep(24, script, **keys))
    results = run.results()
    assert (run.status()["best"]["task"], results[23]["state"]) == (24, "succeeded")
    assert all(task["excluded"] for task in results[:10])
    assert "pruned" in [task["state"] for task in results[10:]]
