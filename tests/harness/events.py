"""Writes TensorBoard's event files, and stands in for TensorBoard where only its folder matters."""

import struct

from harness.run import read_tree
from harness.waiting import until

NAME = "events.out.tfevents.1700000000.host"


def _checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _field(number, data):
    return bytes([number << 3 | 2, len(data)]) + data


def scalar(tag, step, value):
    """One record, for a step below 128."""
    summary = _field(1, _field(1, tag.encode()) + b"\x15" + struct.pack("<f", value))
    event = b"\x09" + struct.pack("<d", 1.7e9 + step) + bytes([0x10, step]) + _field(5, summary)
    length = struct.pack("<Q", len(event))
    return length + _checksum(length) + event + _checksum(event)


class Viewer:
    """`drover tensorboard`, with a program in TensorBoard's place that prints its arguments."""

    def __init__(self, project, run, *args):
        program = project.write("../bin/tensorboard", '#!/bin/sh\necho "$@"; exec sleep 600\n')
        program.chmod(0o755)
        self.temporary = project.root / "tmp"
        self.temporary.mkdir(exist_ok=True)
        env = {
            "PATH": f"{program.parent}:{project.env['PATH']}",
            "TMPDIR": str(self.temporary),
            "DROVER_TEST_EVENTS_MS": "50",
        }
        self.client = project.spawn("tensorboard", run.name, *args, env=env)
        self.client.expect("--logdir=")
        self.words = self.client.out.split()
        self.folder = self.temporary / self.words[0].removeprefix("--logdir=")

    def files(self):
        return {path: data.decode() for path, data in read_tree(self.folder).items()}

    def expect(self, files):
        try:
            until(lambda: self.files() == files, "event files")
        except AssertionError:
            assert self.files() == files, self.client.err
