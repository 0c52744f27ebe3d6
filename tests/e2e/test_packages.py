"""Each way to install drover, away from the checkout. tests/cluster has the same for a cluster."""

import base64
import csv
import hashlib
import json
import re
import shutil
import ssl
import subprocess
import sys
import tarfile
import threading
import urllib.request
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import REPOSITORY, packages, until
from harness.certificates import Certificate
from harness.packages import call

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

SCRIPT = """
import sys, drover

def bowl(x):
    assert drover.__file__.startswith(sys.prefix), "the installed package is hidden"
    return (x - 2) ** 2

if __name__ == "__main__":
    print(drover.sweep(bowl, {"x": [1, 2, 3]}, metric="loss").wait().best()["params"])
"""


def check_python(project, prefix):
    """No drover is on the PATH, as in a notebook whose environment was never activated."""
    project.write("tune.py", SCRIPT)
    assert project.shell(f"PATH=/usr/bin:/bin {prefix}/bin/python tune.py").out == "{'x': 2}\n"


def check_shared_files(prefix):
    doc = prefix / "share/doc/drover"
    notices = (doc / "THIRD-PARTY-NOTICES").read_text()
    headings = " ".join(re.findall(r"^(.*) \(source: \S+=\S+\)$", notices, re.MULTILINE))
    bundled = [file.name for file in prefix.glob("libexec/drover/lib*")]
    for name in ["musl", "BearSSL", "Chart.js", "libarchive", *bundled]:
        assert name in headings
    assert "No notice was found" not in notices
    assert "Apache License" in (doc / "LICENSE").read_text()
    assert (doc / "examples/python/main.py").exists()
    for pattern in ("man/man1/drover.1.gz", "bash-completion/completions/drover", "zsh/*/_drover"):
        assert any(prefix.glob(f"share/{pattern}"))


def check_record(path):
    with zipfile.ZipFile(path) as wheel:
        (record,) = [name for name in wheel.namelist() if name.endswith(".dist-info/RECORD")]
        rows = {name: rest for name, *rest in csv.reader(wheel.read(record).decode().splitlines())}
        assert sorted(rows) == sorted(wheel.namelist())
        for name in rows.keys() - {record}:
            data = wheel.read(name)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()
            assert rows[name] == [f"sha256={digest.rstrip('=')}", str(len(data))]
        assert "drover/py.typed" in rows


def test_the_wheel_runs_a_sweep_with_its_own_libraries(project, port):
    prefix = packages.install("wheel", project.root / "wheel")
    check_record(*project.root.glob("wheel/dist/*.whl"))
    check_shared_files(prefix)
    check_python(project, prefix)

    packages.use(project, prefix)
    loading = project.shell("LD_DEBUG=libs drover --version").err
    loaded = re.findall(r"calling init: (.*)", loading)
    assert len(loaded) > 10
    assert all(path.startswith(f"{prefix}/libexec/drover/") for path in loaded)

    # What the user sets for the machine's libraries reaches tasks, and leaves drover alone.
    project.write("broken/libcurl.so.4", "not a library")
    variables = "LD_LIBRARY_PATH=broken LD_PRELOAD=libm.so.6"
    seen = project.shell(f"{variables} drover run -- env").out.splitlines()
    assert {*variables.split()} == {line for line in seen if "PRELOAD" in line or "LD_LIB" in line}

    # The coordinator starts the program again, as a balancer.
    project.write("page", "served")
    server = f"{sys.executable} -m http.server --bind 127.0.0.1 ${{port}}"
    project.write("web.yaml", {"command": server, "serve": {"port": port}})
    project.shell("drover run web.yaml --detach")
    project.run("web").until(lambda status: status["service"]["ready"] == 1)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/page", timeout=60) as answer:
        assert answer.read() == b"served"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["make-install", "deb", "tarball"])
def test_a_package_runs_a_sweep(project, kind):
    prefix = packages.install(kind, project.root / kind)
    check_shared_files(prefix)
    packages.use(project, prefix)
    assert project.shell("drover --version").out == project.drover("--version").out
    packages.check_sweep(project, "local")
    if kind == "deb":
        (package,) = project.root.glob("deb/dist/*.deb")
        assert "libcurl4" in call("dpkg-deb", "--field", package, "Depends")
        look = "import drover; print(drover.get('sweep').best()['task'])"
        path = f"PATH=/nowhere PYTHONPATH={prefix}/lib/python3/dist-packages"
        assert project.shell(f'{path} {sys.executable} -c "{look}"').out == "2\n"


@pytest.mark.slow
def test_pip_builds_it_from_a_git_url_with_no_index(project):
    check_python(project, packages.install("git", project.root / "git"))


def test_the_source_archive_holds_the_backend_and_its_metadata(tmp_path):
    hook = f"import wheel_backend; print(wheel_backend.build_sdist({str(tmp_path)!r}))"
    name = call(sys.executable, "-Bc", hook, cwd=REPOSITORY / "packaging").strip()
    with tarfile.open(tmp_path / name) as archive:
        paths = {path.partition("/")[2] for path in archive.getnames()}
    assert {"PKG-INFO", "pyproject.toml", "Makefile", "packaging/wheel_backend.py"} <= paths


class Version(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.was_reached = True
        self.send_error(401)


@pytest.fixture
def bare(project):
    """A machine with the tarball, a static busybox, and no library at all."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("a root folder of its own needs root")
    root = project.root / "bare"
    for folder in ("bin", "dev", "etc/pki/tls/certs", "proc", "tmp", "work"):
        (root / folder).mkdir(parents=True)
    packages.install("tarball", project.root / "tarball").rename(root / "opt")
    shutil.copy(shutil.which("busybox"), root / "bin/sh")

    def shell(line):
        (root / "script").write_text(f"cd /work; export PATH=/opt/bin:/bin; {line}")
        mounts = f"mount --rbind /proc {root}/proc && mount --rbind /dev {root}/dev"
        enter = f"DROVER_HOME=/state KUBECONFIG=/config chroot {root} /bin/sh -e /script"
        return project.shell(f"PATH=$PATH:/usr/sbin unshare --mount sh -c '{mounts} && {enter}'")

    return root, shell


@pytest.mark.slow
def test_the_tarball_needs_no_library_and_finds_names_and_authorities_elsewhere(project, bare):
    root, shell = bare
    sweep = "drover run --param n=1..3 --maximize n --json -- sh -c 'echo n=$DROVER_PARAM_N'"
    assert shell(sweep).json["best"]["value"] == 3

    authority = Certificate(project.root, "authority")
    own = Certificate(project.root, "server", authority, "DNS:api.test")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(own.path, own.key)
    (root / "etc/hosts").write_text("127.0.0.1 api.test\n")
    (root / "etc/nsswitch.conf").write_text("hosts: myhostname resolve\n")
    with HTTPServer(("127.0.0.1", 0), Version) as server:
        server.socket, server.was_reached = tls.wrap_socket(server.socket, server_side=True), False
        cluster = {"server": f"https://api.test:{server.server_port}"}
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "t"}}],
        }
        (root / "config").write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            assert "certificate" in shell("drover doctor --on kube || true").out
            assert not server.was_reached
            shutil.copy(authority.path, root / "etc/pki/tls/certs/ca-bundle.crt")
            shell("drover doctor --on kube || true")
            until(lambda: server.was_reached, "a request")
        finally:
            server.shutdown()
