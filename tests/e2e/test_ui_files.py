"""The files and the commands in a task's details, in a real browser."""

import pytest
from harness import sweep
from harness.browser import fetch, serve

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

HOSTILE = "<img src=x onerror=alert(1)>'\"&amp; `a`"


@pytest.mark.parametrize("kind", ["ui", pytest.param("report", marks=pytest.mark.slow)])
def test_a_failed_trial_lists_its_files_and_its_commands_work(project, browser, kind):
    script = r"""
        test $DROVER_TASK = 2 || exit 0
        mkdir a; (cd a; seq 300 | xargs touch)
        head -c 2048 /dev/zero >model.pt; echo >"$NAME"; echo >"$(printf 'z\377')"
        ln -s model.pt best; echo 1 >"$DROVER_CHECKPOINT_DIR/step"; exit 1
    """
    run = project.finish(sweep(2, script, retries=0, env={"NAME": HOSTILE}), code=1)
    run.do("report")
    page = serve(project, "trial") if kind == "ui" else (project.folder / "trial.html").as_uri()
    browser.open(page)
    browser.click("#tasks .rows .row", "succeeded")
    assert "To fetch" not in browser.expect("#files", "It left none.", "drover rerun trial 1")

    browser.click("#tasks .rows .row", "failed")
    listed = 200 if kind == "ui" else 50
    browser.expect("#files", "Files · 305, 2 KiB", f"and {305 - listed} more")
    rows = browser.texts("#files li")
    assert len(rows) == listed
    assert rows[:7] == [
        f"{HOSTILE}\n1 B",
        "best → model.pt\nlink",
        "model.pt\n2 KiB",
        "z\ufffd\n1 B",
        "checkpoint/step\n2 B",
        "a/1\n0 B",
        "a/2\n0 B",
    ]
    pull, rerun = browser.texts("#files .command")
    project.shell(pull)
    assert (project.folder / "trial/2/checkpoint/step").exists()
    assert "Its output is in" in project.shell(f"! {rerun}").err


@pytest.mark.slow
def test_the_list_of_100_000_files_is_short(project):
    output = project.finish(sweep(1, "mkdir a; echo >z")).folder / "outputs/1-1"
    for number in range(100000):  # A trial's own would each be written to the disk.
        (output / f"a/{number}").touch()
    asked = {"run": "trial", "what": "files", "with": '{"task": 1, "limit": 1000000}'}
    listing = fetch(serve(project), "ask", **asked)
    assert (listing["count"], len(listing["files"])) == (100001, 200)
    assert listing["files"][0] == {"path": "z", "size": 1}
