"""Lets a test pause a task at a known point, and read what the task recorded.

A task that runs `hold NAME` (see tools/) waits at the gate NAME until the test opens that gate.
A task that runs `note WORDS` adds a line to a journal, which `Gates.notes` returns."""

from harness.waiting import until


class Gates:
    """A gate that `hold` does not name is called TASK.ATTEMPT. Opening `all` opens every one."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def is_reached(self, name):
        return (self.folder / f"{name}.reached").exists()

    def wait(self, *names):
        until(lambda: all(map(self.is_reached, names)), f"tasks to reach {names}")

    def open(self, *names):
        for name in names:
            (self.folder / f"{name}.open").touch()

    def notes(self):
        journal = self.folder / "journal"
        return journal.read_text().splitlines() if journal.exists() else []
