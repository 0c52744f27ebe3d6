"""Installs what `make` has built, or makes a package of it and prints its path."""

from __future__ import annotations

import argparse
import platform
import subprocess
import tarfile
import tempfile
from pathlib import Path

import contents
from wheel_backend import NAME, write_wheel


def write_tarball(folder: Path) -> Path:
    name = f"{NAME}-linux-{platform.machine()}"
    path = folder / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as temporary:
        contents.add_bundle(Path(temporary, name))
        with tarfile.open(path, "w:gz", compresslevel=6) as tarball:
            tarball.add(Path(temporary, name), name, filter=_disown)
    return path


def _disown(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    return member


def write_deb(folder: Path) -> Path:
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    path = folder / f"drover_{contents.version()}_{architecture}.deb"
    with tempfile.TemporaryDirectory() as temporary:
        stage = Path(temporary, "debian/drover")
        prefix, doc = stage / "usr", stage / "usr" / contents.DOC
        contents.add_program(prefix)
        contents.add_python(prefix / "lib/python3/dist-packages")
        (prefix / "share/zsh/site-functions").rename(prefix / "share/zsh/vendor-completions")
        terms = [(doc / name).read_bytes() for name in ("NOTICE", contents.NOTICES)]
        contents.write(doc / "copyright", b"\n".join(terms))
        contents.write(stage / "DEBIAN/control", _control(stage, architecture).encode())
        contents.write(stage / "DEBIAN/prerm", PRERM, 0o755)
        command = ["dpkg-deb", "--root-owner-group", "--build", str(stage), str(path)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return path


# Left behind, that folder would still import, as an empty package.
PRERM = b"#!/bin/sh\nrm -rf /usr/lib/python3/dist-packages/drover/__pycache__\n"


def _control(stage: Path, architecture: str) -> str:
    contents.write(stage.with_name("control"), b"")  # dpkg-shlibdeps runs only beside one
    command = ["dpkg-shlibdeps", "-O", str(stage / "usr/bin/drover")]
    contents.write(stage / "DEBIAN/control", b"")
    needs = subprocess.check_output(command, cwd=stage.parents[1], text=True)
    size = sum(file.stat().st_size for file in stage.rglob("*") if file.is_file())
    return f"""\
Package: drover
Version: {contents.version()}
Architecture: {architecture}
Maintainer: The drover authors
Installed-Size: {size // 1024}
Depends: {needs.strip().partition("=")[2]}
Recommends: ca-certificates
Suggests: python3, python3-pandas
Section: science
Priority: optional
Description: sweeps, queues and services, locally or on Kubernetes
 {contents.SUMMARY}.
"""


def main() -> None:
    writers = {"wheel": write_wheel, "tarball": write_tarball, "deb": write_deb}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["install", *writers])
    parser.add_argument("folder", type=Path, help="the prefix, or where the package goes")
    arguments = parser.parse_args()
    try:
        if arguments.what == "install":
            contents.add_program(arguments.folder)
        else:
            arguments.folder.mkdir(parents=True, exist_ok=True)
            print(writers[arguments.what](arguments.folder))
    except PermissionError as error:
        raise SystemExit(f"{error}; use sudo, or a folder of your own") from None


if __name__ == "__main__":
    main()
