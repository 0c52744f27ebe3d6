"""Runs that an earlier release stored can be opened by every later release."""

import hashlib
import json
import shutil
import signal
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from harness.browser import fetch, listed
from harness.project import sweep

pytestmark = pytest.mark.local_only

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures/format-1"
STORED_PROJECT = Path("/var/tmp/project.Fx1")


def as_stored(path):
    """A text in a revision's blob, as it appears in the dump."""
    text = bytes(path) + b"\0"
    return (struct.pack("<I", len(text)) + text).hex().upper()


def stored_format(run):
    with closing(sqlite3.connect(run.folder / "state.db")) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def unpack(project, name, edit=(b"", b"")):
    """If the run comes with its project's folder, the test's own takes that one's place.
    `edit` is a text of the stored file, and another of the same length to put in its place."""
    run = project.run(name)
    shutil.copytree(FIXTURES / name, run.folder, symlinks=True)
    dump = (run.folder / "state.sql").read_text()
    dump = dump.replace(*(text.hex().upper() for text in edit))
    if (FIXTURES / "projects" / name).exists():
        shutil.copytree(FIXTURES / "projects" / name, project.folder, dirs_exist_ok=True)
        for path in (".", "s.yaml"):
            dump = dump.replace(as_stored(STORED_PROJECT / path), as_stored(project.folder / path))
        for link in [path for path in run.folder.rglob("*") if path.is_symlink()]:
            target = project.folder / link.readlink().relative_to(STORED_PROJECT)
            link.unlink()
            link.symlink_to(target)
    with closing(sqlite3.connect(run.folder / "state.db")) as database:
        database.executescript(dump)
    assert stored_format(run) == 1
    return run


def restore(project, name, state="stopped", **options):
    run = unpack(project, name, **options)
    assert project.names() == [name]
    assert run.status()["state"] == state
    return run


def test_a_run_of_format_1_opens_and_resumes(project):
    run = restore(project, "stored")
    assert run.outcomes() == [("succeeded", 1), ("failed", 1), ("pending", 1)]
    assert run.column("reason")[1] == "exit status 3: out of luck"
    assert run.results()[0]["metrics"] == {"epoch": 1, "loss": 0.1}
    assert run.log(1) == "epoch=1 loss=0.1\n"
    assert run.log(2) == "epoch=1 loss=0.2\nout of luck\n"
    assert run.pull("--checkpoints") == {"1/model": "weights\n", "3/checkpoint/state": "saved\n"}

    run.do("resume", code=1)
    assert run.outcomes()[2:] == [("succeeded", 2), ("succeeded", 1)]
    assert run.column("value") == [0.1, None, 0.3, 0.4]


def test_a_run_of_format_1_takes_an_added_trial(project):
    run = restore(project, "stored")
    assert run.do("add", "--json", "role=new").json["tasks"] == [4]
    roles = [params["role"] for params in run.wait(1).column("params")]
    assert (roles[3], len(roles), len({*roles})) == ("new", 5, 5)


def test_the_curves_code_and_prepared_folder_of_format_1_serve_later_trials(project):
    run = restore(project, "curves")
    assert (run.status()["revision"], run.status()["total"]) == (2, 3)

    run.do("resume")
    _, resumed, late = run.results()
    # Its best report was made before the stop, and so were those of the late one's rivals.
    assert (resumed["state"], resumed["value"], resumed["metrics"]["loss"]) == (
        "succeeded",
        0.1,
        0.4,
    )
    assert late["reason"] == "at epoch 1, its loss of 0.9 was not among the best 2 of 3"
    assert run.log(3).startswith("prepared\n")
    assert run.pull() == {"1/model": "weights\n"}


def test_a_chain_of_format_1_goes_on_from_its_item_and_checkpoint(project):
    run = restore(project, "chain")
    assert run.status()["items"] == {"total": 3, "done": 1, "failed": 0}
    run.do("resume")
    assert run.column("item") == ["a", "b", "c"]
    assert run.pull("--checkpoints") == {"3/checkpoint/seen": "a\nb\nc\n"}


def test_a_finished_sweep_of_format_1_opens_whole_and_takes_more_trials(project):
    run = restore(project, "finished", "succeeded")
    assert run.column("value") == [0.55, 0.75, 0.2]
    assert run.log(2) == "epoch=1 acc=0.5\nepoch=2 acc=0.75\n"
    assert run.pull("--checkpoints") == {
        f"{task}/{path}": f"{text} {n}\n"
        for task, n in [(1, 1), (2, 5), (3, 2)]
        for path, text in [("model", "weights"), ("checkpoint/state", "saved")]
    }
    assert list(run.pull("--best").values()) == ["weights 5\n"]

    run.do("resume", "--set", "parameters.n=[1, 5, 2, 7]")
    assert run.outcomes() == [("succeeded", 1)] * 4
    assert run.column("value") == [0.55, 0.75, 0.2, 0.85]
    assert list(run.pull("--best").values()) == ["weights 7\n"]
    assert stored_format(run) == 2


def test_a_run_of_format_1_keeps_the_threads_that_it_had(project):
    run = restore(project, "finished", "succeeded")
    script = "script=echo epoch=1 acc=1 ${OMP_NUM_THREADS-unset}"
    run.do("resume", "--set", "parameters.n=[1, 5, 2, 7, 8]", "--set", script)
    assert run.log(4) == "epoch=1 acc=1 unset\n"


def test_a_run_of_format_1_with_a_target_and_no_goal_goes_on_minimizing_its_accuracy(project):
    run = restore(project, "finished", "succeeded", edit=(b"goal: maximize", b"target: 0.0001"))
    run.do("resume", "--set", "retries=1")
    project.write(
        "s.yaml",
        (project.folder / "s.yaml").read_text().replace("goal: maximize", "target: 0.0001"),
    )
    run.do("resume", "--update")
    assert (run.status()["revision"], run.status()["metric"]["goal"]) == (3, "minimize")


def test_a_finished_sweep_of_format_1_is_judged_by_require(project):
    run = restore(project, "finished", "succeeded")
    run.do("resume", "--set", "require=acc < 0.7 and epoch > 0")
    assert run.outcomes() == [("succeeded", 1)] * 3
    assert run.results()[1]["excluded"] == "misses `require`: acc=0.75, epoch=2"
    assert run.status()["best"]["task"] == 1


def test_a_finished_sweep_of_format_1_takes_another_summary(project):
    run = restore(project, "finished", "succeeded")
    run.do("resume", "--set", "metric.summary=last")
    assert run.outcomes() == [("succeeded", 1)] * 3
    assert run.column("value")[:2] == [0.55, 0.75]


def test_trials_of_format_1_that_worked_in_place_go_on_from_their_own_files(project):
    run = restore(project, "in-place")
    assert run.outcomes() == [("succeeded", 1), ("pending", 1)]

    run.do("resume")
    assert run.outcomes() == [("succeeded", 1), ("succeeded", 2), ("succeeded", 1)]
    assert run.column("value") == [0.11, 0.12, 0.13]
    assert "from 2\nepoch=3 loss=0.12\n" in run.log(2)
    assert [(project.folder / f"last-{n}").read_text() for n in (1, 2, 3)] == ["4\n"] * 3
    assert stored_format(run) == 2


def test_an_isolated_run_of_format_1_keeps_its_code_links_and_outputs(project):
    run = restore(project, "isolated")
    assert run.pull() == {"1/ckpt/best.pt": "1 from samples\n"}

    project.write("train.sh", "exit 3")
    assert (run.do("rerun", 1).out, stored_format(run)) == (run.log(1), 1)
    run.do("resume")
    assert run.outcomes() == [("succeeded", 1), ("succeeded", 2), ("succeeded", 1)]
    # The best report of task 2 was made before the stop.
    assert run.column("value") == [0.11, 0.12, 0.13]
    assert run.pull() == {f"{n}/ckpt/best.pt": f"{n} from samples\n" for n in (1, 2, 3)}
    assert not (project.folder / "ckpt").exists()
    assert stored_format(run) == 2


def digests(run):
    """The lock and the coordinator's log hold nothing of the run, and a socket is no file."""
    return {
        str(path.relative_to(run.folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in run.folder.rglob("*")
        if path.is_file() and path.name not in ("lock", "drover.log")
    }


def look_through_the_page(run):
    server = run.project.spawn("ui")
    server.expect("\n")
    url = server.out.strip()
    assert run.name in listed(url)
    for what in ("status", "tasks"):
        assert fetch(url, "ask", run=run.name, what=what, **{"with": json.dumps({})})
    server.signal(signal.SIGINT)
    server.wait(None)


def assert_looking_changes_nothing(run, has_metric):
    project = run.project
    looks = {
        "ls": lambda: project.drover("ls"),
        "status": lambda: run.do("status"),
        "results": lambda: run.do("results"),
        "curves": lambda: run.do("curves", code=0 if has_metric else None),
        "logs": lambda: run.do("logs", "1"),
        "top": lambda: run.do("top"),
        "pull": lambda: run.do("pull", str(project.root / "pulled"), "--checkpoints", code=None),
        "report": lambda: run.do("report", str(project.root / "report.html")),
        "ui": lambda: look_through_the_page(run),
    }
    before = digests(run)
    for command, look in looks.items():
        look()
        project.wait_until_idle()
        assert digests(run) == before, f"`{command}` changed the run's files"


def assert_resumes_and_is_removed(run):
    run.do("resume", code=None)
    assert run.status()["tasks"]["pending"] == 0
    assert run.status()["state"] in ("succeeded", "failed")
    run.project.wait_until_idle()
    assert stored_format(run) == 2
    run.do("rm", "--yes")
    assert not run.folder.exists()


@pytest.mark.parametrize("name", sorted(path.parent.name for path in FIXTURES.glob("*/state.sql")))
def test_looking_at_a_run_of_format_1_does_not_migrate_it(project, name):
    run = unpack(project, name)
    assert_looking_changes_nothing(run, has_metric=name != "chain")
    assert stored_format(run) == 1
    assert_resumes_and_is_removed(run)


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_looking_at_a_run_of_the_current_format_does_not_rewrite_it(project, ending):
    script = 'echo "loss=0.$DROVER_TASK"; [ "$DROVER_TASK" = 1 ] || hold last'
    run = project.start(sweep(2, script, metric={"name": "loss"}, parallel=1))
    project.gates.wait("last")
    if ending == "stopped":
        run.do("stop", "--now")
    else:
        run.kill("coordinator", "agent", task=2)
        assert (run.folder / "state.db-wal").stat().st_size > 0
    project.wait_until_idle()
    (run.folder / "incoming/1").mkdir(parents=True, exist_ok=True)
    (run.folder / "incoming/1/part").write_text("of an upload that was cut short")

    assert_looking_changes_nothing(run, has_metric=True)
    project.gates.open("last")
    assert_resumes_and_is_removed(run)
