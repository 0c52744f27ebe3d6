"""The page of `drover ui` and `drover report`, in a real browser."""

import pytest
from harness import pausing, sweep, until
from harness.browser import serve
from harness.older import older_coordinator

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

# The loss is x + y / 100, after two worse reports.
GRID = {
    "script": 'for e in 3 2 0; do echo "loss=$((DROVER_PARAM_X + e)).0$DROVER_PARAM_Y"; done',
    "metric": {"name": "loss"},
    "parallel": 2,
    "parameters": {"x": {"values": [*range(1, 21)]}, "y": {"values": [1, 2, 3]}},
}
LOSS = {"name": "loss"}
HOSTILE = "</script><!--<img src=//a.test/ onerror=alert(1)>'\"&amp;"
PARALLEL = "#parallel [role=img]"


def pixels(browser, selector):
    return browser.evaluate("arguments[0].toDataURL()", browser.find(selector))


def first(browser, column):
    return next(iter(browser.column(column)), None)


def lines_of(browser, card):
    """The numbers that Chart.js has drawn, as a list of values for each line."""
    lines = "Chart.getChart(arguments[0]).data.datasets.map((line) => line.data.map((p) => p.y))"
    return browser.evaluate(lines, browser.find(f"{card} canvas"))


def check_the_results(browser):
    browser.expect("#summary", "succeeded", "60 / 60", "Best loss\n1.01")
    assert browser.column("loss")[:4] == ["1.01", "1.02", "1.03", "2.01"]
    browser.expect("#curves .legend", "#1")
    assert lines_of(browser, "#curves")[0] == [4.01, 3.01, 1.01]
    assert set(*lines_of(browser, "#best")) == {1.01}
    assert browser.expect("#importance li", "%").split()[0] == "x"


def check_the_controls(browser):
    best = browser.find("#best canvas")
    browser.click("#best button", "zoom")
    assert 10 < browser.evaluate("Chart.getChart(arguments[0]).scales.y.max", best) < 11
    browser.click("#best button", "zoom")

    browser.click("#tasks .head button", "loss")
    assert first(browser, "loss") == "20.03"
    browser.click("#tasks .head button", "y")
    assert browser.column("y") == ["1"] * 20
    browser.evaluate("document.querySelector('.scroller').scrollTop = 1e6")
    until(lambda: browser.column("y") == ["3"] * 20, "the last rows")

    # The first axis has x from 20 at the top down to 1, and the second has y = 2 in its middle.
    unbrushed = pixels(browser, "#best canvas")
    browser.drag(PARALLEL, (64, 30), (64, 60), (64, 95))
    browser.expect("#matches", "15 of 60")
    until(lambda: set(browser.column("x")) == {"16", "17", "18", "19", "20"}, "the brushed rows")
    until(lambda: lines_of(browser, "#curves")[0][-1] == 16.01, "the brushed curves")
    until(lambda: pixels(browser, "#best canvas") != unbrushed, "dimmed dots")
    middle = browser.find(PARALLEL).size["width"] // 2
    browser.drag(PARALLEL, (middle, 140), (middle, 160), (middle, 180))
    until(lambda: browser.column("y") == ["2"] * 5, "both brushes")
    browser.drag(PARALLEL, (64, 250))
    browser.expect("#matches", "20 of 60")
    browser.find("#filters input").send_keys("x=17")
    until(lambda: browser.column("loss") == ["17.02"], "one row")
    browser.click("#tasks .rows .row")
    browser.expect("#detail .log", "loss=20.02\nloss=19.02\nloss=17.02")
    browser.click("#filters button", "Clear")
    until(lambda: len(browser.column("x")) == 20, "the other rows")


def test_a_new_run_appears_in_the_list_and_opens(project, browser):
    url = serve(project)
    browser.open(url)
    browser.expect("main", "There are no runs yet")
    project.finish(GRID)
    browser.expect("#runs", "trial", "succeeded", "60 / 60", "1.01 loss")
    browser.click("#runs a")
    check_the_results(browser)


def test_a_report_needs_no_server_to_be_sorted_brushed_and_themed(project, browser):
    run = project.finish(GRID)
    assert run.do("report").out == "trial.html\n"
    run.do("rm", "--yes")
    browser.open((project.folder / "trial.html").as_uri())
    check_the_results(browser)
    check_the_controls(browser)

    def is_dark():
        colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    light = pixels(browser, PARALLEL)
    browser.prefer("dark")
    until(lambda: is_dark() and pixels(browser, PARALLEL) != light, "the dark theme")
    browser.click("#theme")
    browser.driver.refresh()
    assert not is_dark()
    browser.evaluate("localStorage.clear()")

    browser.resize(380, 800)
    until(lambda: browser.evaluate("document.documentElement.scrollWidth") <= 380, "a narrow page")
    browser.resize(1400, 2000)


def test_the_page_follows_a_run_through_a_failure_and_a_retry(project, gates, browser):
    script = """
        echo "loss=$DROVER_TASK.5"; hold
        [ "$DROVER_TASK$DROVER_ATTEMPT" != 21 ] || { echo "out of luck" >&2; exit 1; }
        echo "loss=$DROVER_TASK.25"
    """
    run = project.start(sweep(3, script, metric=LOSS, retries=0, parallel=1))
    browser.open(serve(project, "trial"))
    browser.expect("#summary", "running", "0 / 3")
    browser.click("#tasks .rows .row", "1.5")
    browser.expect("#detail .log", "loss=1.5")
    gates.open("all")
    browser.expect("#detail .log", "loss=1.25")
    browser.expect("#summary", "failed", "3 / 3", "drover retry trial")
    # Beside the drawer the page is longer than the window, and what is out of sight is not drawn.
    browser.evaluate("arguments[0].scrollIntoView(false)", browser.find("#tasks"))
    until(lambda: browser.column("state") == ["succeeded", "succeeded", "failed"], "the states")
    assert lines_of(browser, "#curves")[0] == [1.5, 1.25]

    run.do("retry")
    until(lambda: browser.column("loss") == ["1.25", "2.25", "3.25"], "the retried task")
    browser.click("#tasks .rows .row", "2.25")
    browser.click("#detail .attempts button", "failed")
    browser.expect("#detail .log", "out of luck")


@pytest.mark.parametrize("kind", ["ui", "report"])
def test_what_users_wrote_stays_text(project, browser, kind):
    seed = 2**63 - 1
    spec = {
        "script": r"""
            printf '%s\n\033[31mred\033[0m \377\n10%%\r100%%\n' "$DROVER_ITEM"
            echo '{"<b>m</b>": 1e308, "constructor": -1e308}'
            [ "$DROVER_TASK" != 3 ] || echo '{"<b>m</b>": -1e308}'
            [ "$DROVER_TASK" != 2 ] || { echo "$DROVER_ITEM" >&2; exit 1; }
        """,
        "items": {"list": [HOSTILE]},
        "retries": 0,
        "metric": {"name": "<b>m</b>"},
        "parameters": {"__proto__": {"values": [HOSTILE, [1], None]}, "seed": {"value": seed}},
    }
    run = project.finish(spec, code=1)
    run.do("report")
    report = (project.folder / "trial.html").as_uri()
    browser.open(serve(project, "trial") if kind == "ui" else report)
    browser.expect("#summary", "Best <b>m</b>")
    browser.click("#tasks .head button", "#")
    assert browser.column("item") == [HOSTILE] * 3
    assert browser.column("__proto__") == [HOSTILE, "[1]", "null"]
    assert browser.column("seed") == [str(seed)] * 3
    assert browser.column("constructor") == ["-1e+308"] * 3
    assert HOSTILE in browser.column("reason")[1]
    browser.click("#tasks .rows .row")
    browser.expect("#detail .log", f"{HOSTILE}\nred ?\n100%\n")
    browser.expect("#curves .legend", "#1")
    assert browser.evaluate("document.images.length") == 0
    assert browser.evaluate("document.scripts.length") == {"ui": 1, "report": 2}[kind]


@pytest.mark.slow
def test_every_kind_of_run_has_a_page(project, browser, port):
    project.finish({"script": "echo hello; echo loss=2", "metric": LOSS}, name="job")
    project.finish(sweep(2, "true", prepare="false", retries=0, metric=LOSS), name="empty", code=1)
    batches = {"list": [f"item-{n}" for n in range(50)], "batch": 25}
    project.finish({"command": "true", "items": batches, "parallel": 1}, name="queue")
    stopped = project.start(sweep(2, "hold", parallel=1), name="stopped")
    stopped.await_process("task")
    stopped.do("stop")
    project.start({"script": "hold", "serve": {"port": port}}, name="service")
    url = serve(project)
    for name, parts in {
        "job": ["Job", "Best loss\n2", "hello"],
        "empty": ["Prepare failed", "0 / 2"],
        "queue": ["Items\n50 / 50", "item-0 and 24 more"],
        "stopped": ["drover resume stopped", "pending"],
        "service": ["Ready\n0 / 1", "Replicas", str(port)],
        "missing": ["there is no such run"],
    }.items():
        browser.open(f"{url}#{name}")
        browser.expect("main", *parts)
    browser.click("nav a", "Runs")
    browser.expect("#runs", "job", "failed", "50 / 50", "stopped", "0 / 1 ready")


@pytest.mark.slow
def test_the_timeline_keeps_gpu_use_interruptions_and_decisions(project, gates, browser):
    project.add_gpus(2)
    project.override(sample_ms=300)
    rule = {"min": 1, "max": 2, "gpu_percent": 4, "warm_up": "0s", "up_after": "1s"}
    busy = 'until [ -e "$E2E_GATES/all.open" ]; do :; done'
    run = project.start(sweep(3, busy, resources={"gpu": 1}, autoscale=rule))
    run.until(lambda status: len(status["running"]) == 2)
    run.kill("agent")
    gates.open("all")
    run.wait()
    until(lambda: not run.coordinator(), "the run to come to rest")
    browser.open(serve(project, "trial"))
    browser.expect("#timeline", "GPU use", "Scaled from 1 to 2", "Trial 1 was interrupted")
    browser.expect("#summary", "1 interruption", "Mean GPU use")
    assert max(filter(None, *lines_of(browser, "#timeline .usage"))) >= 4

    lanes = "#timeline .plot:not(.usage) canvas"
    browser.drag(lanes, (400, 24))
    browser.expect("#detail", "Trial 1", "interrupted")
    whole = pixels(browser, lanes)
    browser.drag(lanes, (100, 24), (200, 24), (300, 24))
    browser.expect("#timeline .tools", "Reset zoom")
    assert pixels(browser, lanes) != whole


def test_the_page_offers_the_lines_and_then_shows_the_choice_and_the_best_step(project, browser):
    script = """
        printf '1 0.5 0.9\\n2 0.8 0.3\\n3 0.6 0.7\\n' | while read e acc loss; do
            echo "<b>teacher</b> epoch=$e acc=0.99"; echo "student epoch=$e acc=$acc loss=$loss"
        done
    """
    run = project.finish(sweep(1, script, metric={"name": "acc", "step": "epoch"}), code=1)
    browser.open(serve(project, "trial"))
    browser.expect("#candidates", "<b>teacher</b> epoch=", "student epoch=")
    command = browser.texts("#candidates pre")[1]
    assert command in run.client.err
    project.shell(command)

    browser.expect("#source", "acc is read from lines like student epoch=")
    until(lambda: browser.column("acc") == ["0.8"], "the score")
    assert browser.texts("#candidates") == []
    names = ["best epoch", "loss at best", "last acc", "last loss"]
    assert [first(browser, name) for name in names] == ["2", "0.3", "0.6", "0.7"]
    browser.expect("#curves .legend", "#1")
    browser.click("#curves .metrics button", "loss")
    browser.click("#curves .metrics button", "acc")
    until(lambda: lines_of(browser, "#curves") == [[0.9, 0.3, 0.7]], "the other metric's curve")
    browser.click("#tasks .rows .row")
    browser.expect("#detail", "At the best, epoch 2", "Last values, at epoch 3")


def test_an_older_coordinator_costs_only_the_curves_and_the_timeline(project, gates, browser):
    run = project.start(sweep(3, 'echo "loss=$DROVER_TASK"; hold', metric=LOSS, parallel=1))
    with older_coordinator(run, calls=["events", "curves", "readings"]):
        browser.open(serve(project, "trial"))
        browser.expect("#curves", "older drover")
        browser.expect("#timeline", "older drover")
        gates.open("1.1", "2.1")
        until(lambda: browser.column("loss") == ["1", "2", "3"], "the later tasks")
        assert '"curves": {"unknown": true}' in run.do("report", "-").out


@pytest.mark.slow
def test_the_live_page_can_be_sorted_and_brushed_too(project, browser):
    project.finish(GRID)
    browser.open(serve(project, "trial"))
    check_the_results(browser)
    check_the_controls(browser)


def test_a_service_whose_coordinator_died_does_not_show_as_running(project, browser, port):
    command = "python3 -m http.server -b 127.0.0.1 ${port}"
    run = project.start({"command": command, "serve": {"port": port}})
    run.until(lambda status: status["service"]["ready"] == 1)
    run.kill("coordinator")
    url = serve(project)
    browser.open(url)
    browser.expect("#runs", "coordinator is not running")
    browser.click("#runs a")
    browser.expect("#summary", "unsupervised", "its coordinator died")


def test_the_page_ranks_trials_by_their_means(project, browser):
    # The loss is 1 for the first seed of x = 1, and otherwise 9 - x + seed.
    script = """
    loss=$((9 - DROVER_PARAM_X + DROVER_PARAM_SEED))
    [ $DROVER_TASK = 1 ] && loss=1
    echo loss=$loss
    """
    spec = {"script": script, "metric": LOSS, "parameters": {"x": {"values": [1, 6, 2]}}}
    run = project.finish(spec | {"repeats": {"seed": [0, 1, 2]}, "confirm": 2})
    run.do("report")
    browser.open((project.folder / "trial.html").as_uri())
    browser.expect("#summary", "Best loss\n4 ± 1", "mean of 3", "its lead is more than noise")
    assert browser.column("trial") == ["2", "2", "2", "1", "1", "1", "3"]
    assert browser.column("mean loss") == ["4"] * 3 + ["6.667"] * 3 + [""]
    assert browser.column("std")[:4] == ["1", "1", "1", "4.9"]
    assert browser.column("loss") == ["3", "4", "5", "1", "9", "10", "7"]
    browser.click("#tasks .rows .row")
    browser.expect("#detail", "best", "4 ± 1")


@pytest.mark.slow
def test_the_page_follows_the_pareto_front_and_require(project, gates, browser):
    script = """
    case $DROVER_PARAM_N in
        1) echo loss=2 ms=5 ;; 2) echo loss=1 ms=50 ;; 3) echo loss=3 ms=6 ;; 4) echo loss=4 ms=1 ;;
        5) hold; echo loss=2 ms=4 ;;
    esac
    """
    run = project.start(sweep(5, script, metrics=["loss", "ms"], require="ms < 20", parallel=1))
    gates.wait("5.1")
    browser.open(serve(project, run.name))
    browser.expect("#summary", "Pareto front\n2 trials", "minimize ms", "Ruled out\n1", "ms < 20")
    assert browser.column("#") == ["1", "4", "3", "2", "5"]
    assert browser.column("front") == ["yes", "yes", "", "", ""]
    assert browser.column("ms") == ["5", "1", "6", "50", ""]
    assert browser.column("reason")[3] == "misses `require`: ms=50"

    gates.open("all")
    until(lambda: browser.column("#") == ["5", "4", "1", "3", "2"], "task 1 to leave the front")
    assert browser.column("front") == ["yes", "yes", "", "", ""]
    browser.click("#tasks .rows .row")
    browser.expect("#detail", "Pareto front", "Judged by")

    run.wait().do("resume", "--set", "require=ms < 1")
    browser.expect("#summary", "0 trials", "Ruled out\n5", "Trial 4 is the nearest")
    until(lambda: browser.column("front") == [""] * 5, "an empty front")


@pytest.mark.slow
def test_a_paused_trial_shows_until_it_is_given_up(project, gates, browser):
    run = project.follow(pausing.spec_of(3, held=3))
    gates.wait("3.1")
    browser.open(serve(project, "trial"))
    browser.expect("#summary", "paused", "Doubtful trials are paused")
    until(lambda: "paused" in browser.column("state"), "a paused row")
    gates.open("all")
    run.client.wait()
    states = sorted(run.column("state"))
    until(lambda: sorted(browser.column("state")) == states, "the final states")
