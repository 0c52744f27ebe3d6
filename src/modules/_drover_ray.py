"""Implements `launcher: ray`: starts a Ray node on each worker, and the command on the head."""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import IO, NoReturn

POLL_S = 0.2
JOIN_S = 600
WANTED_FILES = 65536
SHOWN_LINES = 20
# Outside a container, Ray would by default take a share of the whole machine's memory.
STORE_SHARE = 0.3
SMALLEST_STORE = 80 << 20
LOOPBACK = "127.0.0.1"

# Ray is imported only in other processes, since it exits at once if the head node is lost.
IMPORT = """
import sys
try:
    import ray
except ImportError as error:
    sys.exit(f"{sys.executable} cannot import Ray ({error}); install the package `ray` there")
"""
START = "from ray.scripts.scripts import main; main()"
COUNT_NODES = f"""
import ray, sys, time
ray.init(log_to_driver=False, _node_ip_address=sys.argv[1])
while sum(node["Alive"] for node in ray.nodes()) < int(sys.argv[2]):
    time.sleep({POLL_S})
"""
# The setting that keeps Ray on loopback also forbids a second node. This lifts only the ban.
STAY_ON_LOOPBACK = f"""
from ray._private import ray_constants, services
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda *_, **__: {LOOPBACK!r}
"""


def fail(message: str) -> NoReturn:
    sys.exit(f"launcher: ray: {message}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name in ("head", "address"):
        parser.add_argument(f"--{name}")
    for name in ("port", "rank", "nodes", "cpus", "gpus", "memory"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--join-timeout", type=int, default=JOIN_S, help="seconds for all to join")
    parser.add_argument("command", nargs="*", help="only for the head")
    return parser.parse_args()


def prepare(args: argparse.Namespace) -> None:
    host = f"[{args.head}]" if ":" in args.head else args.head
    os.environ["RAY_ADDRESS"] = f"{host}:{args.port}"
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if args.address == LOOPBACK:
        # Otherwise Ray trades loopback for an address that other machines can reach.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, WANTED_FILES)), hard))


def unused_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


class Node:
    """Runs `ray start` in its own session, so that it outlives a command that gets SIGTERM."""

    def __init__(self, args: argparse.Namespace, flags: list[str], log: IO[str]) -> None:
        # Port 0 lets the kernel choose, since several nodes may share a machine.
        flags += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        flags += ["--block", f"--node-ip-address={args.address}"]
        if args.cpus is not None:
            flags.append(f"--num-cpus={args.cpus}")
        if args.gpus is not None:
            flags.append(f"--num-gpus={args.gpus}")
        if args.memory is not None:
            store = max(int(args.memory * STORE_SHARE), SMALLEST_STORE)
            flags += [f"--object-store-memory={store}", f"--memory={max(args.memory - store, 0)}"]
        program = IMPORT + (STAY_ON_LOOPBACK if args.address == LOOPBACK else "") + START
        self.log = log
        self.process = subprocess.Popen(
            [sys.executable, "-c", program, "start", *flags],
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def check(self) -> None:
        if self.process.poll() is None:
            return
        self.log.seek(0)
        lines = [line.rstrip() for line in self.log if line.strip()][-SHOWN_LINES:]
        print(*lines, sep="\n", file=sys.stderr)
        fail(f"the node has stopped: {lines[-1] if lines else 'it said nothing'}")

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def head_listens(args: argparse.Namespace) -> bool:
    try:
        socket.create_connection((args.head, args.port), timeout=1).close()
    except OSError:
        return False
    return True


def await_exit(process: subprocess.Popen[bytes], node: Node | None) -> int:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(POLL_S)
        if node:
            node.check()


def await_nodes(args: argparse.Namespace, count: int, node: Node | None) -> None:
    """The head listens before it takes a driver, so the first tries may fail."""
    argv = [sys.executable, "-c", COUNT_NODES, args.address, str(count)]
    silent = subprocess.DEVNULL
    while not head_listens(args) or await_exit(subprocess.Popen(argv, stderr=silent), node):
        if node:
            node.check()
        time.sleep(POLL_S)


def run_head(args: argparse.Namespace, log: IO[str], stack: contextlib.ExitStack) -> int:
    folder = tempfile.mkdtemp(prefix="ray")
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    flags = ["--head", f"--port={args.port}", f"--temp-dir={folder}", "--include-dashboard=false"]
    if importlib.util.find_spec("grpc"):  # with which a head serves Ray Client, on a fixed port
        flags.append(f"--ray-client-server-port={unused_port()}")
    node = Node(args, flags, log)
    stack.callback(node.kill)
    timeout_message = (
        f"not every node has joined after {args.join_timeout} s; check that each has memory "
        f"to spare, and can reach the head at {os.environ['RAY_ADDRESS']}"
    )
    signal.signal(signal.SIGALRM, lambda *_: fail(timeout_message))
    signal.alarm(args.join_timeout)
    await_nodes(args, args.nodes, node)
    signal.alarm(0)

    # The signal reaches the command too, which decides when to end.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        return await_exit(subprocess.Popen(args.command), node)
    except OSError as error:
        fail(f"could not start {args.command[0]}: {error.strerror}")


def run_worker(args: argparse.Namespace, log: IO[str], stack: contextlib.ExitStack) -> NoReturn:
    # Nodes that start at once on one machine choose the same names for their sockets.
    if args.address == args.head:
        await_nodes(args, args.rank, None)
    while not head_listens(args):
        time.sleep(POLL_S)
    node = Node(args, [f"--address={os.environ['RAY_ADDRESS']}"], log)
    stack.callback(node.kill)
    while True:
        node.process.wait()
        node.check()


def main() -> None:
    args = parse_arguments()
    prepare(args)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    with contextlib.ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
        status = run_worker(args, log, stack) if args.rank else run_head(args, log, stack)
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


if __name__ == "__main__":
    main()
