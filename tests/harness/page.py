"""A check of the page that is the same on either backend."""

from selenium.webdriver.common.keys import Keys

from harness.browser import serve
from harness.project import sweep
from harness.waiting import until

# The simulated GPU is as busy as the task's processes are.
BUSY = """
    echo "loss=$DROVER_TASK.5"
    until [ -e "$E2E_GATES/all.open" ]; do :; done
    [ $DROVER_TASK != 3 ] || { echo "CUDA out of memory" >&2; exit 1; }
    echo "loss=$DROVER_TASK.25"
"""
USAGE = "#timeline .usage canvas"


def check_a_run_on_a_gpu(project, gates, browser):
    """Watches its readings, searches it, and follows a link to it."""
    project.override(sample_ms=300)
    spec = sweep(3, BUSY, metric={"name": "loss"}, resources={"gpu": 1}, parallel=1, retries=0)
    project.start(spec)
    browser.open(serve(project, "trial"))
    browser.expect("#timeline", "GPU use")
    readings = "Chart.getChart(arguments[0]).data.datasets[0].data.map((point) => point.y)"
    until(lambda: any(browser.evaluate(readings, browser.find(USAGE))), "a busy GPU")
    assert all(0 <= (y or 0) <= 100 for y in browser.evaluate(readings, browser.find(USAGE)))
    gates.open("all")
    browser.expect("#summary", "3 / 3", "Best loss\n1.25", "Mean GPU use", "held for")

    browser.type("#search", "OOM")
    until(lambda: browser.column("#") == ["3"], "the failed trial")
    browser.evaluate("document.querySelector('#tasks .rows .row').focus()")
    browser.press(Keys.SPACE, Keys.ENTER)
    browser.expect("#detail .log", "CUDA out of memory")
    link = browser.evaluate("location.href")
    assert link.endswith("#trial?q=OOM&chosen=3&open=3")
    browser.open("about:blank")
    browser.open(link)
    browser.expect("#detail .log", "CUDA out of memory")
    browser.expect("#matches", "1 of 3 trials")
