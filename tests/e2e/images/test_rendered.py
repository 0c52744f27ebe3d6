"""What `drover render` prints with the help of a registry, and without a cluster."""

import json
import shutil
import socket
import subprocess

import pytest
from harness.images import push_base, skopeo

pytestmark = pytest.mark.local_only


def render(project, spec, **options):
    project.write("web.yaml", spec)
    return project.drover("render", "web.yaml", "--on", "kube", "--json", **options)


def test_only_a_record_of_its_origin_depends_on_who_renders_a_run(project, builder, registry):
    builder.configure(registry, push_base(registry, "bases/plain"))
    first = render(project, {"command": "true"}).json["items"]
    project.folder = shutil.copytree(project.folder, project.root / "checkout")
    for words in (("init",), ("remote", "add", "origin", "https://u:hush@example.org/team/repo")):
        subprocess.run(["git", *words], cwd=project.folder, check=True, capture_output=True)
    printed = render(project, {"command": "true"}, env={"DROVER_OWNER": "ci"})
    second = printed.json["items"]

    assert "hush" not in printed.out
    assert second[0]["data"].pop("owner") == "ci"
    before, after = (json.loads(items[0]["data"].pop("project.json")) for items in (first, second))
    assert (after["remotes"], after["paths"]) == (["team/repo"], ["web.yaml"])
    assert [*before] == ["local_ids"]
    assert first == second


def test_a_plain_service_runs_the_image_that_its_tag_names_now(project, builder, registry):
    def image_of(spec):
        deployment = render(project, spec).json["items"][1]
        return deployment["spec"]["template"]["spec"]["containers"][0]["image"]

    repository = push_base(registry, "server", architectures=("amd64", "arm64"))
    builder.configure(registry, repository)
    facts = skopeo("inspect", "--tls-verify=false", f"docker://{repository}")
    spec = {"command": "serve", "serve": {"port": 8080}, "workdir": "/app"}
    assert image_of(spec) == f"{repository}@{json.loads(facts)['Digest']}"

    spec["image"] = f"{repository}:loaded"
    assert "name the image by its digest" in render(project, spec, code=2).err
    for container in ({"imagePullPolicy": "Never"}, {"image": spec["image"]}):
        assert image_of(spec | {"pod": {"spec": {"containers": [container]}}}) == spec["image"]


def test_a_plain_service_needs_a_digest_while_its_registry_is_out_of_reach(
    project, builder, registry
):
    builder.configure(registry, "unused")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        image = f"127.0.0.1:{closed.getsockname()[1]}/server:1"
        spec = {"command": "serve", "serve": {"port": 8080}, "workdir": "/app", "image": image}
        refused = render(project, spec, code=2)
        spec["image"] += "@sha256:" + "0" * 64
        deployment = render(project, spec).json["items"][1]
    assert refused.out == ""
    assert all(words in refused.err for words in ("could not be looked up", "docker login"))
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == spec["image"]
