"""Under random faults, every score, output and checkpoint is that of an undisturbed run.

The long test takes CHAOS_FAULTS, the number of faults in all, and CHAOS_SEED, its first run's seed.
So `CHAOS_SEED=N CHAOS_FAULTS=1` repeats one run's draws. CHAOS_RUNS is how many go at once."""

import hashlib
import itertools
import multiprocessing
import os
import re
import shutil
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager

import pytest
from harness import Project, counterless, pausing
from harness.chaos import Chaos
from harness.redis import Redis
from harness.run import read_tree

# Every save is a rename. The state is the list of the epochs so far, each as it is reported.
TRAIN = """
set -e
habit=$1 n=$2
case $habit in
own-folder | save-own-first | no-resume) state=./last models=. ;;
two-folders) state=$DROVER_CHECKPOINT_DIR/last models=$DROVER_OUTPUT_DIR ;;
*) state=$DROVER_CHECKPOINT_DIR/last models=$DROVER_CHECKPOINT_DIR ;;
esac
save() { cat >"$1.tmp"; mv "$1.tmp" "$1"; }
work() { [ -n "$HURRY" ] || sleep "$1"; }

epochs= epoch=0
if [ $habit != no-resume ] && [ -e "$state" ]; then
    while read -r line; do epochs="$epochs$line\\n" epoch=$((epoch + 1)); done <"$state"
fi
best=$((2 + n % 2))
while [ $epoch -lt 4 ]; do
    epoch=$((epoch + 1))
    # One epoch is long enough for the save before it to be committed.
    if [ $epoch = $((best + 1)) ]; then work 1.1; else work 0.1; fi
    report="epoch=$epoch loss=0.$((epoch == best ? 1 : 9 - epoch))$n attempt=$DROVER_ATTEMPT"
    epochs="$epochs$report\\n"
    if [ $epoch -le $best ]; then seq -f "$habit $n $epoch %g" 2000 | save "$models/best"; fi
    if [ "${habit#save-}" = $habit ]; then echo "$report"; fi
    printf "$epochs" | save "$state"
    if [ "${habit#save-}" != $habit ]; then
        # A long first evaluation lets drover see that the script saves first.
        if [ $epoch$n = 11 ]; then work 1.3; else work 0.1; fi
        echo "$report"
    fi
done
cp "$models/best" "$DROVER_OUTPUT_DIR/final"
"""
HABITS = ["print-first", "save-first", "two-folders", "own-folder", "save-own-first", "no-resume"]

LEARN = """
set -e
seen=$DROVER_CHECKPOINT_DIR/seen
work() { [ -n "$HURRY" ] || sleep "$1"; }
echo "epoch=1 loss=0.8$1"
work 0.1
{ cat "$seen" 2>/dev/null || true; echo "$1"; } >"$seen.tmp"
mv "$seen.tmp" "$seen"
echo "epoch=2 loss=0.1$1"
if [ $(($1 % 4)) = 2 ]; then work 1.1; else work 0.2; fi
cp "$seen" "$DROVER_OUTPUT_DIR/final"
echo "epoch=3 loss=0.5$1"
"""

# Only Python can be preloaded.
WRAPPER = """
import decimal, subprocess, sys
sys.exit(subprocess.call(["sh", "train.sh", *sys.argv[1:]]))
"""

KINDS = ["sweep", "list queue", "Redis queue", "list chain", "Redis chain", "preloaded sweep"]
VARIANTS = [(kind, step) for step in ("epoch", None) for kind in KINDS]
COUNTERLESS = "sweep without a counter"
VARIANTS += [(COUNTERLESS, None)] * 2


def numbers_of(kind):
    return range(1, 9) if "chain" in kind else range(1, 3)


def spec_of(kind, step, redis):
    numbers = [*numbers_of(kind)]
    spec = {"metric": {"name": "loss", "step": step}}
    if kind == COUNTERLESS:
        parameters = {"habit": {"values": counterless.HABITS}, "n": {"values": numbers}}
        command = "sh counterless.sh ${habit} ${n}"
        return spec | {"command": command, "parameters": parameters, "parallel": 7}
    if redis:
        redis.push(*numbers)
    if "sweep" not in kind:
        spec["items"] = redis.items() if redis else {"list": numbers}
    if "chain" in kind:
        return spec | {"command": "sh learn.sh ${item}", "chain": True}
    spec |= {"parallel": 3, "parameters": {"habit": {"values": HABITS}}}
    if "sweep" not in kind:
        return spec | {"command": "sh train.sh ${habit} ${item}"}
    spec["parameters"]["n"] = {"values": numbers}
    if "preloaded" in kind:
        return spec | {"command": "python3 train.py ${habit} ${n}", "preload": "auto"}
    return spec | {"command": "sh train.sh ${habit} ${n}"}


@contextmanager
def started(root, kind, step, hurry=""):
    """Gives the run and its Redis. The folder stays if the test fails."""
    root.mkdir()
    with ExitStack() as stack:
        redis = None
        if "Redis" in kind:
            redis = Redis(root)
            stack.callback(redis.kill)
            redis("CONFIG", "SET", "appendfsync", "always")
        project = Project(root.resolve())
        project.env["HURRY"] = hurry
        project.write("train.sh", TRAIN)
        project.write("train.py", WRAPPER)
        project.write("counterless.sh", counterless.TRAIN)
        project.write("learn.sh", LEARN)
        stack.callback(project.close)
        run = project.follow(spec_of(kind, step, redis), "--json")
        try:
            yield run, redis
        except BaseException:
            shutil.copytree(
                run.folder, root / "failed-run", ignore=shutil.ignore_patterns("*.sock")
            )
            raise
        assert not redis or redis.contents() == {}
    shutil.rmtree(root)


def brief(text):
    """Which attempt made a save may differ, and with it a value's third digit."""
    text = re.sub(r"(?<= 0\.\d\d)\d", "", text)
    text = re.sub(r" attempt=\d+", "", text)
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return text if len(text) < 200 else f"{text[:24]}... {digest}"


def outcome_of(run):
    """From each habit and number to its task's row, with its files."""
    files = run.pull("--checkpoints")
    outcome = {}
    for row in run.results():
        if row["state"] == "cancelled":  # A stop gives an item back to Redis.
            continue
        key = (row["params"].get("habit"), int(row["item"] or row["params"]["n"]))
        assert row["state"] == "succeeded", row
        assert key not in outcome, f"{key} has two results"
        prefix = f"{row['task']}/"
        own = {p.removeprefix(prefix): text for p, text in files.items() if p.startswith(prefix)}
        outcome[key] = row | {"files": own}
    return outcome


def undisturbed(folder, kind, step):
    with started(folder / f"{kind} {step}", kind, step, hurry="yes") as (run, _):
        run.client.wait()
        outcome = outcome_of(run)
    habits = [None] if "chain" in kind else counterless.HABITS if kind == COUNTERLESS else HABITS
    assert {key: row["value"] for key, row in outcome.items()} == {
        (habit, n): float(f"0.1{n}") for habit in habits for n in numbers_of(kind)
    }
    for (habit, n), row in outcome.items():
        if habit:
            assert row["files"]["final"].startswith(f"{habit} {n} {2 + n % 2} 1\n")
        else:
            assert row["files"]["final"].split() == [str(seen) for seen in range(1, n + 1)]
    return outcome


def compare(run, expected):
    outcome = outcome_of(run)
    assert outcome.keys() == expected.keys()
    for key, row in outcome.items():
        right = expected[key]
        found, wanted = (
            (one["metrics"].get("loss"), {path: brief(text) for path, text in one["files"].items()})
            for one in (row, right)
        )
        if row["value"] != right["value"] or found != wanted:
            raise AssertionError(
                f"task {row['task']} {key} ended with\n  {row['value']}, {found}\nand not\n  "
                f"{right['value']}, {wanted}\nIts log:\n{run.log(row['task'])}"
            )
    assert run.status()["best"]["value"] == min(row["value"] for row in outcome.values())


def check_the_pulls_that_were_cut_off(run, folder):
    whole = {path: text.encode() for path, text in run.pull().items()}
    left = read_tree(folder) if folder.exists() else {}
    assert [path for path in left.keys() & whole.keys() if left[path] != whole[path]] == []
    run.do("pull", folder)
    assert {path: data for path, data in read_tree(folder).items() if path[0] != "."} == whole


def survive(folder, seed, expected):
    """One run, whose variant follows from the seed. Returns the count of each kind of fault."""
    kind, step = VARIANTS[seed % len(VARIANTS)]
    root, chaos = folder / str(seed), None
    try:
        with started(root, kind, step) as (run, redis):
            chaos = Chaos(run, seed, root / "pulled", redis)
            chaos.mean_gap_seconds *= 2.5 if kind == COUNTERLESS else 1
            chaos.run_to_the_end()
            if kind == COUNTERLESS:
                counterless.check_curves(run)
            compare(run, expected)
            check_the_pulls_that_were_cut_off(run, chaos.pulled)
    except Exception as error:
        history = "\n".join(chaos.history if chaos else [])
        raise AssertionError(
            f"seed {seed}, a {kind} with step {step}, in {root}: {error}\nFaults:\n{history}"
        ) from error
    return chaos.faults


@pytest.mark.parametrize("seed", [0, 7, 2, 9, 4, 5], ids=KINDS)
def test_a_run_under_random_faults_ends_as_an_undisturbed_one(tmp_path, seed):
    expected = undisturbed(tmp_path, *VARIANTS[seed])
    # On a busy machine a run can end before much has befallen it.
    seeds = range(seed, 100, len(VARIANTS))
    roles = {"preloader"} if "preloaded" in VARIANTS[seed][0] else set()
    so_far = itertools.accumulate(survive(tmp_path, seed, expected) for seed in seeds)
    assert any(hits.total() >= 15 and roles <= {role for role, _ in hits} for hits in so_far)


@pytest.mark.slow
@pytest.mark.local_only
@pytest.mark.parametrize("habit", ["print-first", "save-first", "own-folder", "seldom"])
def test_a_sweep_that_pauses_trials_ends_with_undisturbed_curves_and_its_winner(project, habit):
    """The faults begin once a trial is paused, and are spread over the rest of the sweep."""
    run = project.follow(pausing.spec_of(12, habit, parallel=3), "--json")
    run.client.expect("doubtful trials are paused")
    seed = int(os.environ.get("CHAOS_SEED", 0))
    chaos = Chaos(run, seed, project.root / "pulled", mean_gap_seconds=0.4)
    chaos.run_to_the_end()
    print("\n".join(chaos.history))
    assert chaos.faults.total() >= 10
    pausing.check_results(run, may_lose_output=True)


@pytest.mark.slow
def test_nothing_is_wrong_lost_or_doubled_in_ten_thousand_faults(tmp_path, capsys):
    wanted = int(os.environ.get("CHAOS_FAULTS", 10_000))
    first_seed = int(os.environ.get("CHAOS_SEED", 100))
    at_once = min(int(os.environ.get("CHAOS_RUNS", 8)), wanted)
    expected = [undisturbed(tmp_path, *variant) for variant in VARIANTS]
    seeds, going, faults, failures = itertools.count(first_seed), set(), Counter(), []
    with ProcessPoolExecutor(at_once, multiprocessing.get_context("fork")) as pool:
        while (needs_more := faults.total() < wanted and not failures) or going:
            for seed in itertools.islice(seeds, at_once - len(going) if needs_more else 0):
                going.add(pool.submit(survive, tmp_path, seed, expected[seed % len(VARIANTS)]))
            ended, going = wait(going, return_when=FIRST_COMPLETED)
            for job in ended:
                if job.exception():
                    failures.append(str(job.exception()))
                else:
                    faults += job.result()
    with capsys.disabled():
        print(f"\n{faults.total()} faults in {next(seeds) - first_seed} runs")
        for (role, fault), count in sorted(faults.items()):
            print(f"{count:6} {role} {fault}")
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
