"""A coordinator as an earlier drover's would answer: without some calls, or deaf to some fields."""

import contextlib
import select
import socket
import socketserver
import threading


class Garbler(socketserver.BaseRequestHandler):
    """Passes calls on to the real coordinator, with some words in capitals."""

    def handle(self):
        with socket.socket(socket.AF_UNIX) as real, contextlib.suppress(OSError):
            real.connect("real.sock")
            while True:
                (ready, *_), _, _ = select.select([self.request, real], [], [])
                if not (data := ready.recv(65536)):
                    return
                for word, garbled in self.server.words if ready is self.request else ():
                    data = data.replace(word.encode(), garbled.encode())
                (self.request if ready is real else real).sendall(data)


@contextlib.contextmanager
def older_coordinator(run, calls=(), fields=()):
    """The run must be local, and going."""
    words = [(f'"call": "{call}"', f'"call": "{call.upper()}"') for call in calls]
    words += [(f'"{field}": ', f'"{field.upper()}": ') for field in fields]
    with contextlib.chdir(run.folder):  # A socket's path must be short.
        (run.folder / "control.sock").rename("real.sock")
        with socketserver.ThreadingUnixStreamServer("control.sock", Garbler) as older:
            older.words, older.daemon_threads = words, True
            threading.Thread(target=older.serve_forever, args=[0.05]).start()
            try:
                yield
            finally:
                older.shutdown()
                (run.folder / "real.sock").rename("control.sock")
