"""Follows docs/tutorial.md as a reader would: saves its files and types its commands."""

import re

from harness.project import REPOSITORY

PAGE = (REPOSITORY / "docs/tutorial.md").read_text()
LOCAL_PART, CLUSTER_PART = re.split(r"(?m)^(?=## .*Run it on a cluster$)", PAGE)

FILE = re.compile(r"as `([\w.]+)`:\n\n```\w+\n(.*?)^```", re.MULTILINE | re.DOTALL)
SESSION = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
NUMBER_OR_DURATION = re.compile(r"(\d[\d.]*(e-\d+)?(ms|s|m)? ?)+")


def follow(project, text):
    """Runs the commands of `text` on a terminal, and checks the output that is shown for each."""
    for name, contents in FILE.findall(text):
        project.write(name, contents)
    steps = re.split(r"(?m)^\$ ", "".join(SESSION.findall(text)))[1:]
    assert steps
    for step in steps:
        command, *shown = step.splitlines()
        check_output(command, shown, project.shell_on_terminal(command).text)


def check_output(command, shown, screen):
    """The shown lines must be on the screen in the same order, though their numbers may differ."""
    rest = normalise(screen)
    for line in shown:
        if line != "...":
            _, found, rest = rest.partition(normalise(line))
            assert found, f"`{command}` did not print {line!r}:\n{screen}"


def normalise(text):
    """Masks numbers, and drops white space because the terminal wraps long lines."""
    return re.sub(r"#+", "#", re.sub(r"\s", "", NUMBER_OR_DURATION.sub("#", text)))
