"""A revision's image, while its tag moves."""

import urllib.request

import pytest
from harness.project import sweep
from harness.registry import use_lab_registry

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def move_tag(project, version):
    """Builds an image that holds `version`, tags it `moving`, and returns it by its digest."""
    project.write("image/version", version)
    project.write("image/moving.yaml", {"script": "true", "build": {}})
    built = project.drover("image", "build", "image/moving.yaml", "--on", "kube").out.strip()
    repository, digest = built.split("@")
    manifests = "http://{}/v2/{}/manifests".format(*repository.split("/", 1))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(
        urllib.request.Request(f"{manifests}/{digest}", None, {"Accept": "*/*, " + MANIFEST})
    ) as got:
        headers = {"Content-Type": got.headers["Content-Type"]}
        put = urllib.request.Request(f"{manifests}/moving", got.read(), headers, method="PUT")
    opener.open(put).close()
    return built


@pytest.mark.slow
def test_later_workers_run_the_same_image_until_an_update(project):
    use_lab_registry(project)
    first = move_tag(project, "1")
    spec = sweep(
        3,
        "echo version=$(cat /drover/code/version)",
        metric={"name": "version"},
        image=first.split("@")[0] + ":moving",
        pod={"spec": {"containers": [{"imagePullPolicy": "Always"}]}},
    )
    run = project.finish(spec, "--trials", 1)
    assert run.status()["provenance"]["images"] == [first]

    second = move_tag(project, "2")
    run.do("resume", "--trials", 2)
    assert "mix" not in run.do("results").out
    run.do("resume", "--update", "--trials", 3)
    assert run.column("value") == [1, 1, 2]
    assert run.status()["provenance"]["images"] == [second]
    assert "the image that ran" in run.do("results").out
