"""What a pod of the lab shows to the pod network. `process` is any process in that pod."""

import contextlib
import ctypes
import ipaddress
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET, PACKET_STATISTICS = 263, 6
BUFFER_BYTES = 2**27
LARGEST_PACKET_BYTES = 2**18
LISTENING = "0A"


def _open_packet_socket(process):
    with open(f"/proc/{process.pid}/ns/net") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    packets = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
    packets.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
    packets.bind(("eth0", ETH_P_ALL))
    packets.setblocking(False)
    return packets


@contextlib.contextmanager
def record(process):
    """Gives a list, which afterwards holds every packet that entered or left the pod."""
    recorded = []
    with ThreadPoolExecutor(1) as thread:  # Only that thread enters the pod's namespace.
        packets = thread.submit(_open_packet_socket, process).result()
    with packets:
        yield recorded
        with contextlib.suppress(BlockingIOError):
            while True:
                recorded.append(packets.recv(LARGEST_PACKET_BYTES))
        _, dropped = struct.unpack("II", packets.getsockopt(SOL_PACKET, PACKET_STATISTICS, 8))
    assert dropped == 0


def open_ports(process):
    """The TCP ports on which the pod listens beyond its loopback address."""
    ports = set()
    for table in Path(f"/proc/{process.pid}/net").glob("tcp*"):
        for line in table.read_text().splitlines()[1:]:
            _, local, _, state, *_ = line.split()
            digits, port = local.split(":")
            words = [int(digits[i : i + 8], 16) for i in range(0, len(digits), 8)]
            address = ipaddress.ip_address(struct.pack(f"={len(words)}I", *words))
            if state == LISTENING and not address.is_loopback:
                ports.add(int(port, 16))
    return ports


def count_accepted(process):
    """How many TCP connections the pod has accepted so far."""
    lines = Path(f"/proc/{process.pid}/net/snmp").read_text().splitlines()
    names, values = (line.split() for line in lines if line.startswith("Tcp:"))
    return int(values[names.index("PassiveOpens")])
