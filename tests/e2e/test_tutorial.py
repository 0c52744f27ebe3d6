"""The local steps of the tutorial. cluster/test_tutorial_on_cluster.py runs all of its steps."""

import pytest
from harness import tutorial

pytestmark = pytest.mark.local_only


def test_the_local_steps_print_what_the_page_shows(project):
    tutorial.follow(project, tutorial.LOCAL_PART)

    best = project.run("rings-1").status()["best"]
    assert f"Best: task {best['task']}  val_acc={best['value']}  " in tutorial.LOCAL_PART
