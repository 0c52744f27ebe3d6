"""`drover rerun` and `drover tensorboard` on this machine, for a run on the cluster."""

import pytest
from harness import events
from harness.events import Viewer


@pytest.mark.slow
def test_a_trial_of_the_cluster_is_rerun_and_its_events_are_fetched(project, share):
    project.write("local/where", "here\n")
    (share / "where").write_text("there\n")
    project.write(
        "train.sh", f'echo "$TOKEN $(cat made "$1/where")" | tee model >{events.NAME}; exit 3'
    )
    spec = {
        "parameters": {"n": {"value": 1}},
        "secrets": ["TOKEN"],
        "retries": 0,
        "install": "true",
        "command": "sh train.sh ${volume.data}",
        "prepare": {"script": "echo prepared >made"},
        "volumes": {"data": {"local": "local"}},
    }
    run = project.finish(spec, code=1, env={"TOKEN": "pod"})
    project.write("train.sh", "exit 9")

    again = run.do(
        "rerun", 1, "--", "sh", "-c", '"$@"; cat model', "-", "{command}", env={"TOKEN": "own"}
    )
    assert again.out == "own prepared\nhere\n"
    assert "not those of its image, and `install` does not run" in again.err
    assert "The volume data is not mounted, so ${volume.data} is local here" in again.err
    assert run.outcomes() == [("failed", 1)]

    viewer = Viewer(project, run)
    assert viewer.files() == {f"1/{events.NAME}": "pod prepared\nthere\n"}
    viewer.client.process.terminate()
    viewer.client.wait(130)
