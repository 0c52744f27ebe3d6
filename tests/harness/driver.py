"""The Kubernetes client on its own, by way of the program in tests/kube/driver.c."""

import json
import os
import queue
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from harness import waiting
from harness.project import REPOSITORY

PROGRAM = Path(os.environ.get("KUBE_DRIVER", REPOSITORY / "build/sanitized/tests/kube/kube-driver"))
PLUGIN_API = "client.authentication.k8s.io/v1"
PLUGIN = """
import json, os, pathlib, sys
folder = pathlib.Path(__file__).parent
with open(folder / "runs", "a+") as runs:
    runs.seek(0)
    earlier = len(runs.readlines())
    print(json.dumps({"args": sys.argv[1:], "env": dict(os.environ)}), file=runs)
statuses = json.loads((folder / "statuses").read_text())
reply = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(reply | {"status": statuses[min(earlier, len(statuses) - 1)]}))
"""


class Plugin:
    """An exec plugin that gives each of `statuses` in turn, and then the last again."""

    def __init__(self, folder, *statuses):
        self._runs = folder / "runs"
        self._runs.write_text("")
        (folder / "statuses").write_text(json.dumps(statuses))
        self._script = folder / "plugin.py"
        self._script.write_text(PLUGIN)

    def user(self, **keys):
        return plugin_user(sys.executable, str(self._script), "a b", **keys)

    def runs(self):
        return [json.loads(line) for line in self._runs.read_text().splitlines()]


def plugin_user(command, *args, **keys):
    usual = {"apiVersion": PLUGIN_API, "interactiveMode": "Never"}
    return {"exec": usual | {"command": command, "args": args} | keys}


class Driver:
    """A setting such as PING_MS=50 becomes DROVER_TEST_KUBE_PING_MS."""

    def __init__(self, folder, env=None, terminal=None, **settings):
        if not PROGRAM.exists():
            pytest.exit(f"{PROGRAM} does not exist; run make sanitized")
        self._folder = folder
        self._stderr = folder / "driver.stderr"
        self._control, theirs = socket.socketpair()
        self._answers, self._events = queue.Queue(), queue.Queue()
        env = {"PATH": os.environ["PATH"], "HOME": str(folder)} | (env or {})
        env |= {f"DROVER_TEST_KUBE_{name}": str(value) for name, value in settings.items()}
        with theirs, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*(["setsid", "--ctty"] if terminal else []), PROGRAM, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=env,
                stdin=terminal or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        threading.Thread(target=self._sort_output, daemon=True).start()

    def _sort_output(self):
        with self.process.stdout as lines:
            for line in map(json.loads, lines):
                (self._events if "event" in line else self._answers).put(line)
        self._answers.put({"error": "crash", "message": self.stderr()})

    def attempt(self, verb, **arguments):
        self._control.sendall(json.dumps({"verb": verb, **arguments}).encode() + b"\n")
        return self._answers.get(timeout=waiting.DEADLINE_SECONDS)

    def __call__(self, verb, **arguments):
        answer = self.attempt(verb, **arguments)
        assert "result" in answer, answer
        return answer["result"]

    def fails(self, error, verb, **arguments):
        """Returns the message."""
        answer = self.attempt(verb, **arguments)
        assert answer.get("error") == error, answer
        return answer["message"]

    def open(self, cluster, user=None, namespace="team"):
        """Takes the two entries of a kubeconfig."""
        context = {"cluster": "c", "user": "u", "namespace": namespace}
        config = {
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "work", "context": context}],
        }
        path = self._folder / "driver.kubeconfig"
        path.write_text(json.dumps(config))
        self("open", files=str(path), context="work")
        return self

    def forward(self, pod, port):
        self("forward", name=pod, port=port)
        connection = socket.socket(fileno=socket.recv_fds(self._control, 1, 1)[1][0])
        connection.settimeout(waiting.DEADLINE_SECONDS)
        return connection

    def event(self):
        """The watch's next: list, changed, deleted, trouble or recovered, and its value."""
        line = self._events.get(timeout=waiting.DEADLINE_SECONDS)
        return line["event"], line["value"]

    def has_events(self):
        return not self._events.empty()

    def stderr(self):
        return self._stderr.read_text()

    def close(self):
        self._control.close()
        try:
            assert self.process.wait(waiting.DEADLINE_SECONDS) == 0, self.stderr()
        finally:
            self.process.kill()


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 20), b""))
