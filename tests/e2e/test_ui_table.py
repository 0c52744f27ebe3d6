"""The page's search, table, brushes, address and keyboard, in a real browser."""

import urllib.parse

import pytest
from harness import Project, sweep, until
from harness.browser import serve
from harness.page import check_a_run_on_a_gpu
from selenium.webdriver.common.keys import Keys

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

# Task N has its best loss, N, in the second of three epochs. Tasks 5 and 11 fail.
TRIALS = {
    "script": """
        n=$DROVER_TASK
        [ $n != 5 ] || { echo "RuntimeError: CUDA out of memory" >&2; exit 1; }
        [ $n != 11 ] || { echo "no room for the zoo" >&2; exit 3; }
        echo "epoch=1 loss=$n.75 train=$n.5"
        echo "epoch=2 loss=$n train=$n.25"
        echo "epoch=3 loss=$n.5 train=0.$n"
    """,
    "metric": {"name": "loss", "step": "epoch"},
    "retries": 0,
    "parallel": 4,
    "parameters": {
        "lr": {"values": [0.01, 0.015, 0.00001]},
        "min_lr": {"values": [0.01, 0.1]},
        "opt": {"values": ["adam", "adamw"]},
    },
}
ALL = [*range(1, 13)]
PARALLEL = "#parallel [role=img]"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report").resolve())
    project.finish(TRIALS, code=1).do("report")
    yield (project.folder / "trial.html").as_uri()
    project.close()


def load(browser, url):
    """Unlike open(), it starts the page afresh even if only the fragment is new."""
    browser.open("about:blank")
    browser.open(url)
    browser.expect("#tasks .head", "state")


def rows(browser):
    return [int(number) for number in browser.column("#")]


def expect_rows(browser, numbers, why=""):
    until(lambda: sorted(rows(browser)) == numbers, f"the rows {numbers} {why}")


def ticked(browser):
    return sorted(map(int, browser.texts("#tasks .rows .row:has(:checked) > :first-child")))


def fields(browser):
    return urllib.parse.parse_qs(browser.evaluate("location.hash").partition("?")[2])


def search(browser, text):
    """Pastes the text, which is quicker than typing it."""
    paste = "arguments[0].value = arguments[1], arguments[0].dispatchEvent(new Event('input'))"
    browser.evaluate(paste, browser.find("#search"), text)


def focus(browser, selector):
    browser.evaluate("arguments[0].focus()", browser.find(selector))


def has_focus(browser, selector):
    return browser.evaluate("document.activeElement.matches(arguments[0])", selector)


def focused_row(browser):
    return [int(text) for text in browser.texts("#tasks .rows .row:focus > :first-child")]


def value_of(browser, selector):
    return browser.find(selector).get_property("value")


def test_the_search_compares_exact_names_and_values(browser, report):
    load(browser, report)
    for text, numbers in {
        "opt=adam": [1, 3, 5, 7, 9, 11],
        "lr=0.01": [1, 2, 3, 4],
        "lr=1e-5": [9, 10, 11, 12],
        "lr>0.01": [5, 6, 7, 8],
        "lr >= 1e-2 opt != adam": [2, 4, 6, 8],
        "lr<0.01": [9, 10, 11, 12],
        "lr<=.01 min_lr==0.10": [3, 4, 11, 12],
        "lr=0.015,0.00001 loss<8": [6, 7],
        "state=failed": [5, 11],
        "state!=failed train>9": [9, 10, 12],
        "last.train=0.3": [3],
        "loss=none": [5, 11],
        "#8": [8],
        "#2,10-12": [2, 10, 11, 12],
        "OOM": [5],
        '"no room"': [11],
        "adamw": [2, 4, 6, 8, 10, 12],
        "": ALL,
    }.items():
        search(browser, text)
        expect_rows(browser, numbers, f"for {text}")
        assert browser.texts("#advice") == []


def test_the_search_explains_why_it_finds_nothing(browser, report):
    load(browser, report)
    for text, advice in {
        "min=1": "no parameter or metric min. You can compare min_lr, lr, opt, loss",
        "opt=ada": "No trial has opt=ada. opt is adam or adamw.",
        "loss>99": "loss goes from 1 to 12.",
        "state=done": "state is succeeded or failed.",
        "lr>big": "> needs a number",
        "lr=": "lr is 1e-5, 0.01 or 0.015.",
        "lr": "as in lr=",
        "#13": "numbered up to 12",
        "(*[": "No reason, item or parameter's value contains (*[.",
        "OOM opt=adamw": "Alone, OOM finds 1, opt=adamw finds 6.",
    }.items():
        search(browser, text)
        browser.expect("#advice", advice)
    search(browser, "#1")
    browser.click("#filters .chip", "failed")
    browser.expect("#advice", "finds 1 trial, which the other filters hide")


def test_a_row_says_which_step_each_value_is_from(browser, report):
    load(browser, f"{report}#trial?q=%238")
    cells = zip(browser.texts("#tasks .head > *"), browser.texts(".rows .row > *"), strict=True)
    at_best = {"loss": "8", "best epoch": "2", "train at best": "8.25"}
    at_last = {"last epoch": "3", "last loss": "8.5", "last train": "0.8"}
    shown = [cell for cell in cells if cell[0].endswith(("loss", "epoch", "train", "best"))]
    assert shown == [*at_best.items(), *at_last.items()]
    assert browser.find(".rows [data-kind=value]").get_attribute("title") == "8 at epoch 2"


def test_the_address_keeps_the_state_through_reload_back_and_forward(browser, report):
    load(browser, report)
    entries = browser.evaluate("history.length")
    browser.type("#search", "opt=adam")
    browser.click("#filters .chip", "succeeded")
    browser.click("#tasks .head button", "loss")
    browser.type("#numbers", "3, 7-9")
    browser.click("#tasks .rows .row", "9.25")
    browser.expect("#detail h2", "Trial 9")
    assert browser.evaluate("history.length") == entries + 5

    browser.driver.refresh()
    browser.expect("#detail h2", "Trial 9")
    assert (rows(browser), ticked(browser)) == ([9, 7, 3, 1], [3, 7, 9])
    assert (value_of(browser, "#search"), value_of(browser, "#numbers")) == ("opt=adam", "3, 7-9")
    for look in [
        lambda: browser.texts("#detail") == [],
        lambda: ticked(browser) == [] and value_of(browser, "#numbers") == "",
        lambda: rows(browser) == [1, 3, 7, 9],
        lambda: rows(browser) == [1, 3, 7, 9, 5, 11],
        lambda: len(rows(browser)) == 12 and value_of(browser, "#search") == "",
    ]:
        assert not look()
        browser.driver.back()
        until(look, "the earlier state")
    browser.driver.forward()
    expect_rows(browser, [1, 3, 5, 7, 9, 11])


@pytest.mark.slow
def test_a_mangled_address_gives_a_working_page(browser, report):
    junk = "state=odd&sort=-gone&chosen=x,2,99,1e9-&open=77&brush.value=9..1&brush.x=none&%=%E0&a.b"
    load(browser, f"{report}#trial?{junk}")
    assert (rows(browser)[:3], ticked(browser)) == ([1, 2, 3], [2])
    browser.expect("#advice", "no trial 99")
    browser.open(f"{report}#?brush.param.gone=:x")
    expect_rows(browser, [])
    browser.click("#filters .chip", "gone: x")
    expect_rows(browser, ALL)


@pytest.mark.slow
def test_trials_are_chosen_by_click_and_by_number(browser, report):
    load(browser, f"{report}#trial?sort=task")
    browser.find("#tasks .rows .row:nth-child(3) input").click()
    until(lambda: value_of(browser, "#numbers") == "3", "the number")
    assert browser.texts("#detail") == []
    browser.type("#numbers", "8, 2-4 x")
    browser.expect("#advice", "x is not a number")
    until(lambda: ticked(browser) == [2, 3, 4, 8], "the ticks")
    search(browser, "state=failed")
    expect_rows(browser, [5, 11])
    browser.click("#tasks .head input")
    assert fields(browser)["chosen"] == ["8,2-5,11"]
    browser.click(".compare button")
    until(lambda: ticked(browser) == [], "no ticks")


def test_a_brush_on_none_selects_the_trials_without_a_value(browser, report):
    load(browser, report)
    size = browser.find(PARALLEL).size
    x, y = size["width"] - 64, size["height"] - 14
    browser.drag(PARALLEL, (x, y + 8), (x, y), (x, y - 6))
    expect_rows(browser, [5, 11])
    browser.driver.refresh()
    browser.expect("#filters .brush", "loss: none")
    expect_rows(browser, [5, 11])
    browser.drag(PARALLEL, (x, y))
    expect_rows(browser, ALL)
    browser.drag(PARALLEL, (x, y + 8), (x, y - 20), (x, y - 50))
    expect_rows(browser, [1, 2, 5, 11])


def test_rows_take_their_own_keys_and_leave_the_others_alone(browser, report):
    load(browser, f"{report}#trial?sort=task")
    focus(browser, "#tasks .head > :last-child button")
    browser.press(Keys.TAB)
    assert focused_row(browser) == [1]
    browser.press(Keys.DOWN, Keys.SPACE, Keys.END, Keys.UP, Keys.SPACE, Keys.ENTER)
    browser.expect("#detail h2", "Trial 11")
    assert (focused_row(browser), ticked(browser)) == ([11], [2, 11])

    press = "new KeyboardEvent('keydown', { ...arguments[0], bubbles: true, cancelable: true })"
    for key in [{"key": "F5"}, {"key": "f", "ctrlKey": True}, {"key": "Home", "altKey": True}]:
        assert browser.evaluate(f"document.activeElement.dispatchEvent({press})", key), key
    browser.press(Keys.TAB)
    assert has_focus(browser, "#detail *")
    browser.press(Keys.ESCAPE)
    until(lambda: focused_row(browser) == [11], "the focus to come back")


def test_brushes_take_keys(browser, report):
    load(browser, report)
    focus(browser, "[aria-label='Filter by lr']")
    browser.press(Keys.DOWN)
    expect_rows(browser, [5, 6, 7, 8])
    browser.press(Keys.DOWN, holding=Keys.SHIFT)
    expect_rows(browser, [1, 2, 3, 4, 5, 6, 7, 8])
    browser.press(Keys.DOWN)
    expect_rows(browser, [1, 2, 3, 4, 9, 10, 11, 12])
    browser.press(Keys.TAB, Keys.TAB, Keys.UP)
    expect_rows(browser, [1, 3, 9, 11])
    browser.press(Keys.TAB, Keys.UP)
    expect_rows(browser, [11])
    browser.press(Keys.DELETE)
    expect_rows(browser, [1, 3, 9, 11])
    browser.expect("#filters", "lr: 1e-5 to 0.01", "opt: adam")


@pytest.mark.slow
def test_tab_reaches_every_control_and_none_drops_the_focus(browser, report):
    url = f"{report}#trial?chosen=1,2&q=lr%3E0&brush.param.opt=:adam&open=3"
    controls = "[...document.querySelectorAll('button, select, summary, input, [tabindex]')]"
    controls += ".filter((e) => e.checkVisibility() && !e.disabled && !e.closest('.rows'))"
    settle = (
        "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0], 50)))"
    )
    load(browser, url)
    browser.expect("#detail .log", "epoch=3")
    everything = browser.evaluate(controls)
    assert len(everything) > 25
    browser.evaluate(
        "addEventListener('focusin', (e) => (window.seen ??= new Set()).add(e.target))"
    )
    browser.press(Keys.TAB * (len(everything) + 20))
    assert browser.evaluate(f"{controls}.filter((e) => !seen.has(e)).map((e) => e.outerHTML)") == []

    buttons = f"{controls}.filter((e) => e.matches('button'))"
    for index in range(browser.evaluate(f"{buttons}.length")):
        browser.open(url)
        browser.driver.execute_async_script(settle)
        button = f"{buttons}.slice({index}, {index + 1})"
        name = browser.evaluate(f"{button}.map((e) => (e.focus(), e.outerHTML))")
        browser.press(Keys.ENTER)
        browser.driver.execute_async_script(settle)
        assert not has_focus(browser, "body"), name
    browser.evaluate("localStorage.clear()")


@pytest.mark.slow
def test_the_timeline_zooms_by_keyboard(project, browser):
    project.finish(sweep(2, "sleep 1"))
    load(browser, serve(project, "trial"))
    lanes = "#timeline .plot:not(.usage) canvas"

    def shown():
        ends = "['min', 'max'].map((end) => Chart.getChart(arguments[0]).scales.x[end])"
        return browser.evaluate(ends, browser.find(lanes))

    _, end = shown()
    focus(browser, lanes)
    browser.press("+", Keys.RIGHT)
    assert shown() == pytest.approx([end * 3 / 8, end * 7 / 8])
    browser.press("-", "-")
    assert shown() == [0, end]


@pytest.mark.slow
def test_the_focus_stays_while_a_live_run_changes(project, gates, browser):
    script = 'hold; echo "loss=$((9 - DROVER_TASK))"'
    project.start(sweep(4, script, metric={"name": "loss"}, parallel=4))
    gates.wait("1.1", "2.1", "3.1", "4.1")
    load(browser, serve(project, "trial"))
    browser.expect("#filters", "running\n4")
    focus(browser, "#filters .chip")
    gates.open("2.1")
    browser.expect("#filters", "succeeded\n1", "running\n3")
    assert browser.texts(":focus") == ["running\n3"]

    until(lambda: rows(browser) == [2, 1, 3, 4], "the first result")
    focus(browser, "#tasks .rows .row:nth-child(3)")
    gates.open("3.1")
    until(lambda: rows(browser) == [3, 2, 1, 4], "the second result")
    assert focused_row(browser) == [3]

    browser.click("#filters .chip", "running")
    expect_rows(browser, [1, 4])
    focus(browser, "#tasks .rows .row")
    gates.open("1.1")
    until(lambda: focused_row(browser) == [4], "the next row to take the focus")


def labels_of_axes(browser):
    """Makes the parallel coordinates draw again, and returns the texts that they paint."""
    browser.driver.execute_script("""
        const { prototype } = CanvasRenderingContext2D, { fillText } = prototype;
        window.painted = new Set();
        prototype.fillText = function (text, ...place) {
            if (this.canvas.closest("#parallel")) window.painted.add(text);
            fillText.call(this, text, ...place);
        };
    """)
    browser.click("#tasks .rows input")
    return set(until(lambda: browser.evaluate("[...window.painted]"), "the axes' labels"))


def test_close_values_are_told_apart(project, browser):
    decays = ["0.99991", "0.99992", "0.99999", "0.12345678", "0.12345679"]
    losses = [f"0.5000000{n}" for n in range(1, 6)]
    spec = {
        "script": 'echo "loss=0.5000000${DROVER_TASK}1"',
        "metric": {"name": "loss"},
        "parameters": {"wd": {"values": [*map(float, decays)]}},
    }
    run = project.finish(spec)
    assert all(f"wd={decay})" in run.client.err for decay in decays)
    printed = [line.split()[-2:] for line in run.do("results").out.splitlines()[1:]]
    assert printed == [[*pair] for pair in zip(losses, decays, strict=True)]
    run.do("report")
    load(browser, (project.folder / "trial.html").as_uri())
    assert (browser.column("wd"), browser.column("loss")) == (decays, losses)
    browser.expect("#summary", f"Best loss\n{losses[0]}")
    cells = "[...document.querySelectorAll('.rows .row > *')]"
    assert not browser.evaluate(f"{cells}.some((cell) => cell.scrollWidth > cell.clientWidth)")
    assert labels_of_axes(browser) >= {*decays, *losses[1:4]}
    search(browser, f"loss={losses[1]}")
    expect_rows(browser, [2])


def test_long_texts_with_one_start_are_told_apart(project, browser):
    folder = "/mnt/shared/experiments/pretraining/november"
    sizes = [f"{n}b" for n in range(1, 6)]
    paths = [f"{folder}/model-{size}" for size in sizes]
    spec = {"script": "echo loss=$DROVER_TASK", "metric": {"name": "loss"}}
    project.finish({**spec, "parameters": {"init": {"values": paths}}}).do("report")
    load(browser, f"{(project.folder / 'trial.html').as_uri()}#trial?chosen=1,2")
    shown = [f"…ining/november/model-{size}" for size in sizes]
    assert browser.column("init") == shown
    assert browser.texts("#differences td.text") == shown[:2]
    assert browser.find("#differences td.text").get_attribute("title") == paths[0]
    ticks = "Chart.getChart(arguments[0])?.scales.x.ticks.map((tick) => tick.label)"
    labels = until(lambda: browser.evaluate(ticks, browser.find("#scatter canvas")), "the ticks")
    assert labels == [f"…/model-{size}" for size in sizes]
    assert labels_of_axes(browser) >= {*shown}


def test_a_queue_finds_every_item_and_shows_its_splits(project, browser):
    spec = {
        "prepare": "echo preparing",
        "script": '! grep -q "day=47/" "$DROVER_ITEMS_FILE" || { echo "bad row" >&2; exit 1; }',
        "items": {"list": [f"day={n}/part.csv" for n in range(1, 48)], "batch": 45},
        "parallel": 1,
        "retries": 0,
    }
    run = project.finish(spec, code=1)
    load(browser, serve(project, "trial"))
    assert run.column("state") == ["succeeded", "cancelled", "succeeded", "failed"]
    assert browser.column("state") == ["succeeded", "split", "succeeded", "failed"]
    assert browser.texts("#filters .chip") == ["succeeded\n2", "failed\n1", "split\n1"]
    assert browser.column("reason")[1] == "split into #3 and #4 after exit status 1: bad row"
    browser.click("#tasks .rows .link", "#4")
    browser.expect("#detail", "Task 4", "day=47/part.csv")
    browser.click("#stages .link", "Prepare")
    browser.expect("#detail .log", "preparing")

    search(browser, "day=44/")
    browser.expect("#matches", "1 of 4 tasks")
    until(lambda: browser.column("item") == ["day=44/part.csv and 44 more"], "the item")
    search(browser, "item=day=47/part.csv")
    expect_rows(browser, [2, 4])


@pytest.mark.slow
def test_the_page_shows_a_run_on_a_gpu(project, gates, browser):
    project.add_gpus(1)
    check_a_run_on_a_gpu(project, gates, browser)
