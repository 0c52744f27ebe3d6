"""A script that appends to a working file ends with the same score and lines after a stop."""

import pytest
from harness import sweep, until

SCORE = {"metric": {"name": "acc", "goal": "maximize"}}
COUNT = "echo acc=$(wc -l <log.txt)"
LINES = "1\n2\n3\n4\n"


def loop(body, epochs="1 2 3 4"):
    """It holds after its third epoch, in its first attempt."""
    return f"for n in {epochs}; do {body}; test $n.$DROVER_ATTEMPT != 3.1 || hold; done\n"


def stop_and_resume(project, gates, script, **keys):
    run = project.start(sweep(1, script, retries=0, **SCORE | keys))
    gates.wait("1.1")
    run.do("stop")
    run.do("resume")
    return run


@pytest.mark.parametrize(
    "body",
    [
        pytest.param("echo $n >>log.txt", marks=pytest.mark.both),
        "echo x >>log.txt",
        "echo $(date +%T.%N) epoch $n loss 0.$$ >>log.txt; echo $n >best.pt",
        "echo epoch=$n; echo $$ >>log.txt",
    ],
    ids=["counted", "alike", "with times", "only printed"],
)
def test_a_score_from_an_appended_file_is_that_of_an_undisturbed_run(project, gates, body):
    run = stop_and_resume(project, gates, loop(body) + COUNT)
    assert run.column("value") == [4]
    assert run.pull()["1/log.txt"].count("\n") == 4
    assert run.column("attempts") == [3]


@pytest.mark.local_only
def test_reading_through_the_descriptor_that_appends_counts(project, gates):
    read = "f = open('log.txt', 'a+'); f.seek(0); print('acc=%d' % len(f.readlines()))"
    project.write("probe", "x")
    before = (project.folder / "probe").stat().st_atime_ns
    run = stop_and_resume(project, gates, loop("echo $n >>log.txt") + f'python3 -c "{read}"')
    (project.folder / "probe").read_text()
    if (project.folder / "probe").stat().st_atime_ns == before:
        pytest.skip("this file system keeps no times of access")
    assert run.column("value") == [4]


def test_an_attempt_that_read_stale_lines_is_ended_early(project, gates):
    body = f"echo $n >>log.txt; {COUNT}; test $n.$DROVER_ATTEMPT != 2.2 || hold never"
    run = stop_and_resume(project, gates, loop(body))
    assert run.column("value") == [4]
    assert run.pull() == {"1/log.txt": LINES}


@pytest.mark.parametrize(
    ("start", "submitted", "kept"),
    [
        ("", None, ""),
        ("echo starting >>log.txt", None, "starting\n"),
        ("test -e log.txt || echo epoch >log.txt", None, "epoch\n"),
        ("", "by hand\n", "by hand\n"),
        (": >log.txt", None, ""),
    ],
    ids=["plain", "a first line", "a header", "a submitted file", "written anew"],
)
def test_a_file_that_is_never_read_loses_the_old_lines_without_another_attempt(
    project, gates, start, submitted, kept
):
    if submitted:
        project.write("log.txt", submitted)
    script = f"{start}\n" + loop("echo epoch=$n acc=$n; echo $n >>log.txt")
    run = stop_and_resume(project, gates, script)
    assert run.pull() == {"1/log.txt": kept + LINES}
    assert run.column("attempts") == [2]


@pytest.mark.local_only
def test_a_commit_does_not_count_as_reading(project, gates):
    body = "echo $n >>scores; echo acc=$n; test $n.$DROVER_ATTEMPT != 3.2 || hold again"
    run = project.start(sweep(1, loop(body), **SCORE))
    gates.wait("1.1")
    run.do("stop")
    run.do("resume", "--detach")
    gates.wait("again")
    twice = f"checkpoints/1-2{'?' * 9}/*/scores"
    until(lambda: any(project.home.rglob(twice)), "a commit of the second attempt")
    gates.open("again")
    run.wait()
    assert run.pull() == {"1/scores": LINES}
    assert run.column("attempts") == [2]


@pytest.mark.parametrize("named", [{"file": "m.csv"}, {}], ids=["named", "found"])
@pytest.mark.parametrize(("score", "attempts"), [("$n", 2), ("$(grep -vc acc m.csv)", 3)])
def test_a_file_of_metrics_loses_the_old_rows(project, gates, named, score, attempts):
    script = "test -e m.csv || echo epoch,acc >m.csv\n" + loop("echo $n,$n >>m.csv; echo acc=$n")
    run = stop_and_resume(
        project, gates, script + f"echo 5,{score} >>m.csv", metric=SCORE["metric"] | named
    )
    assert run.pull() == {"1/m.csv": "epoch,acc\n1,1\n2,2\n3,3\n4,4\n5,4\n"}
    assert run.column("attempts") == [attempts]


@pytest.mark.parametrize(
    ("state", "body"),
    [
        ("last", "echo x >>log.txt"),
        ("../last", "echo $n >>log.txt"),
        ("../last", "echo epoch=$n; echo x >>log.txt"),
    ],
    ids=["from its folder", "its lines go on", "its epochs go on"],
)
def test_a_script_that_resumes_keeps_its_lines(project, gates, state, body):
    script = f"echo starting >>log.txt; done=$(cat {state} || echo 0)\n"
    script += loop(f"{body}; echo $n >{state}", "$(seq $((done + 1)) 8)")
    # With a metric, its only report might be the second of two, and the task would run again.
    script += "echo lines=$(grep -vc starting log.txt)"
    run = stop_and_resume(project, gates, script, metric=None)
    assert run.log().endswith("lines=8\n")
    assert run.pull()["1/log.txt"].count("\n") == 10
    assert run.column("attempts") == [2]


def test_a_first_line_alone_does_not_show_that_a_script_began_anew(project, gates):
    script = "echo starting >>log.txt; done=$(cat ../last || echo 0)\n"
    script += loop("echo $n >../last; last=$n", "$(seq $((done + 1)) 4)")
    run = stop_and_resume(project, gates, script + "cat log.txt; echo acc=$last")
    assert run.column("value") == [4]
    assert run.column("attempts") == [2]
