"""Items that go in order, each from the checkpoint of the one before."""

import pytest

ITEMS = [*"abcd"]


def chain(then="", items=ITEMS, batch=1, **keys):
    """The model is the items applied so far. `then` runs after it is saved, with it in $model."""
    mine = 'echo "$DROVER_ITEM"' if batch == 1 else 'cat "$DROVER_ITEMS_FILE"'
    script = f"""
        cd "$DROVER_CHECKPOINT_DIR"
        {mine} | tr -d '\\n' >>model
        model=$(cat model)
        cp model "$DROVER_OUTPUT_DIR"
        {then}
    """
    return {"script": script, "items": {"list": items, "batch": batch}, "chain": True, **keys}


def assert_each_applied_once(run):
    assert run.pull("--checkpoints") == {
        "1/model": "a",
        "2/model": "ab",
        "3/model": "abc",
        "4/model": "abcd",
        "4/checkpoint/model": "abcd",
    }


@pytest.mark.both
def test_a_retry_starts_from_the_checkpoint_that_its_item_started_from(project):
    run = project.finish(chain("test $DROVER_TASK.$DROVER_ATTEMPT != 3.1"))
    assert run.column("attempts") == [1, 1, 2, 1]
    assert_each_applied_once(run)


@pytest.mark.parametrize("victims", ["task", "agent runner", "coordinator", "coordinator agent"])
def test_a_kill_in_the_middle_of_an_item_applies_it_once(project, gates, victims):
    run = project.follow(chain("test $DROVER_TASK != 2 || hold"))
    gates.wait("2.1")
    run.kill(*victims.split(), task=2)
    gates.open("all")
    run.client.wait()
    assert_each_applied_once(run)


def test_what_an_item_saves_as_it_is_stopped_is_dropped(project, gates):
    run = project.start(chain("trap 'echo ! >>model; exit 0' TERM; test $DROVER_TASK != 2 || hold"))
    gates.wait("2.1")
    run.do("stop")
    project.write("trial.yaml", chain())
    run.do("resume", "--update")
    assert_each_applied_once(run)


def test_a_failed_item_halts_the_chain_until_it_is_retried(project):
    run = project.finish(chain('test "$model" != ab', retries=1), code=1)
    assert run.outcomes() == [("succeeded", 1), ("failed", 2)]
    assert "task 2 (b) failed" in run.client.err
    run.do("resume", code=1)
    assert run.outcomes() == [("succeeded", 1), ("failed", 2)]
    project.write("trial.yaml", chain())
    run.do("retry", "--update")
    assert_each_applied_once(run)


def test_an_item_that_saves_nothing_passes_the_checkpoint_on(project):
    spec = chain()
    spec["script"] = 'test "$DROVER_ITEM" != b || exit 0' + spec["script"]
    assert project.finish(spec).pull()["4/model"] == "acd"


def marked_chain(complete, second):
    """The second item runs `second` in place of `save`, until the gate `mended` is open."""
    script = f"""
        cd "$DROVER_CHECKPOINT_DIR"
        model=$(find . -name model -exec cat {{}} +)$DROVER_ITEM
        place={"step-$DROVER_TASK" if "/" in complete else "."}
        write() {{ mkdir -p $place; printf %s $model >$place/model; }}
        save() {{ rm -rf ./*; write; touch $place/done; }}
        note $model
        if [ $DROVER_ITEM != b ] || [ -e "$E2E_GATES/mended.open" ]; then save; else {second}; fi
    """
    keys = {"checkpoint": {"complete": complete}} if complete else {}
    return {"script": script, "items": {"list": [*"abc"]}, "chain": True, "retries": 0, **keys}


@pytest.mark.parametrize(
    ("complete", "second", "cause"),
    [
        ("done", "rm done; write", "model has no marker done"),
        ("done", "write", "rewritten, but not their marker done"),
        ("*/done", "write", "step-2/model has no marker */done"),
        ("*/done", "save; mkdir last; touch last/weights", "last/weights has no marker"),
        ("done", "rm model", "it removed model"),
        ("", "rm ./*", "it emptied"),
        ("", "rm ./*; echo done >train.log", "it emptied"),
    ],
)
def test_an_item_that_leaves_no_whole_checkpoint_halts_the_chain(
    project, gates, complete, second, cause
):
    run = project.finish(marked_chain(complete, second), code=1)
    assert run.column("state") == ["succeeded", "failed"]
    assert cause in run.client.err
    assert "drover retry" in run.client.err
    gates.open("mended")
    run.do("retry")
    assert gates.notes() == ["a", "ab", "ab", "abc"]


@pytest.mark.parametrize(
    ("complete", "second", "last"),
    [("done", "true", "ac"), ("*/done", "save; mkdir logs; echo >logs/train.log", "abc")],
)
def test_a_marker_is_not_needed_where_nothing_is_lost(project, gates, complete, second, last):
    project.finish(marked_chain(complete, second))
    assert gates.notes()[-1] == last


def test_resume_args_come_from_the_second_item_on(project, gates):
    project.finish(chain('note "$model" "$@"', ["a", "b"], resume_args="--resume"))
    assert gates.notes() == ["a", "ab --resume"]


def test_a_split_batch_keeps_the_order(project):
    items = [*"abcdefghij"]
    run = project.finish(chain("! grep -q f model || exit 1", items, 4, retries=0), code=1)
    assert [task["items"] for task in run.results() if task["state"] == "failed"] == [["f"]]
    assert max(run.pull().values()) == "abcde"
    project.write("trial.yaml", chain("", items, 4))
    run.do("retry", "--update")
    assert max(run.pull().values()) == "abcdefghij"


def test_a_chain_is_never_parallel(project, gates):
    assert "one task at a time" in project.refuse(chain(parallel=2))
    run = project.start(chain("hold"))
    gates.wait("1.1")
    run.do("scale", 3, code=None)
    assert run.status()["parallel"] == 1
    gates.open("all")
    assert_each_applied_once(run.wait())


def test_a_chain_that_saves_nothing_says_so(project):
    run = project.finish(chain("rm model"))
    assert run.client.err.count("left no checkpoint") == 1


def test_only_the_last_good_checkpoint_is_kept_and_results_keep_their_order(project):
    script = "test $model != abc || echo loss=nan; test $model = abc || echo loss=-$DROVER_TASK"
    run = project.finish(chain(script, metric={"name": "loss"}), code=1)
    assert [path for path in run.pull("--checkpoints") if "checkpoint" in path] == [
        "2/checkpoint/model"
    ]
    assert [line.split()[0] for line in run.do("results").out.splitlines()[1:]] == ["1", "2", "3"]
    assert run.status()["best"]["command"] is None
