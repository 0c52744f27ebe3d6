"""Times the first answer of a service that has no replica. It runs beside the service.

Usage: wake_client.py HOST PORT once|retry. It prints "ready", and then for each line of its input
connects until it is answered, and prints the time of that by the machine's monotonic clock."""

import socket
import sys
import time

RETRY_S = 0.01
PATIENCE_S = 120


def ask(address: tuple[str, int], connect_s: float) -> None:
    with socket.create_connection(address, connect_s) as connection:
        connection.settimeout(PATIENCE_S)
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        if not connection.recv(64).startswith(b"HTTP/1.0 200"):
            raise ConnectionError("no answer")


def ask_until_answered(address: tuple[str, int]) -> None:
    """A node limits the rate of its refusals, so a try that gets none is given up quickly."""
    deadline = time.monotonic() + PATIENCE_S
    while True:
        try:
            return ask(address, 5 * RETRY_S)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_S)


def main() -> None:
    address = (socket.gethostbyname(sys.argv[1]), int(sys.argv[2]))
    print("ready", flush=True)
    for _ in sys.stdin:
        if sys.argv[3] == "retry":
            ask_until_answered(address)
        else:
            ask(address, PATIENCE_S)
        print(time.monotonic(), flush=True)


if __name__ == "__main__":
    main()
