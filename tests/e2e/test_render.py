"""What `drover render` prints. cluster/test_render.py applies it."""

import glob
import subprocess

import pytest
import yaml

pytestmark = pytest.mark.local_only

SERVICE = {"command": ["serve", "--port=${port}", "$(HOME)", "no"], "serve": {"port": 8080}}
SERVICE |= {"image": "server@sha256:" + "0" * 64, "workdir": "/app"}


def render(project, spec, *args, profile=None, code=0):
    project.env["DROVER_PROFILES"] = str(project.write("profiles.yaml", {"kube": profile or {}}))
    project.write("web.yaml", spec)
    return project.drover("render", "web.yaml", *args, code=code, env={"TOKEN": "hush"})


def test_a_plain_service_needs_no_registry_and_no_kubeconfig(project):
    spec = SERVICE | {"parallel": 3, "secrets": ["TOKEN"], "resources": {"gpu": 2}}
    printed = render(project, spec, "--on", "kube")
    objects = [*yaml.safe_load_all(printed.out)]
    assert [item["kind"] for item in objects] == ["Namespace", "Deployment", "Service"]
    assert {item["metadata"]["name"] for item in objects} == {"web"}
    assert objects == render(project, spec, "--on", "kube", "--json").json["items"]
    assert "hush" not in printed.out + printed.err

    deployment, service = (item["spec"] for item in objects[1:])
    (container,) = deployment["template"]["spec"]["containers"]
    assert deployment["replicas"] == 3
    assert container["command"][-4:] == ["serve", "--port=8080", "$$(HOME)", "no"]
    assert container["workingDir"] == "/app"
    assert container["resources"]["limits"] == {"nvidia.com/gpu": "2"}
    source = {"secretKeyRef": {"name": "web-secrets", "key": "TOKEN"}}
    assert {"name": "TOKEN", "valueFrom": source} in container["env"]
    assert service["selector"].items() <= deployment["template"]["metadata"]["labels"].items()


@pytest.mark.parametrize(
    ("resource", "device"),
    [
        ("nvidia.com/gpu", "/dev/nvidiactl"),
        ("amd.com/gpu", "/dev/kfd"),
        ("gpu.intel.com/xe", "/dev/dri/renderD*"),
    ],
)
def test_a_replica_does_not_start_without_its_gpu(project, resource, device):
    if glob.glob(device):
        pytest.skip("this machine has such a GPU")
    spec = SERVICE | {"command": "echo served", "resources": {"gpu": 1, "gpu_resource": resource}}
    deployment = render(project, spec, "--on", "kube", "--json").json["items"][1]
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    replica = subprocess.run(container["command"], capture_output=True, text=True)
    assert (replica.returncode, replica.stdout) == (69, "")
    assert f"cannot open {device}; ask an administrator" in replica.stderr


def test_what_a_file_does_not_ask_for_is_left_out(project):
    printed = render(project, SERVICE, "--on", "kube")
    assert "resources:" not in printed.out
    empty = [line.strip() for line in printed.out.splitlines() if line.endswith(("{}", "[]"))]
    assert empty == ["- emptyDir: {}"]


@pytest.mark.parametrize(
    "script", ["a: b\n\n  # c\n", " a\n", "a\n\n", "a\r\nb\n", "é\n", "a\n \n"]
)
def test_text_of_several_lines_comes_back_as_it_was(project, script):
    spec = SERVICE | {"command": None, "script": script}
    printed = render(project, spec, "--on", "kube", profile={"namespace": "team"})
    namespace, deployment, _ = yaml.safe_load_all(printed.out)
    assert namespace["metadata"]["name"] == deployment["metadata"]["namespace"] == "team"
    assert deployment["spec"]["template"]["spec"]["containers"][0]["command"][-1] == script


@pytest.mark.parametrize(
    ("spec", "args", "complaint"),
    [
        (SERVICE, [], "add --on PROFILE"),
        (SERVICE, ["--on", "kube", "--name", "My.run"], "cannot name objects on a cluster"),
        ({"command": "train", "image": "python"}, ["--on", "kube"], "needs a place to push to"),
    ],
)
def test_what_cannot_be_rendered_is_refused(project, spec, args, complaint):
    printed = render(project, spec, *args, code=2)
    assert (printed.out, complaint in printed.err) == ("", True), printed.err
