"""Import hooks that Python installs at start-up, after the .pth files.

They make a task import the project's code from its private directory, even if PYTHONPATH or an
editable install names the original. They also provide package metadata for the wandb stub, adapt
Lightning to a task with `nodes` and joblib to its share of threads, keep tensorboardX's event files
apart, and record a first attempt's imports for `preload: auto`.

Every Python that a task starts runs this, so it and what it always imports must work on Python 3.6.
"""

import os
import sys

import _drover_tensorboardx

TYPE_CHECKING = False  # Importing typing would take longer than all the rest.
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

ORIGINAL = os.environ.get("_DROVER_ORIGINAL", "")
PRIVATE = os.environ.get("_DROVER_PRIVATE", "")
SIBLINGS = os.environ.get("_DROVER_SIBLINGS", "")  # the path prefix of every task's copy


def redirect(path: str) -> "str | None":
    """Returns the private copy of `path`, or None if it has none or is only linked."""
    real = os.path.realpath(path)
    if SIBLINGS and path.startswith(SIBLINGS):
        copy = PRIVATE + "".join(path[len(SIBLINGS) :].partition(os.sep)[1:])
    elif (real + os.sep).startswith(ORIGINAL + os.sep):
        copy = PRIVATE + real[len(ORIGINAL) :]
    else:
        return None
    return copy if os.path.exists(copy) and os.path.realpath(copy) != real else None


def find_in_copy(path: str) -> "Any":
    copy = redirect(path)
    for hook in sys.path_hooks if copy else []:
        try:
            return hook(copy or path)
        except ImportError:
            continue
    raise ImportError("it is not in the project")


def redirect_finder(finder: "Any") -> None:
    find: Callable[..., ModuleSpec | None] = finder.find_spec

    def find_spec(name: str, *args: "Any", **options: "Any") -> "ModuleSpec | None":
        spec = find(name, *args, **options)
        copy = redirect(spec.origin) if spec and spec.origin and spec.has_location else None
        if not copy:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, copy)

    finder.find_spec = find_spec


def install() -> None:
    sys.path_hooks.insert(0, find_in_copy)
    sys.path_importer_cache.clear()
    for finder in sys.meta_path:
        if "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec"):
            redirect_finder(finder)


class WandbMetadata:
    """Provides metadata only when asked for "wandb" by name, so that pip does not list it."""

    def find_spec(self, *_args: "Any", **_options: "Any") -> None:
        pass

    def find_distributions(self, context: "Any" = None) -> "list[Any]":
        if getattr(context, "name", None) != "wandb":
            return []
        from _drover_metadata import find_stub

        return find_stub(context, self)


def import_shadowed() -> None:
    """Imports the sitecustomize of the system or the user, which this module shadows."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


def record_imports(folder: str) -> None:
    """The runner looks for the file, even if nothing is recorded."""
    open(os.path.join(folder, "record"), "ab").close()
    if sys.version_info < (3, 8):  # noqa: UP036
        return
    sys.path.insert(0, folder)
    from _drover_preload import recorder

    del sys.path[0]
    recorder.start_cold()


if ORIGINAL and PRIVATE:
    install()
if "_DROVER_LOG" in os.environ:
    sys.meta_path.append(WandbMetadata())
if "PET_NNODES" in os.environ and sys.version_info >= (3, 7):
    import _drover_lightning

    _drover_lightning.install()
if "_DROVER_STARTUP" in os.environ and sys.version_info >= (3, 8):
    import _drover_startup

    _drover_startup.install(os.environ.pop("_DROVER_STARTUP"))
if "_DROVER_THREADS" in os.environ:
    import _drover_joblib

    _drover_joblib.install()
_drover_tensorboardx.install()
import_shadowed()
if "_DROVER_RECORD" in os.environ:
    record_imports(os.environ.pop("_DROVER_RECORD"))
