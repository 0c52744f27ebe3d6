"""What `drover render` prints. cluster/test_render.py applies it."""

import glob
import json
import shutil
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


def origin(project, *args, spec=SERVICE):
    """The Deployment's selector, and its record of the project."""
    deployment = render(project, spec, "--on", "kube", "--json", *args).json["items"][1]
    record = json.loads(deployment["metadata"]["annotations"]["drover/project"])
    return deployment["spec"]["selector"], record


def git(project, *words):
    git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    subprocess.run([*git, *words], cwd=project.folder, check=True, capture_output=True)


def commit(project):
    git(project, "add", "web.yaml")
    git(project, "commit", "-m", "Add a service")


def test_a_file_has_an_id_of_its_own_until_a_remote_has_it(project):
    git(project, "init", "--bare", "../team/repo")
    git(project, "init")
    git(project, "remote", "add", "origin", "../team/repo")
    selector, record = origin(project)
    assert record["unpushed"] == record["local_ids"]
    commit(project)
    assert origin(project)[1]["unpushed"] == record["unpushed"]
    git(project, "push", "origin", "HEAD:refs/heads/work")
    assert "unpushed" not in origin(project)[1]

    url = f"file://{project.folder.parent}/team/repo"
    project.folder = project.root / "ci"
    project.folder.mkdir()
    project.env["DROVER_HOME"] = str(project.root / "fresh-home")
    git(project, "init")
    git(project, "remote", "add", "origin", url)
    git(project, "fetch", "--depth=1", url, "work")
    git(project, "checkout", "FETCH_HEAD")
    assert origin(project) == (selector, {"remotes": ["team/repo"], "paths": ["web.yaml"]})


def test_without_git_a_project_is_one_file_in_one_place_or_has_a_name(project):
    first = origin(project)
    assert origin(project, spec=SERVICE | {"parallel": 2}) == first
    project.env["DROVER_HOME"] = str(project.root / "another-machine")
    elsewhere = origin(project)
    named = origin(project, "--project", "shop")
    assert origin(project) == named
    project.folder = shutil.copytree(project.folder, project.root / "copy" / project.folder.name)
    copy = origin(project)
    for a, b in ((first, elsewhere), (first, copy), (elsewhere, copy)):
        assert a[0] != b[0]
        assert a[1]["local_ids"] != b[1]["local_ids"]
    assert origin(project, "--project", "shop")[0] == named[0]


def test_a_file_is_still_known_when_its_folder_joins_or_leaves_git(project):
    selector, record = origin(project)
    git(project, "init")
    assert origin(project)[0] == selector
    git(project, "remote", "add", "origin", "git@example.org:team/repo")
    in_git = origin(project)
    assert in_git[1]["local_ids"] == record["local_ids"]
    shutil.rmtree(project.folder / ".git")
    assert origin(project) == in_git


def test_only_a_file_in_no_remote_and_with_no_project_name_needs_a_home(project):
    project.env["DROVER_HOME"] = str(project.write("../not-a-folder", ""))
    assert "needs --project NAME" in render(project, SERVICE, "--on", "kube", code=1).err
    assert origin(project, "--project", "shop")[1] == {"names": ["shop"]}
    git(project, "init")
    git(project, "remote", "add", "ann", "git@example.org:ann/fork")
    git(project, "remote", "add", "origin", "git@example.org:team/repo")
    assert "needs --project NAME" in render(project, SERVICE, "--on", "kube", code=1).err
    commit(project)
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    assert origin(project)[1]["remotes"] == ["team/repo"]
    git(project, "update-ref", "refs/remotes/ann/main", "HEAD")
    assert origin(project)[1]["remotes"] == ["team/repo", "ann/fork"]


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
