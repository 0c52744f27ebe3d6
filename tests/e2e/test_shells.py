"""Completion, at the prompts of real shells, and the man page."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest
from harness import REPOSITORY
from harness.client import Terminal

pytestmark = pytest.mark.local_only

SHELLS = {
    "bash": (["bash", "--norc"], f"source {REPOSITORY}/packaging/completion.bash"),
    "zsh": (["zsh", "-f"], "fpath+=(~/zsh); autoload compinit; compinit -u -D"),
}

# What is typed before Tab, and what the line then is.
CASES = [
    ("resul", "results"),
    ("status --deci", "status --decisions"),
    ("logs --json --on local dig", "logs --json --on local digits"),
    ("rm digits di", "rm digits digits"),
    ("run --set a=b:c sw", "run --set a=b:c sweep.yaml"),
    ("run sweep.yaml --on gp", "run sweep.yaml --on gpu"),
    ("run sweep.yaml --method=so", "run sweep.yaml --method=sobol"),
    ("run -- cat sw", "run -- cat sweep.yaml"),
    ("profile sh\tgp", "profile show gpu"),
    ("volume c\tsw", "volume cp sweep.yaml"),
    ("help doc", "help doctor"),
    ("status sw", "status sw"),
]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_runs_profiles_and_files(project, shell):
    project.finish({"command": "true"}, name="digits")
    project.write("sweep.yaml", "")
    project.write("../profiles.yaml", {"gpu": {"namespace": "research"}})
    project.write("../zsh/_drover", (REPOSITORY / "packaging/completion.zsh").read_text())
    env = project.env | {"DROVER_HOME": str(project.home), "PS1": "> "}
    env["DROVER_PROFILES"] = str(project.root / "profiles.yaml")
    argv, set_up = SHELLS[shell]
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    with closing(Terminal(argv, project.folder, env, 120, 80)) as terminal:
        terminal.type(f"{set_up}; bindkey -e; echo set-$((1))\n")
        terminal.expect("set-1")
        for number, (typed, line) in enumerate(CASES):
            # Ctrl-A goes to the start, so that the shell prints the line rather than runs it.
            terminal.type(f"drover {typed}\t\x01echo $(({number})): \x05 .\n")
            terminal.expect(f"\n{number}: drover {line} .")
        terminal.type("drover st\t\t")
        terminal.expect("status", "stop", *(["stop a run"] if shell == "zsh" else []))


def test_the_man_page_has_every_command_and_option_and_draws_no_warning(project):
    writer = REPOSITORY / "build/release/src/cli/write-docs"
    source = subprocess.check_output([writer, "drover.1"])
    groff = ["groff", "-man", "-Tascii", "-P-cbou", "-ww", "-rLL=200n"]
    page = subprocess.run(groff, input=source, capture_output=True, check=True)
    assert page.stderr == b""
    text = " ".join(page.stdout.decode().split())
    for command in re.findall(r"^  ([a-z]+) ", project.drover("--help").out, re.MULTILINE):
        for line in project.drover(command, "--help").out.splitlines()[:-1]:
            words = line.removeprefix("usage:").removeprefix("Options:").replace("`", "").split()
            assert " ".join(words) in text
