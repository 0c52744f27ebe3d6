"""The build backend that pip calls. It needs nothing from an index, only what `make` needs.

The wheel holds the Python package, and a bundle that pip unpacks below the environment's prefix.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import subprocess
import tempfile
import zipfile
from pathlib import Path

import contents
from contents import ROOT

NAME = f"drover-{contents.version()}"

# It brings its own libc, so it runs beside either kind, however old.
PLATFORMS = [f"{kind}_{platform.machine()}" for kind in ("manylinux_2_17", "musllinux_1_1")]


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # With these pip hides the machine's Python packages, and Meson is one.
    hiding = ("PYTHONPATH", "PYTHONNOUSERSITE")
    env = {name: value for name, value in os.environ.items() if name not in hiding}
    subprocess.run(["make", "-C", ROOT], env=env, check=True)
    return write_wheel(Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{NAME}.tar.gz").absolute()
    extra = f"--add-virtual-file={NAME}/PKG-INFO:{_metadata()}"
    subprocess.run(
        ["git", "archive", f"--prefix={NAME}/", extra, "-o", path, "HEAD"], cwd=ROOT, check=True
    )
    return path.name


def write_wheel(folder: Path) -> Path:
    path = folder / f"{NAME}-py3-none-{'.'.join(PLATFORMS)}.whl"
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary)
        _lay_out(stage)
        record = stage / f"{NAME}.dist-info/RECORD"
        files = sorted(file for file in stage.rglob("*") if file.is_file())
        rows = [
            f"{file.relative_to(stage)},{_digest(file)},{file.stat().st_size}" for file in files
        ]
        contents.write(record, "\n".join([*rows, f"{record.relative_to(stage)},,\n"]).encode())
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
            for file in [*files, record]:
                wheel.write(file, file.relative_to(stage))
    return path


def _lay_out(stage: Path) -> None:
    prefix, info = stage / f"{NAME}.data/data", stage / f"{NAME}.dist-info"
    contents.add_python(stage)
    contents.add_bundle(prefix)
    (prefix / "bin").rename(prefix.with_name("scripts"))
    for name in ("LICENSE", "NOTICE", contents.NOTICES):
        contents.write(info / "licenses" / name, (prefix / contents.DOC / name).read_bytes())
    contents.write(info / "METADATA", _metadata().encode())
    tags = "".join(f"Tag: py3-none-{name}\n" for name in PLATFORMS)
    header = f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\n{tags}"
    contents.write(info / "WHEEL", header.encode())


def _metadata() -> str:
    return f"""\
Metadata-Version: 2.1
Name: drover
Version: {contents.version()}
Summary: {contents.SUMMARY}
License: Apache-2.0, with libraries under the terms in {contents.NOTICES}
Requires-Python: >=3.9
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Description-Content-Type: text/markdown

{(ROOT / "README.md").read_text("utf-8")}"""


def _digest(file: Path) -> str:
    digest = hashlib.sha256(file.read_bytes()).digest()
    return f"sha256={base64.urlsafe_b64encode(digest).decode().rstrip('=')}"
