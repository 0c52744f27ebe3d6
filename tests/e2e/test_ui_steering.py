"""What the page shows of changes by hand, of stalled tasks and of `finish`."""

import pytest
from harness import pausing, sweep, until
from harness.browser import serve

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer, pytest.mark.slow]

LOSS = {"name": "loss"}


def states(browser):
    """By task, the state and the tags."""
    parts = "[row.firstChild, ...row.children[1].children].map((part) => part.innerText)"
    rows = browser.evaluate(f"[...document.querySelectorAll('.rows .row')].map((row) => {parts})")
    return {int(number): ", ".join(labels) for number, *labels in rows}


def expect_states(browser, expected):
    until(lambda: states(browser) == expected, f"the states {expected}")


def test_the_page_follows_changes_by_hand(project, gates, browser):
    run = project.start(sweep(3, 'echo "loss=$DROVER_PARAM_N"; hold', metric=LOSS, parallel=2))
    gates.wait("1.1", "2.1")
    browser.open(serve(project, "trial"))
    browser.expect("#filters", "running")
    run.do("pause", "1")
    gates.wait("3.1")
    run.do("add", "n=9")
    expect_states(browser, {1: "paused, by hand", 2: "running", 3: "running", 4: "pending, added"})
    run.do("cancel", "4")
    run.do("cancel", "2")
    expect_states(
        browser, {1: "paused, by hand", 2: "cancelled", 3: "running", 4: "cancelled, added"}
    )

    browser.click("#filters .chip", "cancelled")
    browser.click("#filters .chip", "added")
    expect_states(browser, {4: "cancelled, added"})
    browser.click("#filters button", "Clear")
    browser.click("#steering summary", "cancelled task 2")
    changes = browser.texts("#steering li")
    actions = ["cancelled task 2", "cancelled task 4", "n=9", "paused task 1"]
    assert all(action in change for action, change in zip(actions, changes, strict=True)), changes
    browser.click("#steering li:last-child button")
    expect_states(browser, {1: "paused, by hand"})
    run.do("resume", "1")
    expect_states(browser, {1: "running"})


def test_a_pause_by_rule_is_not_one_by_hand(project, gates, browser):
    project.follow(pausing.spec_of(3, held=3))
    gates.wait("3.1")
    browser.open(f"{serve(project, 'trial')}?state=paused")
    until(lambda: set(states(browser).values()) == {"paused"}, "a paused row")


def test_a_stalled_trial_says_how_to_look_inside(project, browser):
    project.override(stall_ms=400, sample_ms=100)
    run = project.start(sweep(2, "[ $DROVER_TASK = 1 ] || exec sleep 1000", parallel=1))
    browser.open(serve(project, "trial"))
    browser.expect("#summary", "Trial 2 is stalled", "drover exec trial 2", "drover cancel trial 2")
    browser.type("#search", "state=stalled")
    expect_states(browser, {2: "running, stalled"})
    browser.click("#tasks .rows .row", "Idle for")
    browser.expect("#detail", "stalled", "drover exec trial 2")
    run.do("cancel", "2")
    expect_states(browser, {})
    assert "stalled" not in browser.texts("#summary")[0]


def test_finish_is_shown_but_is_no_trial(project, gates, browser):
    spec = sweep(2, 'echo "loss=$DROVER_TASK"', metric=LOSS, finish="sh finish.sh")
    project.write(
        "finish.sh", 'until [ -e "$E2E_GATES/end.open" ]; do sleep 0.1; done; echo acc=0.5'
    )
    project.start(spec)
    browser.open(serve(project, "trial"))
    browser.expect("#stages", "Finish running for Trial 1")
    gates.open("end")
    browser.expect("#stages", "Finish succeeded for Trial 1", "acc=0.5", "drover logs trial finish")
    browser.expect("#summary", "2 / 2")
    assert browser.texts("#filters .chip") == ["succeeded\n2"]
    assert states(browser) == {1: "succeeded", 2: "succeeded"}
    assert "acc" not in browser.texts("#tasks .head")[0]
