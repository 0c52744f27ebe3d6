"""A failure inside a script's pipeline."""

import shutil
import subprocess

import pytest

CRASH = "{ echo loss=0.3; exit 7; } | cat"
SHELL_PROBE = r"""echo {a,b} "$0" | cat; echo -n 'c\td'; x=$(false; echo went on); echo $x"""


def only_these_shells(project, **shells):
    folder = project.root / "shells"
    folder.mkdir()
    for name, program in (shells | {"cat": "cat"}).items():
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
        (folder / name).symlink_to(shutil.which(program))
    return {"PATH": str(folder)}


@pytest.mark.both
def test_a_crash_before_a_pipe_fails_the_task(project):
    run = project.finish({"script": CRASH, "metric": {"name": "loss"}, "retries": 0}, code=1)
    assert run.column("reason")[0].startswith("exit status 7")


@pytest.mark.both
def test_a_crash_before_a_pipe_fails_prepare(project, gates):
    spec = {"prepare": {"script": CRASH}, "script": "note ran", "retries": 0}
    assert "exit status 7" in project.finish(spec, code=1).client.err
    assert gates.notes() == []


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("shells", "code"),
    [({"sh": "bash"}, 1), ({"sh": "dash", "bash": "bash"}, 1), ({"sh": "dash"}, None)],
    ids=["sh has it", "bash has it", "dash alone"],
)
def test_pipefail_comes_from_whichever_shell_has_it(project, shells, code):
    env = only_these_shells(project, **shells)
    if code is None:
        has_it = subprocess.run(["dash", "-o", "pipefail", "-c", ":"], check=False).returncode == 0
        code = int(has_it)
    run = project.finish({"script": CRASH, "env": env, "retries": 0}, code=code)
    assert run.log() == "loss=0.3\n"


@pytest.mark.local_only
def test_bash_runs_a_script_as_dash_would(project):
    start_up = project.write("start-up", "echo read")
    env = only_these_shells(project, sh="dash", bash="bash") | {"BASH_ENV": str(start_up)}
    run = project.finish({"script": SHELL_PROBE, "env": env, "retries": 0}, code=1)
    assert run.log() == "{a,b} sh\nc\td"


@pytest.mark.both
def test_a_script_with_a_pipe_gets_its_resume_args(project):
    script = 'words "$@" | cat; touch "$DROVER_CHECKPOINT_DIR/saved"; test $# -gt 0'
    run = project.finish({"script": script, "resume_args": ["a b", "$c"]})
    assert run.log().endswith("a b\0$c\0")


@pytest.mark.local_only
def test_a_closed_pipe_names_a_remedy_that_works(project):
    run = project.finish({"script": "yes | head -1", "retries": 0}, code=1)
    remedy = run.column("reason")[0].split("write ")[1].split(")")[0]
    mended = remedy.replace("WRITER", "yes").replace("READER", "head -1")
    run.do("retry", "--set", f"script={mended}")
    assert run.outcomes() == [("succeeded", 2)]


@pytest.mark.both
def test_a_crash_before_a_pipe_fails_install(project, backend):
    if backend == "local":
        pytest.skip("only pods run `install`")
    run = project.finish({"install": CRASH, "command": "true", "retries": 0}, code=1)
    assert run.column("reason")[0].startswith("install failed with exit status 7")
