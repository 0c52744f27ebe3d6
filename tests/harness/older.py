"""Makes a coordinator act like one of an older version, which lacks some calls or fields."""

import contextlib
import select
import socket
import socketserver
import threading


class OlderCoordinatorProxy(socketserver.BaseRequestHandler):
    """Forwards calls to the real coordinator, with some names in capitals so that it lacks them."""

    def handle(self):
        with socket.socket(socket.AF_UNIX) as real, contextlib.suppress(OSError):
            real.connect("real.sock")
            while True:
                (ready, *_), _, _ = select.select([self.request, real], [], [])
                if not (data := ready.recv(65536)):
                    return
                for word, unknown in self.server.words if ready is self.request else ():
                    data = data.replace(word.encode(), unknown.encode())
                (self.request if ready is real else real).sendall(data)


@contextlib.contextmanager
def older_coordinator(run, calls=(), fields=()):
    """The run must be local and active."""
    words = [(f'"call": "{call}"', f'"call": "{call.upper()}"') for call in calls]
    words += [(f'"{field}": ', f'"{field.upper()}": ') for field in fields]
    with contextlib.chdir(run.folder):  # A socket's path must be short.
        (run.folder / "control.sock").rename("real.sock")
        with socketserver.ThreadingUnixStreamServer("control.sock", OlderCoordinatorProxy) as older:
            older.words, older.daemon_threads = words, True
            threading.Thread(target=older.serve_forever, args=[0.05]).start()
            try:
                yield
            finally:
                older.shutdown()
                (run.folder / "real.sock").rename("control.sock")
