"""The whole tutorial, from the script to a model that is pulled from the cluster."""

import json

from harness import tutorial


def test_the_tutorial_ends_with_a_trained_model(project, cluster):
    project.configure(image=None, pod=None)  # A new user has no profile.
    tutorial.follow(project, tutorial.LOCAL_PART)
    # The lab cannot reach Docker Hub.
    steps = tutorial.CLUSTER_PART.replace("python:3.12-slim", cluster.image("python"))
    tutorial.follow(project, steps)

    model = json.loads((project.folder / "trained/model.json").read_text())
    untuned = json.loads((project.folder / "model.json").read_text())
    assert any(model["weights"])
    assert model != untuned
    assert project.names() == []
