"""Files that are hard to read, in a project and in what a trial leaves."""

import os

import pytest
from harness import sweep

AS_USER = "setpriv --bounding-set -dac_override,-dac_read_search,-fowner "


def run_without_rights(project, script):
    project.write("trial.yaml", sweep(1, script, retries=0))
    project.shell(f"{AS_USER if os.geteuid() == 0 else ''}drover run trial.yaml --name trial")
    return project.run("trial")


@pytest.mark.local_only
@pytest.mark.parametrize("place", [".", "$DROVER_OUTPUT_DIR"])
def test_what_a_trial_made_unreadable_is_delivered(project, place):
    script = f"cd {place}; mkdir shut; echo a >shut/a; echo b >b; chmod 0 shut/a shut b"
    assert run_without_rights(project, script).pull() == {"1/shut/a": "a\n", "1/b": "b\n"}


@pytest.mark.local_only
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_that_only_another_user_can_read_is_named_and_the_rest_delivered(project):
    run = run_without_rights(project, "echo a >a; echo b >b; chmod 600 b; chown 1234 b")
    assert run.pull() == {"1/a": "a\n"}
    assert "b is not kept" in run.log(1)


@pytest.mark.both
def test_an_ignore_file_may_end_its_lines_with_cr_alone(project):
    project.write("old.pt", "")
    project.write("kept.pt", "")
    project.write(".droverignore", "# results\r*.pt\r!kept.pt\r")
    run = project.finish(sweep(1, "echo *.pt", outputs=["*.pt"]))
    assert run.log(1) == "kept.pt\n"
