"""What a revision records, and which of the user's edits an update takes."""

import shutil
import subprocess

import pytest
from harness.project import sweep

LOSS = {"name": "loss"}
MIXED = "These results mix different code or commands."
local_only = pytest.mark.local_only
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def git(project, *words):
    who = ["-c", "user.name=u", "-c", "user.email=u@example.com"]
    line = ["git", "-C", project.folder, *who, *words]
    return subprocess.check_output(line, env=project.env, text=True).strip()


def update(run, spec, *args, **options):
    run.project.write("trial.yaml", spec)
    return run.do("resume", "--update", *args, **options)


def scored(count, script="sh train.sh", **keys):
    return sweep(count, script, **{"metric": LOSS, "isolate": True} | keys)


def make_environment(project, name):
    """The variables of a shell in which `python` says where it is from."""
    folder = project.root / name
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").write_text(f'#!/bin/sh\necho {name} "$VIRTUAL_ENV" "$OTHER"\n')
    (folder / "bin/python").chmod(0o755)
    return {"PATH": f"{folder}/bin:{project.env['PATH']}", "VIRTUAL_ENV": str(folder)}


@needs_git
@pytest.mark.both
def test_a_revision_records_its_code_and_commit(project):
    project.write("train.sh", "echo loss=1")
    project.write("trial.yaml", scored(1))
    git(project, "init", "-q")
    git(project, "add", ".")
    git(project, "commit", "-qm", "First")
    commit = git(project, "rev-parse", "HEAD")
    run = project.run("trial", project.drover("run", "trial.yaml"))
    first = run.status()["provenance"]
    assert first["git"] == {"commit": commit, "dirty": False}

    project.write("train.sh", "echo loss=2")
    run.do("resume", "--parallel", 1)
    run.do("resume", "--update")
    one, two, three = (
        each["provenance"] for each in run.do("status", "--revisions", "--json").json
    )
    assert (two["code"], two["git"]) == (one["code"], one["git"]) == (first["code"], first["git"])
    assert three["code"] != one["code"]
    assert three["git"] == {"commit": commit, "dirty": True}
    assert f"{commit[:12]}, dirty" in run.do("status").out
    assert run.do("status", "--revisions").out.count(one["code"][:12]) == 2


@local_only
def test_without_git_or_a_repository_no_commit_is_recorded(project):
    run = project.finish({"command": "/bin/echo"})
    assert run.status()["provenance"] == {
        "code": None,
        "git": None,
        "interpreter": "/bin/echo",
        "images": [],
    }
    run.do("resume", "--update", env={"PATH": "/nowhere"})
    assert run.status()["provenance"]["git"] is None


@pytest.mark.both
def test_results_say_when_they_mix_code_or_commands(project):
    project.write("train.sh", "echo loss=1")
    project.write(".gitignore", "*.log\n")
    run = project.finish(scored(1))
    project.write("by-hand.log", "ignored")
    update(run, scored(2, parallel=2, retries=0))
    assert run.column("revision") == [1, 2]
    assert MIXED not in run.do("results").out

    project.write("train.sh", "echo loss=2")
    project.write("util.sh", "")
    update(run, scored(3, "sh train.sh fast"))
    note = (
        f"{MIXED}\nFrom revision 2 to 3:\n  script: sh train.sh -> sh train.sh fast\n"
        "  the code: train.sh, util.sh (new)\n"
    )
    assert run.do("results").out.endswith(note)
    for form in ("--csv", "--json"):
        client = run.do("results", form)
        assert (client.err, MIXED in client.out) == (note, False)


@pytest.mark.both
def test_pulled_results_are_no_other_code(project, backend):
    def spec(count):
        return scored(count, "echo 1 >best.pt; echo loss=1", prepare="echo prepared")

    run = project.finish(spec(1))
    run.do("pull")
    run.do("pull", "--code")
    assert "has changed" not in run.do("resume").err
    update(run, spec(2))
    assert MIXED not in run.do("results").out
    assert run.log(0).count("prepared") == 1

    project.write(f"{run.name}/1/best.pt", "edited")
    update(run, spec(3))
    # Locally the pulled folder is a link, whatever it holds.
    is_code = f"the code: {run.name}/1/best.pt (new)\n" in run.do("results").out
    assert is_code == (backend == "kube")


@local_only
@pytest.mark.parametrize(
    "keys", [{"command": "python"}, {"script": "nice python"}, {"command": "sh train.sh"}]
)
def test_a_resume_from_another_shell_keeps_the_interpreter(project, keys):
    first, second = make_environment(project, "first"), make_environment(project, "second")
    project.write("train.sh", "python")
    spec = keys | {"parameters": {"n": {"values": [1, 2, 3]}}}
    run = project.finish(spec, "--trials", 1, env=first)

    told = run.do("resume", "--trials", 2, env=second | {"OTHER": "new"}).err
    assert run.log(2) == f"first {first['VIRTUAL_ENV']} new\n"
    assert "keeps the interpreter that it had" in told
    assert MIXED not in run.do("results").out

    told = run.do("resume", "--update", "--trials", 3, env=second).err
    assert run.log(3) == f"second {second['VIRTUAL_ENV']} \n"
    assert "What runs the tasks of trial changes" in told
    assert second["VIRTUAL_ENV"] in told
    assert MIXED in run.do("results").out


@local_only
def test_attach_and_retry_keep_the_interpreter(project, gates):
    first = make_environment(project, "first")
    script = 'python; echo "[$CONDA_PREFIX]"; hold; test $DROVER_TASK = 1 -o $DROVER_ATTEMPT = 2'
    run = project.start(sweep(2, script, retries=0, parallel=1), env=first)
    assert run.status()["provenance"]["interpreter"] == f"{first['VIRTUAL_ENV']}/bin/python"
    gates.wait("1.1")
    run.kill("coordinator")
    gates.open("all")
    run.do("attach", env={"CONDA_PREFIX": "/other"}, code=1)
    run.do("retry", env={"CONDA_PREFIX": "/other"})
    assert run.log(2).count(f"first {first['VIRTUAL_ENV']} \n[]\n") == 2


@local_only
def test_an_interpreter_that_is_gone_is_not_replaced_in_silence(project):
    first, second = make_environment(project, "first"), make_environment(project, "second")
    run = project.finish(sweep(2, "python"), "--trials", 1, env=first)
    shutil.rmtree(first["VIRTUAL_ENV"])
    told = run.do("resume", "--trials", 2, env=second, code=2).err
    assert "first/bin/python, which is gone" in told
    assert "drover resume trial --update" in told
    run.do("resume", "--update", "--trials", 2, env=second)
    assert run.log(2).startswith("second ")


@local_only
def test_a_shim_keeps_the_version_that_it_first_chose(project):
    root = project.root / "pyenv"
    choose = f'exec {root}/versions/${{PYENV_VERSION:-$(cat {root}/version)}}/bin/python "$@"'
    programs = {"shims": choose, "versions/1/bin": "echo $0", "versions/2/bin": "echo $0"}
    for folder, line in programs.items():
        project.write(root / folder / "python", f"#!/bin/sh\n{line}\n").chmod(0o755)
    project.env["PATH"] = f"{root}/shims:{project.env['PATH']}"
    (root / "version").write_text("1")
    run = project.finish(sweep(2, "python"), "--trials", 1)
    (root / "version").write_text("2")
    run.do("resume", "--trials", 2)
    assert run.status()["provenance"]["interpreter"] == f"{root}/versions/1/bin/python"
    assert run.log(2) == f"{root}/versions/1/bin/python\n"


@local_only
def test_a_secret_is_not_recorded_with_the_interpreter(project):
    run = project.finish(
        {"script": "true", "secrets": ["PYTHONPATH"]}, env={"PYTHONPATH": "k" * 20}
    )
    assert not any(b"k" * 20 in data for data in run.stored().values())


@local_only
def test_the_file_wins_over_an_older_setting_of_the_key_that_it_changed(project):
    def spec(count, script="echo $A $B"):
        return sweep(count, script, env={"A": "file", "B": "file"})

    run = project.finish(spec(1), "--set", "parameters.n=[1,2]", "--set", "env.A=set")
    told = update(run, spec(4)).err
    assert "The file has changed parameters.n, so its earlier --set is dropped." in told
    assert "env.A" not in told
    assert [run.log(task) for task in (3, 4)] == ["set file\n"] * 2

    # A setting that comes after the edit is the later of the two.
    edited = spec(5) | {"env": {"A": "file", "B": "edited"}}
    project.write("trial.yaml", edited)
    run.do("resume", "--set", "env.B=later")
    assert "dropped" not in update(run, edited).err
    assert run.log(5) == "set later\n"


@pytest.mark.parametrize("isolate", [pytest.param(True, marks=pytest.mark.both), False])
def test_prepare_runs_again_when_its_code_has_changed(project, isolate):
    def spec(count):
        script = "echo loss=$(cat $DROVER_PREPARED_DIR/value)"
        return scored(count, script, prepare="sh prep.sh", isolate=isolate, secrets=["TOKEN"])

    project.env["TOKEN"] = "long-enough-to-mask"
    project.write("prep.sh", "echo prepared; echo 0.1 >$DROVER_OUTPUT_DIR/value")
    run = project.finish(spec(1))
    update(run, spec(2))
    assert run.log(0).count("prepared") == 1
    project.write("prep.sh", "echo prepared; echo 0.9 >$DROVER_OUTPUT_DIR/value")
    update(run, spec(3))
    assert run.column("value") == [0.1, 0.1, 0.9]
