"""Each package sends its program to a cluster, and the wheel alone runs examples/python."""

import json
import shutil
import urllib.request
from contextlib import closing

import pytest
from harness import manifest, packages
from harness.browser import Browser
from harness.client import Client

pytestmark = pytest.mark.slow

LOAD = """
import urllib.request
for _ in range(200_000):
    urllib.request.urlopen("http://ring:8080/?x=1&y=2", timeout=60).read()
"""


@pytest.mark.parametrize("kind", ["make-install", "deb", "tarball", "wheel"])
def test_a_package_runs_a_sweep(project, kind):
    packages.use(project, packages.install(kind, project.root / kind))
    packages.check_sweep(project, "kube")


def get(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=60) as answer:
        return answer.read()


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def watch_in_the_browser(project):
    env = project.env | {"DROVER_HOME": str(project.home)}
    with closing(Client(["drover", "ui", "train"], project.folder, env)) as ui:
        ui.expect("\n")
        with closing(Browser()) as browser:
            browser.open(ui.out.strip())
            browser.expect("#tasks", "loss", "degree", "succeeded")


@pytest.mark.image("python")
def test_the_wheel_alone_runs_the_example(project, gates, gpu_nodes):
    prefix = packages.install("wheel", project.root / "wheel")
    packages.use(project, prefix)
    shutil.copytree(prefix / "share/doc/drover/examples/python", project.folder, dirs_exist_ok=True)
    replace(project.folder / "main.py", "python:3.12-slim", project.profile["image"])
    # The stand-in GPU is as busy as a replica's processes, which get little of a small machine.
    replace(project.folder / "main.py", '"gpu_percent": 70', '"gpu_percent": 2, "warm_up": "1s"')
    assert "serving" in project.shell(f"{prefix}/bin/python main.py").out

    tuning, service = project.run("train-1"), project.run("ring")
    assert tuning.column("state") == ["succeeded"] * 12
    assert tuning.column("attempts")[1] == 2
    epochs = [json.loads(line)["epoch"] for line in tuning.log(2).splitlines() if "loss" in line]
    assert epochs == [*range(1, 21)]
    watch_in_the_browser(project)

    url = f"http://{service.forward()}/?x=%d&y=20"
    inside, outside = (json.loads(get(url % x))["inside"] for x in (10, 95))
    assert inside > 0.5 > outside

    container = {"name": "load", "image": project.profile["image"]}
    container["command"] = ["python3", "-c", LOAD]
    project.namespace.user.create(manifest("v1", "Pod", "load", spec={"containers": [container]}))
    status = service.until(lambda status: status["service"]["ready"] > 1)
    assert any("gpu_percent" in choice["reason"] for choice in status["autoscale"]["decisions"])
    project.namespace.user.text("delete", "pod/load", "--grace-period=1")
