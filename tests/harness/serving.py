"""A small HTTP server as a local service, and its clients."""

import json
import socket
import sys
from collections import namedtuple
from contextlib import closing, suppress
from http.client import HTTPConnection

from harness.waiting import until

SERVER = """
import json, os, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self):
        version = open("version").read()
        body = json.dumps([version, self.server.server_port, os.getpid()]).encode()
        self.send_response(503 if version == "sick" else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        print("served=1", end=" ", flush=True)

while os.path.exists(os.environ.get("LOADING", "")):
    time.sleep(0.02)
assert sys.argv[1] == os.environ["DROVER_PORT"]
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""

Answer = namedtuple("Answer", "version port pid")


def service(project, port, version="one", **keys):
    project.write("server.py", SERVER)
    project.write("version", version)
    command = [sys.executable, "-S", "server.py", "${port}"]
    return {"command": command, "serve": {"port": port, "ready": "/"}, **keys}


def connect(port):
    return closing(HTTPConnection("127.0.0.1", port, timeout=60))


def ask_on(connection):
    connection.request("GET", "/")
    response = connection.getresponse()
    assert response.status == 200
    return Answer(*json.load(response))


def ask(port):
    with connect(port) as connection:
        return ask_on(connection)


def try_to_ask(port):
    with suppress(ConnectionError):
        return ask(port)


def refuses(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def meet(port, count):
    """Asks until so many replicas have answered."""
    seen = set()
    until(lambda: seen.add(ask(port)) or len(seen) >= count, f"{count} replicas to answer")
    return seen


def balancers(project):
    return [process for process in project.processes() if process.name == "drover-balancer"]
