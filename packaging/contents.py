"""Lays out what a package holds, below a prefix, from what Meson has built."""

from __future__ import annotations

import gzip
import re
import shutil
import subprocess
from pathlib import Path

import notices

ROOT = Path(__file__).resolve().parents[1]
BUILT = ROOT / "build/release"
SUMMARY = "Runs a training command as a sweep, a queue or a service, here or on Kubernetes"
DOC = "share/doc/drover"
NOTICES = "THIRD-PARTY-NOTICES"
MANUAL = ["LICENSE", "NOTICE", "README.md", "docs", "examples/python"]
LITTER = ["__pycache__", ".*_cache", "best"]


def version() -> str:
    return str(re.findall(r"\bversion: '(.+)'", (ROOT / "meson.build").read_text())[0])


def add_program(prefix: Path) -> None:
    """The program needs the machine's libraries."""
    _add_stripped(prefix / "bin/drover")
    _add_shared(prefix, [])


def add_bundle(prefix: Path) -> None:
    """The program brings all that it loads, laid out as src/base/self_exe.h says."""
    libraries = _libraries()
    _copy(BUILT / "packaging/launcher", prefix / "bin/drover", 0o755)
    _add_stripped(prefix / "libexec/drover/drover")
    for name, path in libraries.items():
        _copy(path, prefix / "libexec/drover" / name, 0o755)
    _add_shared(prefix, list(libraries.values()))


def add_python(site: Path) -> None:
    _copy_tree(ROOT / "python/drover", site / "drover")


def write(path: Path, data: bytes, mode: int = 0o644) -> None:
    """It replaces a program that is running, and what it makes can be read whatever the umask."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            folder.chmod(0o755)
    path.unlink(missing_ok=True)
    path.write_bytes(data)
    path.chmod(mode)


def _copy(source: Path, target: Path, mode: int = 0o644) -> None:
    write(target, source.read_bytes(), mode)


def _copy_tree(source: Path, target: Path) -> None:
    if source.is_file():
        _copy(source, target)
        return
    for child in source.iterdir():
        if not any(map(child.match, LITTER)):
            _copy_tree(child, target / child.name)


def _add_stripped(target: Path) -> None:
    _copy(BUILT / "src/cli/drover", target, 0o755)
    if shutil.which("strip"):
        subprocess.run(["strip", target], check=True)


def _add_shared(prefix: Path, libraries: list[Path]) -> None:
    page = subprocess.check_output([BUILT / "src/cli/write-docs", "drover.1"])
    write(prefix / "share/man/man1/drover.1.gz", gzip.compress(page, mtime=0))
    _copy(ROOT / "packaging/completion.bash", prefix / "share/bash-completion/completions/drover")
    _copy(ROOT / "packaging/completion.zsh", prefix / "share/zsh/site-functions/_drover")
    for name in MANUAL:
        _copy_tree(ROOT / name, prefix / DOC / name)
    write(prefix / DOC / NOTICES, notices.collect(libraries).encode())


def _libraries() -> dict[str, Path]:
    """By the name that each is looked for by. The loader has none, and is called ld.so."""
    listing = subprocess.check_output(["ldd", BUILT / "src/cli/drover"], text=True)
    if "not found" in listing:
        raise SystemExit(
            f"drover lacks a library that it was built with; run make clean\n{listing}"
        )
    found = re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", listing, re.MULTILINE)
    return {(name if name and "/" not in name else "ld.so"): Path(path) for name, path in found}
