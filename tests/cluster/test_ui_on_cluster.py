"""The page and the report of a run on a cluster."""

import contextlib

import pytest
from harness import sweep, until
from harness.browser import Browser, fetch, listed, serve
from harness.page import check_a_run_on_a_gpu


@pytest.mark.slow
def test_a_cluster_run_is_followed_left_to_sleep_and_woken_only_to_be_read(project, gates):
    project.override(idle_ms=1000)
    script = 'echo "loss=$DROVER_TASK.5"; hold; echo "loss=$DROVER_TASK.25"'
    run = project.start(sweep(2, script, metric={"name": "loss"}, parallel=2))
    url = serve(project)
    with contextlib.closing(Browser()) as browser:
        browser.open(url)
        browser.expect("#runs", "sweep · kube", "running")
        browser.click("#runs a")
        browser.expect("#curves .legend", "#1", "#2")
        browser.expect("#timeline", "running", "CPU use")
        gates.open("all")
        browser.expect("#summary", "succeeded", "Best loss\n1.25")
        run.wait_until_asleep()

        second = {"DROVER_HOME": str(project.root / "second-home")}
        elsewhere = serve(project, "--on", "kube", env=second)
        for each in (url, elsewhere):
            until(lambda each=each: listed(each)["trial"].get("state") == "succeeded", "its state")
        (deployment,) = run.objects("deployments")
        assert deployment["spec"]["replicas"] == 0

        browser.open(f"{elsewhere}#trial")
        browser.click("#tasks .rows .row", "2.25")
        browser.expect("#detail .log", "loss=2.5\nloss=2.25")
        run.do("report")
        browser.open((project.folder / "trial.html").as_uri())
        browser.expect("main", "on kube", "1.25", "CPU use")
        assert browser.complaints() == []


@pytest.mark.slow
def test_a_cluster_that_is_out_of_reach_holds_up_no_local_run(project, relay):
    project.start(sweep(1, "hold"), name="far")
    project.finish({"command": "true"}, "--on", "local", name="near")
    url = serve(project)
    until(lambda: listed(url)["far"].get("state") == "running", "the far run")
    relay.cut()
    assert fetch(url, "ask", run="near", what="status")["status"]["state"] == "succeeded"
    until(lambda: listed(url)["far"].get("error"), "the error to be listed")
    assert listed(url)["near"]["state"] == "succeeded"
    relay.restore()
    until(lambda: listed(url)["far"].get("state") == "running", "the far run again")


@pytest.mark.slow
def test_the_page_shows_a_run_on_a_gpu_node(project, gates, gpu_nodes, browser):
    check_a_run_on_a_gpu(project, gates, browser)
