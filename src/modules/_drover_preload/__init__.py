"""The preloading process, which imports a script's libraries once and forks each attempt.

`recorder` notes a cold attempt's imports, each with its `context`, and `plan` chooses among them,
by the user's `source` and its `changed_packages`. `server` answers the runner. It has `loader`
repeat the imports under a `watch`, and keeps as a `library` each one that shows none of the
`hazards`. `attempt` makes a fork into the attempt, in which `hidden_libraries` shows each library
only when the script imports it.

These modules run in users' images, so they must work on Python 3.8.
"""

import os
import sys


def main() -> None:
    """The runner passes this package's folder, which it has put first on the path, and a socket."""
    if sys.version_info < (3, 8):  # noqa: UP036
        os.write(int(sys.argv[2]), b"never it needs Python 3.8 or later\n")
        return
    del sys.path[: 1 if getattr(sys.flags, "safe_path", False) else 2]
    started_with = {name.partition(".")[0] for name in sys.modules}
    from . import attempt, server

    attempt.run(server.start(int(sys.argv[2]), started_with))
