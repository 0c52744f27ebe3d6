"""The state of the process on which the result of an import can depend.

A recording attempt imports this before its script, so it imports nothing that Python has not.
"""

from __future__ import annotations

import _imp
import os
import sys

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from typing import Any

    Key = tuple[str, str]  # a kind, and a name within it
    Context = dict[Key, object]

VARIABLE = "variable"
MODULE = "module"  # a top-level name that the user's code has taken
PACKAGE = "package"  # an installed one that the user's code may have changed
STREAM = "stream"
SETTING = "setting"

IMAGE_PACKAGES = "/drover/packages/"  # IMAGE_PATHS_PACKAGES_DIR
PRIVATE_PREFIX = os.environ.get("_DROVER_SIBLINGS", "")  # of every private copy
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# A virtual environment may keep these apart from the rest.
STANDARD_FOLDERS = ("/lib-dynload/", "/python{}{}.zip/".format(*sys.version_info[:2]))

_put_directly: dict[str, bytes] = {}


def top_level(name: str) -> str:
    return name.partition(".")[0]


def is_private(path: str) -> bool:
    return bool(PRIVATE_PREFIX) and path.startswith(PRIVATE_PREFIX)


def is_installed(path: str) -> bool:
    """True for a file or folder of a package that is no part of the user's project."""
    path = (os.path.realpath(path) if is_private(path) else path) + os.sep
    if is_private(path):
        return False
    return "/site-packages/" in path or "/dist-packages/" in path or path.startswith(IMAGE_PACKAGES)


def is_standard(path: str) -> bool:
    if path.startswith("<frozen ") or path in ("built-in", "frozen"):
        return True
    inside = path + os.sep
    is_under = inside.startswith(STANDARD_LIBRARY) or any(f in inside for f in STANDARD_FOLDERS)
    return is_under and not is_installed(path)


def location(spec: Any) -> str:
    """A namespace package has no file, so its first folder stands for it."""
    return str(spec.origin or next(iter(spec.submodule_search_locations or []), ""))


def notice_putenv() -> None:
    """Makes contexts show the variables that are set past os.environ, for native code."""
    putenv, unsetenv = os.putenv, os.unsetenv

    def put(name: Any, value: Any) -> None:
        putenv(name, value)
        _put_directly.pop(os.fsdecode(name), None)
        if sys._getframe(1).f_globals is not vars(os):
            _put_directly[os.fsdecode(name)] = os.fsencode(value)

    def unset(name: Any) -> None:
        unsetenv(name)
        _put_directly.pop(os.fsdecode(name), None)

    os.putenv, os.unsetenv = put, unset


def digest(value: bytes) -> bytes:
    """Contexts are written to disk, where no secret may be."""
    return _imp.source_hash(0, value)


def variables(values: dict[bytes, bytes]) -> Context:
    return {(VARIABLE, os.fsdecode(name)): digest(value) for name, value in values.items()}


def modules_in(folder: str) -> list[str]:
    try:
        names = os.listdir(folder or ".")
    except OSError:
        return []
    return [
        top_level(name)
        for name in names
        if name.endswith((".py", ".pyc", ".so"))
        or ("." not in name and os.path.exists(os.path.join(folder, name, "__init__.py")))
    ]


def own_modules(path: list[str]) -> Context:
    folders = [f for f in map(str, path) if not is_installed(f) and not is_standard(f)]
    return {(MODULE, name): True for folder in folders for name in modules_in(folder)}


def _environment() -> dict[bytes, bytes]:
    """A script may have put a plain dictionary in the place of os.environ."""
    if data := getattr(os.environ, "_data", None):
        return data  # type: ignore[no-any-return]
    return {os.fsencode(str(name)): os.fsencode(str(value)) for name, value in os.environ.items()}


def current() -> Context:
    context = variables(_environment())
    context.update({(VARIABLE, name): digest(value) for name, value in _put_directly.items()})
    context.update(own_modules(sys.path))
    for name, module in list(sys.modules.items()):
        if "." not in name and (module is None or _is_stub(module)):
            context[MODULE, name] = True
    context[STREAM, "stdout"] = sys.stdout is sys.__stdout__
    context[STREAM, "stderr"] = sys.stderr is sys.__stderr__
    context[SETTING, "the cores that it runs on"] = len(os.sched_getaffinity(0))
    torch = sys.modules.get("torch._C")
    dtype = str(torch.get_default_dtype()) if torch else "torch.float32"
    context[SETTING, "PyTorch's default dtype"] = dtype
    return context


def _is_stub(module: object) -> bool:
    """Reads no attribute in the usual way, since that would load a lazy module."""
    try:
        return object.__getattribute__(module, "__spec__") is None
    except AttributeError:
        return True


def differences(one: Context, other: Context) -> set[Key]:
    return {key for key, _ in one.items() ^ other.items()}
