"""Makes each kind of package from what is built, and installs it away from the checkout."""

import subprocess
import sys

from harness.project import REPOSITORY


def call(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def make(kind, folder):
    call(sys.executable, "-B", REPOSITORY / "packaging/pack.py", kind, folder / "dist")
    (package,) = (folder / "dist").iterdir()
    return package


def pip_install(requirement, folder):
    """Into a new environment that has nothing else, and from no index."""
    prefix = folder / "venv"
    call(sys.executable, "-m", "venv", "--without-pip", prefix)
    pip = [sys.executable, "-m", "pip", "--isolated", "--python", prefix / "bin/python"]
    call(*pip, "install", "--no-index", "--no-cache-dir", requirement, cwd=folder)
    return prefix


def install(kind, folder):
    """Returns the prefix. The .deb is unpacked rather than given to this machine's dpkg."""
    folder.mkdir()
    if kind == "git":
        return pip_install(f"git+file://{REPOSITORY}", folder)
    if kind == "make-install":
        call("make", "-C", REPOSITORY, "-o", "all", "install", f"DESTDIR={folder}", "PREFIX=/opt")
        return folder / "opt"
    package = make(kind, folder)
    if kind == "wheel":
        return pip_install(package, folder)
    if kind == "deb":
        call("dpkg-deb", "--extract", package, folder)
        return folder / "usr"
    call("tar", "-xf", package, "-C", folder)
    return next(folder.glob("drover-*")).rename(folder / "moved: $HOME and back")


def use(project, prefix):
    """Leaves the package's program as the only one on the PATH."""
    links = project.root / "links"
    links.mkdir()
    (links / "drover").symlink_to(prefix / "bin/drover")
    project.env["PATH"] = f"{links}:/usr/bin:/bin"


def check_sweep(project, on):
    project.write(
        "sweep.yaml",
        {
            "script": "echo loss=$(((DROVER_PARAM_N - 2) * (DROVER_PARAM_N - 2)))",
            "parameters": {"n": {"values": [1, 2, 3]}},
            "metric": {"name": "loss"},
        },
    )
    status = project.shell(f"drover run sweep.yaml --on {on} --json").json
    assert (status["state"], status["best"]["params"]) == ("succeeded", {"n": 2})
