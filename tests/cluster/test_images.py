"""Images that drover builds, run by a real kubelet."""

import pytest
from harness import until
from harness.images import make_wheel
from harness.registry import use_lab_registry


def test_a_user_who_is_not_root_gets_the_packages_and_the_code(new_namespace, new_project):
    project = new_project(new_namespace(restricted=True), "python-nonroot")
    use_lab_registry(project)
    project.env |= {"PIP_CONFIG_FILE": "/dev/null", "PIP_NO_INDEX": "1"}
    project.write("requirements.txt", str(make_wheel(project.root / "wheels", "greet")))
    project.write("private/note.txt", "baked\n").chmod(0o600)
    (project.folder / "private").chmod(0o700)
    project.write("lib/mine.py", "")
    script = "greet; python3 -c 'import greet, mine'; cat /drover/code/private/note.txt"
    spec = {"script": f"set -e; {script}", "build": {"requirements": "requirements.txt"}}
    spec["env"] = {"PYTHONPATH": "lib", "PATH": "/usr/bin:/bin"}

    project.write("trial.yaml", spec)
    assert "/trial from " in project.drover("plan", "trial.yaml").out
    assert not (project.root / ".cache").exists()

    run = project.finish(spec)
    assert run.client.out == "py3-none-any\nbaked\n"
    built = project.drover("image", "build", "trial.yaml", "--on", "kube").out.strip()
    (deployment,) = run.objects("deployments")
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == built


@pytest.mark.slow
def test_only_an_update_builds_again(project):
    use_lab_registry(project)
    project.write("step.sh", "echo first; exit 1")
    run = project.finish(
        {"command": "sh step.sh", "workdir": ".", "retries": 0, "build": {}}, code=1
    )
    project.write("step.sh", "echo second")
    assert "Building" not in (client := run.do("retry", code=1)).err
    assert "second" not in client.out
    assert "second" in run.do("retry", "--update").out


@pytest.mark.slow
def test_a_service_is_rolled_out_just_when_its_image_changes(project):
    def images():
        return {pod["spec"]["containers"][0]["image"] for pod in run.pods("replica")}

    use_lab_registry(project)
    project.write("index.html", "first")
    spec = {"command": "httpd -f -p 8080", "workdir": ".", "serve": {"port": 8080}, "build": {}}
    run = project.start(spec)
    first = until(images)
    assert "nothing changed" in project.finish(spec).client.err
    assert "image changed" not in project.finish(spec | {"parallel": 2}).client.err
    assert images() == first

    project.write("index.html", "second")
    assert "The built image changed" in project.finish(spec | {"parallel": 2}).client.err
    until(lambda: len(images()) == 1 and images() != first, "the new replicas alone")
