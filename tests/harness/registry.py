"""Debian's docker-registry: the lab's, or one on loopback with a proxy and a token service."""

import base64
import contextlib
import functools
import http.client
import json
import socket
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from harness.project import REPOSITORY
from harness.redis import free_port
from harness.waiting import until

USER, PASSWORD, REFRESH_TOKEN = "ada", "pass:word of ada", "refresh+token/of=ada"
PASSWORD_HASH = "$2b$04$C0V31sWkq7cyvtAigIr1HeMp.oE7QmnqLqmA1UyWHg2v9jRMSo1lu"


def use_lab_registry(project):
    """Gives a cluster project's profile a `registry` of its own, which nodes can pull from."""
    project.cluster.need_lab("a registry to push to")
    host = project.cluster.image("busybox").split("/")[0]
    project.configure(registry=f"http://{host}/{project.namespace.name}")


def basic(user=USER, password=PASSWORD):
    return base64.b64encode(f"{user}:{password}".encode()).decode()


@functools.cache
def find_program():
    return subprocess.check_output([REPOSITORY / "scripts/registry"], text=True).strip()


class Registry:
    """`config` has sections of its configuration, and `tls` is a Certificate."""

    def __init__(self, folder, tls=None, password=False, **config):
        self.folder, self.store = folder, folder / "store"
        folder.mkdir()
        self.config = {"version": "0.1", "storage": {"filesystem": {}}, "http": {}} | config
        self.config["storage"]["filesystem"]["rootdirectory"] = str(self.store)
        if tls:
            self.config["http"]["tls"] = {"certificate": str(tls.path), "key": str(tls.key)}
        if password:
            (folder / "users").write_text(f"{USER}:{PASSWORD_HASH}\n")
            self.config["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "users")}}
        until(self._start_on_some_port, "the registry to find a port")
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def _start_on_some_port(self):
        self.host = self.config["http"]["addr"] = f"127.0.0.1:{free_port()}"
        (self.folder / "config.yml").write_text(json.dumps(self.config))
        log = self.folder / "log"
        with log.open("w") as file:
            argv = [find_program(), "serve", self.folder / "config.yml"]
            self.process = subprocess.Popen(argv, stdout=file, stderr=file)
        until(lambda: self.process.poll() is not None or "listening on" in log.read_text())
        return self.process.poll() is None

    def blob_path(self, digest):
        digits = digest.removeprefix("sha256:")
        return self.store / f"docker/registry/v2/blobs/sha256/{digits[:2]}/{digits}/data"

    def close(self):
        self.process.kill()
        self.process.wait()


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def query(self):
        return parse_qs(urlsplit(self.path).query)


@dataclass
class Reply:
    """With `cut`, the connection ends after so many bytes of the body."""

    status: int
    headers: dict
    body: bytes = b""
    cut: int | None = None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        self.close_connection = reply is None or reply.cut is not None
        if reply:
            self.send_response(reply.status)
            for name, value in ({"Content-Length": len(reply.body)} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(reply.body[: reply.cut] if self.command != "HEAD" else b"")

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """Keeps its `requests`. `answer` gives the Reply to one, or None to hang up."""

    def __init__(self, answer=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer or self.answer
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.socket.close()


class RegistryProxy(Server):
    """Forwards to a registry. To inject faults, set `answer` to a function that calls `forward`."""

    def __init__(self, registry):
        self.registry = registry
        super().__init__(self.forward)

    def forward(self, request, cut=None):
        """With `cut`, the registry gets so many bytes of the body, and both sides are dropped."""
        with contextlib.closing(http.client.HTTPConnection(self.registry.host)) as connection:
            connection.request(request.method, request.path, request.body[:cut], request.headers)
            if cut is not None:
                connection.sock.shutdown(socket.SHUT_WR)
                connection.sock.recv(1)
                return None
            response = connection.getresponse()
            headers = {k: v for k, v in response.getheaders() if k != "Transfer-Encoding"}
            return Reply(response.status, headers, response.read())


def encode(data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class TokenService(Server):
    """Signs what a registry with `config` accepts. Anyone may pull, and USER may push to team/."""

    def __init__(self, folder):
        super().__init__()
        self.key, certificate = folder / "tokens.key", folder / "tokens.crt"
        new = ["openssl", "req", "-x509", "-newkey", "rsa:1024", "-nodes", "-subj", "/CN=tokens"]
        subprocess.run([*new, "-keyout", self.key, "-out", certificate], capture_output=True)
        self.chain = ["".join(certificate.read_text().splitlines()[1:-1])]
        token = {"realm": f"{self.url}/token", "service": "the registry", "issuer": "tokens"}
        self.config = {"auth": {"token": token | {"rootcertbundle": str(certificate)}}}

    def sign(self, service, access):
        now = int(time.time())
        claims = {"iss": "tokens", "aud": service, "nbf": now, "exp": now + 600, "access": access}
        text = f"{encode({'alg': 'RS256', 'typ': 'JWT', 'x5c': self.chain})}.{encode(claims)}"
        argv = ["openssl", "dgst", "-sha256", "-sign", self.key]
        return f"{text}.{encode(subprocess.check_output(argv, input=text.encode()))}"

    def answer(self, request):
        form = parse_qs(request.body.decode()) or request.query
        proof = request.headers.get("Authorization") or form.get("refresh_token", [None])[0]
        if proof not in (None, f"Basic {basic()}", REFRESH_TOKEN):
            return Reply(401, {})
        access = []
        for scope in " ".join(form.get("scope", [])).split():
            kind, name, asked = scope.split(":")
            actions = asked.split(",") if proof and name.startswith("team/") else ["pull"]
            access.append({"type": kind, "name": name, "actions": actions})
        field = "access_token" if request.method == "POST" else "token"
        return Reply(200, {}, json.dumps({field: self.sign(form["service"][0], access)}).encode())
