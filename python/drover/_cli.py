"""Calls the drover program, and turns its output into values and exceptions."""

from __future__ import annotations

import codecs
import contextlib
import io
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

STDIN = "/dev/stdin"
ERROR_LABEL = "drover: "
WARNING_LABEL = "warning: "
WAITING_LABEL = "waiting: "
CLEANUP_SECONDS = 60

# From PREFIX/lib/pythonX.Y/site-packages/drover up to PREFIX.
PREFIX_DEPTH = 5

# JSON may hold these as they are, but YAML refuses them or takes them for the end of a line.
UNSAFE_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

# A line and a column mean nothing to a caller who passed a dict.
PLACE_IN_STDIN = re.compile(rf"{STDIN}(:\d+:\d+)?: ")


class Error(Exception):
    """An operation that drover refused or could not complete, with its error message."""


@dataclass(frozen=True)
class CommandResult:
    status: int
    out: str
    error_message: str | None

    def check(self) -> str:
        if self.status != 0:
            raise Error(self.error_message or f"drover ended with status {self.status}")
        return self.out

    def json(self) -> Any:
        return json.loads(self.check())


def find() -> str:
    """Finds the drover program, preferring the one that was installed with this package."""
    beside = [f"{folder}/bin/drover" for folder in Path(__file__).resolve().parents][:PREFIX_DEPTH]
    for candidate in [*beside, "drover"]:
        if found := shutil.which(candidate):
            return found
    raise Error("the drover program is not beside this package, nor on the PATH; install the wheel")


def encode(value: Any) -> str:
    """Returns JSON that means the same when it is read as YAML."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain)
    return UNSAFE_IN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a run's keys hold only what JSON can, not {type(value).__name__}")


def options(**given: object) -> list[str]:
    """Returns `--name=value` for each, a bare flag for True, and nothing for None or False."""
    return [
        "--" + name.replace("_", "-") + ("" if value is True else f"={value}")
        for name, value in given.items()
        if value is not None and value is not False
    ]


def settings(keys: Mapping[str, Any]) -> list[str]:
    return [f"--set={name}={encode(value)}" for name, value in keys.items()]


def call(
    command: str,
    flags: Iterable[str],
    args: Sequence[object],
    *,
    stdin: str = "",
    folder: Path | None = None,
    echo: bool = False,
    quiet: bool = False,
    timeout: float | None = None,
) -> CommandResult:
    """Runs a drover command. Warnings go to sys.stderr, and unless `quiet` so does what it waits
    for. With `echo` all progress does."""
    labels = ("",) if echo else (WARNING_LABEL,) if quiet else (WARNING_LABEL, WAITING_LABEL)
    # After `--` no argument is taken for an option. For `run`, a command would start there.
    words = [find(), command, *flags, *([] if command == "run" else ["--"]), *map(str, args)]
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out:
        given.write(stdin.encode())
        given.seek(0)
        with (
            subprocess.Popen(
                words, cwd=folder, stdin=given, stdout=out, stderr=subprocess.PIPE
            ) as process,
            _kill_on_timeout(process, timeout),
        ):
            assert process.stderr
            error_message = _forward_stderr(process.stderr, labels)
            status = process.wait()
        out.seek(0)
        return CommandResult(status, out.read().decode(errors="replace"), error_message)


def call_attached(words: Sequence[object]) -> int:
    """Runs a drover command that runs a command of the user's, and returns its exit status.

    It has this process's streams. If those have been replaced, as in a notebook, it has no input
    and its output is copied to sys.stdout. Ctrl-C reaches it directly, so this keeps waiting.
    """
    is_copied = sys.stdout is not sys.__stdout__
    sys.stdout.flush()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    was_interrupted = False
    with subprocess.Popen(
        [find(), *map(str, words)],
        stdin=subprocess.DEVNULL if is_copied else None,
        stdout=subprocess.PIPE if is_copied else None,
        stderr=subprocess.STDOUT if is_copied else None,
    ) as process:
        while process.returncode is None:
            try:
                while process.stdout and (data := os.read(process.stdout.fileno(), 1 << 16)):
                    print(decoder.decode(data), end="", flush=True)
                process.wait()
            except KeyboardInterrupt:
                was_interrupted = True
    if was_interrupted and process.returncode != 0:
        raise KeyboardInterrupt
    return process.returncode


@contextlib.contextmanager
def _kill_on_timeout(process: subprocess.Popen[bytes], timeout: float | None) -> Iterator[None]:
    timer = threading.Timer(timeout or 0, process.kill)
    if timeout is not None:
        timer.start()
    try:
        yield
    except BaseException:
        # On SIGINT, drover removes a run that it has only partly created.
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=CLEANUP_SECONDS)
        process.kill()
        raise
    finally:
        timer.cancel()
    if timeout is not None and process.returncode == -signal.SIGKILL:
        raise TimeoutError


def _forward_stderr(stream: IO[bytes], labels: tuple[str, ...]) -> str | None:
    """Forwards the lines with these labels, except a final error, which it returns to be raised."""
    held = ""
    lines = io.TextIOWrapper(stream, "utf-8", errors="replace", newline="")
    try:
        for line in lines:
            line = PLACE_IN_STDIN.sub("", line)
            shown, held = (held, line) if line.startswith(ERROR_LABEL) else (held + line, "")
            if shown.startswith(labels):
                print(shown, end="", file=sys.stderr, flush=True)
    finally:
        lines.detach()
    return held.removeprefix(ERROR_LABEL).strip() or None
