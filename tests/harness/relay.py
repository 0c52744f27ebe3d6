"""A TCP proxy on loopback in front of the API server, with which a test can cut the network."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit


def hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


def copy(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    hang_up(target)


class Relay:
    """`entry` has the keys for a kubeconfig's cluster. `dials` counts the connections so far."""

    def __init__(self, server):
        address = urlsplit(server)
        self._server = (address.hostname, address.port or 443)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._connections = []
        self._lock = threading.Lock()
        self._greet = self._connect
        self.dials = 0
        self.entry = {
            "server": f"https://127.0.0.1:{self._listener.getsockname()[1]}",
            "tls-server-name": "kubernetes.default.svc",
        }
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                with self._lock:
                    self.dials += 1
                    self._connections.append(client)
                    self._greet(client)

    def _connect(self, client):
        server = socket.create_connection(self._server)
        self._connections.append(server)
        for ends in [(client, server), (server, client)]:
            threading.Thread(target=copy, args=ends, daemon=True).start()

    def _break(self, greet):
        with self._lock:
            self._greet = greet
            for connection in self._connections:
                hang_up(connection)

    def cut(self):
        """Ends every connection, and each new one at once."""
        self._break(hang_up)

    def mute(self):
        """Ends every connection, and never answers a new one."""
        self._break(lambda client: None)

    def restore(self):
        self._greet = self._connect

    def __enter__(self):
        return self

    def __exit__(self, *_):
        hang_up(self._listener)
        self.cut()
        for connection in [self._listener, *self._connections]:
            connection.close()
