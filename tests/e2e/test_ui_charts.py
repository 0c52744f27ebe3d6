"""The charts of the page: curves, differences, the scatter plot and the best so far."""

import itertools
import json
import re

import pytest
from harness import sweep, until
from harness.browser import serve
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

LOSS = {"name": "loss"}

# Trial N trains for four epochs of five steps. `train` is N + 1 and N - 1 in turn, and `val` ends
# at N. The grid's order is that of N.
TRAINING = {
    "script": """awk -v n=$DROVER_TASK 'BEGIN { for (s = 1; s <= 20; s++) {
        print "epoch=" int((s + 4) / 5), "step=" 10 * s, "train=" n + (s % 2 ? 1 : -1)
        if (s % 5 == 0) print "epoch=" s / 5, "val=" n + 4 - s / 5
    } }'""",
    "metric": {"name": "val"},
    "parallel": 2,
    "parameters": {
        "kind": {"values": ["adam", "sgd"]},
        "lr": {"values": [0.0001, 0.001, 0.01, 0.1, 1, 10]},
        "depth": {"value": 4},
    },
}

CANVAS = "document.querySelectorAll(arguments[0] + ' canvas:not(.overlay)')[arguments[1]]"
COLOUR_NEAR = """(() => {
    const [canvas, left, top] = arguments;
    const copy = new OffscreenCanvas(7, 7).getContext("2d");
    copy.drawImage(canvas, 3 - left, 3 - top);
    const { data } = copy.getImageData(0, 0, 7, 7);
    const isColour = (i) => data[i + 3] > 20 && Math.abs(data[i] - data[i + 2]) > 40;
    return data.some((_, i) => i % 4 === 0 && isColour(i));
})()"""


def of_chart(browser, card, expression, index=0):
    return browser.evaluate(
        f"[Chart.getChart({CANVAS})].map((chart) => chart && {expression})[0]", card, index
    )


def lines(browser, card="#curves", index=0):
    """The points of each line that is not in the background, as they were given to Chart.js."""
    drawn = "chart.data.datasets.map((d) => d.data.map((p) => [p.x, p.y]))"
    return of_chart(browser, card, drawn, index) or []


def values(browser, card="#curves", index=0):
    return [[y for _, y in line] for line in lines(browser, card, index)]


def axis(browser, card, name, index=0):
    """Its `type`, `min`, `max`, `title` and `labels`."""
    parts = "type: s.type, min: s.min, max: s.max, title: s.options.title.text"
    parts += ", labels: s.ticks.map((tick) => tick.label)"
    return of_chart(browser, card, f"[chart.scales.{name}].map((s) => ({{ {parts} }}))[0]", index)


def pixel(browser, card, x, y):
    scales = f"[chart.scales.x.getPixelForValue({x}), chart.scales.y.getPixelForValue({y})]"
    return [round(each) for each in of_chart(browser, card, scales)]


def has_colour(browser, card, x, y, canvas="canvas"):
    """Whether anything that is not grey has been painted at these values."""
    place = pixel(browser, card, x, y)
    return browser.evaluate(COLOUR_NEAR, browser.find(f"{card} {canvas}"), *place)


def point_at(browser, card, x, y, click=False, holding=None):
    box = browser.evaluate("arguments[0].getBoundingClientRect()", browser.find(f"{card} canvas"))
    left, top = pixel(browser, card, x, y)
    actions = ActionChains(browser.driver, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(box["left"] + left, box["top"] + top)
    actions.w3c_actions.key_action.pause()
    if holding:
        actions.key_down(holding)
    if click:
        actions.click()
    if holding:
        actions.key_up(holding)
    actions.perform()


def focus(browser, selector, text=""):
    found = "[...document.querySelectorAll(arguments[0])]"
    found += ".find((e) => e.checkVisibility() && e.innerText.includes(arguments[1]))"
    until(lambda: browser.evaluate(found, selector, text), f"{selector} to focus")
    browser.evaluate(f"{found}.focus()", selector, text)


def focused(browser):
    return browser.evaluate("document.activeElement.ariaLabel ?? document.activeElement.innerText")


def legend(browser):
    keys = "[...document.querySelectorAll('#curves button.key')]"
    return dict(browser.evaluate(f"{keys}.map((k) => [k.innerText, k.firstChild.style.color])"))


def differences(browser):
    rows = [text.split("\t") for text in browser.texts("#differences tr:has([scope=row])")]
    return {name: cells for name, *cells in rows}


def fragment(browser):
    return browser.evaluate("location.hash")


def open_page(project, browser, run, query="", kind="ui"):
    """Returns the address without the query."""
    if kind == "report":
        run.do("report")
    file = project.folder / f"{run.name}.html"
    url = f"{serve(project) if kind == 'ui' else file.as_uri()}#{run.name}"
    browser.open(f"{url}?{query}")
    return url


def test_two_trials_are_compared_by_their_training_and_validation_curves(project, browser):
    open_page(project, browser, project.finish(TRAINING))
    until(lambda: len(legend(browser)) == 8, "the best trials")
    colour = legend(browser)["#2"]

    point_at(browser, "#curves", 2.5, 3.5, click=True, holding=Keys.SHIFT)
    until(lambda: legend(browser) == {"#2": colour}, "the first choice")
    browser.click("#curves .metrics button", "train")
    until(lambda: browser.texts("#curves figcaption") == ["val", "train"], "two charts")
    point_at(browser, "#best", 9, 9, click=True, holding=Keys.SHIFT)
    until(lambda: values(browser) == [[5, 4, 3, 2], [12, 11, 10, 9]], "both trials")
    assert values(browser, index=1) == [[3, 1] * 10, [10, 8] * 10]
    assert [axis(browser, "#curves", "x", i)["title"] for i in (0, 1)] == ["epoch", "step"]
    assert legend(browser)["#2"] == colour != legend(browser)["#9"]

    rows = differences(browser)
    assert (rows["kind"], rows["lr"], rows["val"]) == (
        ["adam", "sgd"],
        ["0.001", "0.01"],
        ["2", "9"],
    )
    assert {"depth", "revision", "state"}.isdisjoint(rows)
    browser.click("#differences .tools button", "equal")
    until(lambda: differences(browser).get("depth") == ["4", "4"], "the equal rows")

    # On one chart, an epoch's value is at the step that ended the epoch.
    browser.click("#curves button", "one chart")
    aligned = [[50, 5], [100, 4], [150, 3], [200, 2]]
    until(lambda: lines(browser)[0] == aligned and len(lines(browser)) == 4, "one chart")
    point_at(browser, "#curves", 100, 4)
    browser.expect(".tooltip", "Step 100", "#9 val\n11", "#9 train\n8", "#2 val\n4", "#2 train\n1")

    drawn, colours = lines(browser), legend(browser)
    browser.driver.refresh()
    until(lambda: lines(browser) == drawn and legend(browser) == colours, "the same chart")
    browser.driver.back()
    until(lambda: browser.texts("#curves figcaption") == ["val", "train"], "two charts again")


def test_the_charts_work_by_keyboard_and_keep_the_focus(project, browser):
    run = project.finish(TRAINING)
    open_page(project, browser, run, "chosen=2,9&curves.metric=train", "report")
    until(lambda: values(browser) == [[3, 1] * 10, [10, 8] * 10], "the curves")

    focus(browser, "#curves input[type=range]")
    browser.press(Keys.END)
    until(lambda: 1.6 < values(browser)[0][-1] < 2, "a smooth line")
    assert has_colour(browser, "#curves", 110, 3), "the raw line is behind it"
    until(lambda: "curves.smoothing=1" in fragment(browser), "the address")
    focus(browser, "#curves .tools button", "log")
    browser.press(Keys.ENTER)
    until(lambda: axis(browser, "#curves", "y")["type"] == "logarithmic", "a log scale")
    assert focused(browser) == "log"
    focus(browser, "#curves .metrics button", "val")
    browser.press(Keys.SPACE)
    until(lambda: browser.texts("#curves figcaption") == ["train", "val"], "two charts")
    assert focused(browser) == "val"

    focus(browser, "#curves canvas")
    browser.press(Keys.HOME, Keys.RIGHT, Keys.RIGHT, Keys.DOWN)
    browser.expect(".tooltip", "Step 30", "raw 10", "raw 3")
    browser.press("+")
    until(lambda: axis(browser, "#curves", "x")["max"] == 115, "a part of the steps")
    assert axis(browser, "#curves", "x", 1)["max"] == 4
    browser.press("-", Keys.SPACE)
    until(lambda: [*legend(browser)] == ["#2"], "trial 9 to be dropped")
    assert (focused(browser), axis(browser, "#curves", "x")["max"]) == ("Curves of train", 200)

    focus(browser, "#best canvas")
    browser.press(Keys.END, Keys.LEFT)
    browser.expect(".tooltip", "Trial 11")
    browser.press(Keys.SPACE)
    until(lambda: differences(browser).get("val") == ["2", "11"], "the differences")
    focus(browser, "#differences .remove")
    browser.press(Keys.ENTER)
    browser.expect("#differences", "Choose another trial to compare with trial 11")
    assert browser.evaluate("document.activeElement !== document.body")


@pytest.mark.slow
def test_opening_a_trial_shows_its_curves_and_hides_none(project, browser):
    open_page(project, browser, project.finish(TRAINING))
    until(lambda: len(legend(browser)) == 8, "the best trials")
    before = legend(browser)
    point_at(browser, "#curves", 3, 12, click=True)
    browser.expect("#detail", "Trial 11")
    until(lambda: browser.texts("#detail figcaption") == ["val", "train"], "its own curves")
    assert values(browser, "#detail") == [[14, 13, 12, 11]]
    assert values(browser, "#detail", 1) == [[12, 10] * 10]
    until(lambda: "#11" in legend(browser), "its key")
    assert before.items() < legend(browser).items()
    curves, detail = (browser.find(card).rect for card in ("#curves", "#detail"))
    assert curves["x"] + curves["width"] <= detail["x"]


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        ("ui", 1500),
        pytest.param("report", 1500, marks=pytest.mark.slow),
        pytest.param("ui", 50_000, marks=pytest.mark.slow),  # which thins the journal too
    ],
)
def test_a_spike_survives_thinning_and_what_is_not_finite_is_marked(project, browser, kind, steps):
    script = f"""awk -v n=$DROVER_TASK 'BEGIN {{ for (s = 1; s <= {steps}; s++) {{
        loss = 1 + 1 / sqrt(s)
        if (n == 1 && s == 700) loss = 50
        if (n == 2 && s >= 1003) loss = "nan"
        if (n == 3 && s == 502) loss = "inf"
        print "step=" s, "loss=" loss
    }} }}'"""
    run = project.finish(sweep(3, script, metric={"name": "loss", "step": "step"}))
    open_page(project, browser, run, kind=kind)
    browser.expect("#curves .remarks", f"#2 is NaN at step 1003 to {steps}", "#3 is ∞ at step 502")
    [spiked] = [line for line in lines(browser) if [700, 50] in line]
    assert len(spiked) < steps / 1.5
    assert has_colour(browser, "#curves", 700, 45)
    assert not has_colour(browser, "#curves", steps / 4, 45)
    assert has_colour(browser, "#curves", steps - 100, 10, ".overlay")
    assert not has_colour(browser, "#curves", 100, 10, ".overlay")

    browser.drag("#curves canvas", *(pixel(browser, "#curves", x, 5) for x in (400, 700, 1000)))
    browser.expect("#curves .tools", "Reset range")
    until(lambda: axis(browser, "#curves", "x")["max"] < 1100, "the steps around the spike")
    assert any([700, 50] in line for line in lines(browser))


@pytest.mark.parametrize("sign", [1, pytest.param(-1, marks=pytest.mark.slow)])
def test_a_trial_that_explodes_leaves_the_others_readable(project, browser, sign):
    script = f"""
        for loss in 0.9 0.7 0.$DROVER_TASK; do
            [ $DROVER_TASK != 4 ] || [ $loss = 0.9 ] || loss={sign}e8
            echo loss=$loss
        done
    """
    run = project.finish(sweep(6, script, metric={"name": "loss", "summary": "last"}))
    open_page(project, browser, run, kind="report")
    browser.expect("#curves .remarks", "Off the scale: #4 reaches", "1e+8")
    for card in ("#curves", "#best", "#scatter"):
        browser.expect(card, "ff the scale")
        y = axis(browser, card, "y")
        assert 0 < y["min"] < 0.1
        assert 0.6 < y["max"] < 1
    edge = axis(browser, "#best", "y")["max" if sign > 0 else "min"]
    point_at(browser, "#best", 4, edge)
    browser.expect(".tooltip", "Trial 4")

    # The upper half of the metric's axis has the other trials too.
    def brush_the_upper_half():
        right = browser.find("#parallel [role=img]").size["width"] - 64
        browser.drag("#parallel [role=img]", (right, 30), (right, 100), (right, 150))

    brush_the_upper_half()
    browser.expect("#filters", "3 of 6" if sign > 0 else "2 of 6")
    browser.click("#filters button", "Clear filters")
    for card in ("#curves", "#best", "#scatter"):
        browser.click(f"{card} button", "show all")
        until(lambda c=card: "ff the scale" not in browser.texts(c)[0], "all values")
        assert sign * axis(browser, card, "y")["max" if sign > 0 else "min"] > 1e8
    browser.click("#parallel button", "show all")
    drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    browser.evaluate(drawn)
    brush_the_upper_half()
    browser.expect("#filters", "1 of 6" if sign > 0 else "5 of 6")


def test_the_scatter_plot_and_the_best_so_far_follow_the_filter(project, browser):
    spec = TRAINING | {"script": "[ $DROVER_TASK = 7 ] || echo val=$DROVER_TASK", "retries": 0}
    run = project.finish(spec, code=1)
    url = open_page(project, browser, run, "scatter.x=param.lr", "report")
    until(lambda: values(browser, "#best") == [[1, 1]], "the best of all")
    x, y = (axis(browser, "#scatter", name) for name in "xy")
    assert (x["type"], y["labels"][0]) == ("logarithmic", "none")
    point_at(
        browser, "#scatter", 0.0001, of_chart(browser, "#scatter", "chart.scales.y.ticks[0].value")
    )
    browser.expect(".tooltip", "Trial 7", "val\nnone")
    point_at(browser, "#scatter", 0.1, 10, click=True, holding=Keys.SHIFT)
    until(lambda: "chosen=10" in fragment(browser), "a chosen trial")

    browser.type("#filters input", "kind=sgd")
    until(lambda: lines(browser, "#best") == [[[8, 8], [12, 8]]], "the best that matches")
    until(lambda: axis(browser, "#scatter", "y")["min"] > 6, "an axis for those that match")

    browser.open(f"{url}?scatter.x=param.kind&scatter.y=param.lr&best.log=x&curves.range=a")
    until(lambda: axis(browser, "#scatter", "x")["labels"] == ["adam", "sgd"], "categories")
    focus(browser, "#scatter select")
    browser.press(Keys.UP)
    until(lambda: axis(browser, "#scatter", "y")["title"] == "kind", "another quantity")
    assert "scatter.y=param.kind" in fragment(browser)


@pytest.mark.slow
def test_repeats_are_a_band_and_the_front_is_a_line(project, browser):
    script = """
        x=$DROVER_PARAM_X seed=$DROVER_PARAM_SEED
        ms=$((x == 30 ? 100 : 50 - x))
        echo epoch=1 loss=$((x + seed + 5)) ms=$ms; echo epoch=2 loss=$((x + seed)) ms=$ms
    """
    spec = {"script": script, "metrics": ["loss", "ms"], "repeats": {"seed": [0, 1, 5]}}
    run = project.finish(spec | {"parameters": {"x": {"values": [10, 20, 30]}}, "parallel": 2})
    open_page(project, browser, run, kind="report")
    until(lambda: values(browser) == [[17, 12], [27, 22], [37, 32]], "the means")
    assert [has_colour(browser, "#curves", 1.5, y) for y in (17, 20)] == [True, False]
    point_at(browser, "#curves", 2, 12)
    browser.expect(".tooltip", "trial 1", "10 to 15 in 3")
    assert lines(browser, "#scatter") == [[[30, 22], [40, 12]]]
    browser.expect("#scatter .legend", "Pareto front", "mean and range of repeats")
    browser.click("#curves button", "band")
    until(lambda: [15, 10] in values(browser) and [20, 15] in values(browser), "each repeat")


@pytest.mark.slow
def test_chosen_curves_follow_a_live_run_over_time_and_across_revisions(project, gates, browser):
    script = """
        echo epoch=1 loss=$DROVER_TASK acc=0.1; [ $DROVER_TASK = 1 ] || hold
        sleep 0.3; echo epoch=2 loss=0.$DROVER_TASK acc=0.2
    """
    run = project.start(sweep(2, script, metric=LOSS, parallel=1))
    gates.wait("2.1")
    url = open_page(project, browser, run, "chosen=1,2&curves.metric=acc&curves.over=time")
    until(lambda: values(browser) == [[0.1, 0.2], [0.1]], "the curves so far")
    run.do("pause", "2")
    browser.expect("#curves .legend", "#2 paused")
    browser.expect("#scatter .legend", "paused")
    run.do("resume", "2", "--detach")
    gates.open("all")
    until(lambda: values(browser) == [[0.1, 0.2]] * 2, "the second epoch")
    run.wait()
    running = lines(browser)
    assert all(line[1][0] - line[0][0] > 0.1 for line in running)
    browser.open(f"{url}?chosen=1,2&curves.metric=acc&curves.over=clock")
    until(lambda: axis(browser, "#curves", "x")["title"] == "time since the run began", "the clock")
    assert lines(browser)[1][0][0] > max(lines(browser)[0][1][0], running[1][0][0])

    run.do("resume", "--set", "env.NEW=1", "--set", "parameters.n.values=[1,2,3]")
    browser.open(f"{url}?chosen=1,3")
    until(lambda: differences(browser).get("revision") == ["1", "2"], "the revisions")


@pytest.mark.slow
def test_a_report_says_which_curves_it_lacks(project, browser):
    script = "for e in 1 2; do echo epoch=$e loss=$DROVER_TASK acc=$e; done"
    run = project.finish(sweep(120, script, metric=LOSS, parallel=4))
    url = open_page(
        project, browser, run, "chosen=1,120&curves.metric=loss&curves.metric=acc", "report"
    )
    browser.expect("#curves", "This report lacks acc of trial 120", f"drover curves {run.name}")
    assert (values(browser), values(browser, index=1)) == ([[1, 1], [120, 120]], [[1, 2]])
    browser.open(f"{url}?chosen=1,120&curves.over=time")
    browser.expect("#curves", "loss of trial 120 cannot be shown over running time")


@pytest.mark.slow
def test_a_report_of_many_long_curves_is_bounded(project):
    script = """awk 'BEGIN { for (s = 1; s <= 1000; s++) {
        printf "step=%d", s; for (m = 0; m < 40; m++) printf " m%d=%f", m, rand(); print ""
    } }'"""
    run = project.finish(sweep(16, script, metric={"name": "m0"}))
    data = json.loads(re.search(r'id="report">(.*)</script>', run.do("report", "-").out)[1])
    curves = [answer["curves"] for answer in data["other_curves"]]
    assert [len(each) > 0 for each in curves] == [True] * 30
    assert sum(len(curve["steps"]) for curve in itertools.chain(*curves)) < 110_000


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ui", "report"])
def test_a_run_without_a_metric_has_curves_of_what_it_printed(project, browser, kind):
    script = "for e in 1 2; do echo epoch=$e loss=$e acc=0.$e; done; echo test=3"
    open_page(project, browser, project.finish({"script": script}), kind=kind)
    until(lambda: browser.texts("#curves figcaption") == ["loss", "acc"], "the curves")
    assert values(browser, index=1) == [[0.1, 0.2]]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ui", "report"])
def test_a_metric_on_several_kinds_of_line_has_a_chart_for_each(project, browser, kind):
    script = """for e in 1 2; do
        echo epoch=$e loss=$e; echo teacher epoch=$e acc=9; echo student epoch=$e acc=$e
    done"""
    run = project.finish(sweep(2, script, metric=LOSS))
    open_page(project, browser, run, "chosen=1&curves.metric=acc", kind)
    titles = ["acc (teacher)", "acc (student)"]
    until(lambda: browser.texts("#curves figcaption") == titles, "two charts")
    assert [values(browser, index=i) for i in (0, 1)] == [[[9, 9]], [[1, 2]]]
