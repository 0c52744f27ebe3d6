"""One call of the command line, with its output in files or on a terminal."""

import fcntl
import json
import os
import signal
import struct
import subprocess
import tempfile
import termios

import pyte

from harness.waiting import DEADLINE_SECONDS, until


def read_all(file):
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


class Client:
    def __init__(self, argv, folder, env):
        self.files = [tempfile.TemporaryFile() for _ in range(2)]  # noqa: SIM115
        self.process = subprocess.Popen(
            argv,
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=self.files[0],
            stderr=self.files[1],
            start_new_session=True,
        )

    @property
    def raw(self):
        return read_all(self.files[0])

    @property
    def out(self):
        return self.raw.decode(errors="replace")

    @property
    def err(self):
        return read_all(self.files[1]).decode(errors="replace")

    @property
    def json(self):
        return json.loads(self.raw)

    def expect(self, text):
        until(lambda: text in self.out + self.err, repr(text))

    def signal(self, number):
        """Goes to its whole group, as a signal from a terminal does."""
        os.killpg(self.process.pid, number)

    def wait(self, code=0):
        """A `code` of None accepts any."""
        until(lambda: self.process.poll() is not None, f"the end of {self.process.args}")
        assert code in (None, self.process.returncode), self.out[-2000:] + self.err[-4000:]
        return self

    def close(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
        self.process.wait(DEADLINE_SECONDS)
        for file in self.files:
            file.close()


class Terminal(Client):
    def __init__(self, argv, folder, env, columns, rows):
        self.files = []
        self.received = b""
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen)
        self.master, slave = os.openpty()
        os.set_blocking(self.master, False)
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *argv],
            cwd=folder,
            env=env,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    @property
    def raw(self):
        while self.master is not None:
            try:
                data = os.read(self.master, 65536)
            except OSError:
                break
            self.received += data
            self.stream.feed(data)
        return self.received

    @property
    def err(self):
        return self.out

    @property
    def text(self):
        """What is on the screen now."""
        _ = self.raw
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def expect(self, *texts):
        """Returns the first screen that shows them all."""

        def look():
            screen = self.text
            return all(text in screen for text in texts) and screen

        try:
            return until(look, repr(texts))
        except AssertionError as error:
            raise AssertionError(f"{error} on:\n{self.text}") from None

    def type(self, keys):
        os.write(self.master, keys.encode())

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def wait(self, code=0):
        until(lambda: self.raw is not None and self.process.poll() is not None, "its end")
        return super().wait(code)

    def close(self):
        super().close()
        self.hang_up()
