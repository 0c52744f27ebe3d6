"""Which run a name means."""

import json
import sys

import pytest
from harness import REPOSITORY


def write_sweep(project, path, score, **keys):
    spec = {
        "script": "x=$DROVER_PARAM_X; echo $x >$DROVER_OUTPUT_DIR/model; echo $DROVER_RUN acc=$x",
        "parameters": {"x": {"values": [score]}},
        "metric": {"name": "acc", "goal": "maximize"},
    }
    project.write(path, spec | keys)


def start(project, *args):
    return project.drover("run", *args, "--json").json["name"]


def name_of(project, *args, folder="."):
    words = " ".join(args)
    return json.loads(project.shell(f"cd {folder} && drover status {words} --json").out)["name"]


def store_as_the_release_did(project, *names):
    """It kept the first run under the bare name, and wrote no origin."""
    for name in names:
        project.drover("run", "--name", name, "--", "echo", f"stored as {name}")
        (project.home / "runs" / name / "origin.json").unlink()
    project.wait_until_idle()


@pytest.mark.both
def test_a_name_means_its_newest_run_and_each_run_keeps_a_fixed_one(project):
    for score in (0.1, 0.9):
        write_sweep(project, "digits.yaml", score)
        start(project, "digits.yaml")
        pulled = project.drover("pull", "digits", "--best")
        assert (project.folder / pulled.out.strip() / "model").read_text() == f"{score}\n"
    assert pulled.out == "digits-2/1\n"
    assert pulled.err == "Using digits-2, this folder's newest run called digits.\n"
    first = project.drover("logs", "digits-1", 1)
    assert (first.out, first.err) == ("digits-1 acc=0.1\n", "")


def test_this_folders_runs_come_first_and_need_no_name(project):
    for folder in "ab":
        project.write(f"{folder}/job.yaml", {"command": "true"})
        project.shell(f"cd {folder} && drover run job.yaml")
    meant = [name_of(project, "job", folder=folder) for folder in "ab."]
    assert meant == ["job-1", "job-2", "job-2"]
    assert [name_of(project, folder=folder) for folder in "ab"] == ["job-1", "job-2"]
    assert "no run was started from this folder" in project.drover("status", code=2).err

    assert start(project, "a/job.yaml", "--name", "latest") == "latest"
    assert [name_of(project, folder=folder) for folder in "ab."] == ["latest", "job-2", "latest"]


def test_commands_tell_a_lone_argument_from_a_run(project):
    write_sweep(project, "digits.yaml", 0.5)
    start(project, "digits.yaml")
    logs = project.drover("logs", 1)
    assert logs.out == "digits-1 acc=0.5\n"
    assert logs.err == "Using digits-1, this folder's latest run.\n"
    assert project.drover("pull", "./out").out == "./out/1\n"
    assert "did you mean digits?" in project.drover("pull", "digts", code=2).err
    assert project.drover("report", "page.html").out == "page.html\n"
    assert project.drover("scale", 1, "--json").json == {"parallel": 1}
    for command in ("results", "attach", "stop", "resume", "retry"):
        assert "Using digits-1" in project.drover(command).err
    assert "too few" in project.drover("rm", "--yes", code=2).err

    project.drover("run", "--name", "7", "--", "echo", "seven")
    assert project.drover("logs", 7).out == "seven\n"


def test_rm_takes_only_a_certain_name_and_no_number_is_used_again(project):
    project.write("job.yaml", {"command": "true"})
    assert [start(project, "job.yaml") for _ in range(2)] == ["job-1", "job-2"]
    refusal = project.drover("rm", "--yes", "job-1", "job", code=2).err
    assert f"job-2 (from {project.folder}), job-1 (from {project.folder})" in refusal
    assert project.names() == ["job-2", "job-1"]
    project.drover("rm", "--yes", "job-2")
    assert project.drover("rm", "--yes", "job").err == "Removed job-1.\n"
    assert start(project, "job.yaml") == "job-3"


def test_a_name_that_was_given_means_that_run_only(project):
    project.write("job.yaml", {"command": "true"})
    start(project, "job.yaml", "--name", "job")
    assert "answers only to job-2" in project.drover("run", "job.yaml").err
    status = project.drover("status", "job", "--json")
    assert status.json["name"] == "job"
    assert "for this folder's, say job-2" in status.err

    project.drover("rm", "--yes", "job")
    assert "exists, as job-2" in project.drover("run", "job.yaml", "--name", "job", code=2).err


def test_a_number_never_takes_the_name_of_other_runs(project):
    for name in ("job-1", "job"):
        project.write(f"{name}.yaml", {"command": "true"})
    assert [start(project, "job-1.yaml"), start(project, "job.yaml")] == ["job-1-1", "job-2"]
    assert name_of(project, "job-1") == "job-1-1"


def test_runs_of_the_release_get_a_fixed_name_too(project):
    store_as_the_release_did(project, "digits", "digits-2", "resnet", "resnet-50")
    assert project.names() == ["resnet-50", "resnet", "digits-2", "digits-1"]
    assert [name_of(project, name) for name in ("digits", "resnet")] == ["digits-2", "resnet"]
    assert name_of(project, "digits-1") == "digits-1"
    assert project.drover("logs", "digits-1").out == "stored as digits\n"
    assert "2 runs are called digits" in project.drover("rm", "--yes", "digits", code=2).err
    assert "exists" in project.drover("run", "--name", "digits-1", "--", "true", code=2).err

    project.write("digits.yaml", {"command": "true"})
    assert start(project, "digits.yaml") == name_of(project, "digits") == "digits-3"
    project.drover("rm", "--yes", "digits-3", "digits-2", "digits-1")
    assert project.remembered() == ["resnet", "resnet-50"]


def test_rm_does_not_guess_the_title_of_a_run_of_the_release(project):
    store_as_the_release_did(project, "gpt-2")
    assert "did you mean gpt-2?" in project.drover("rm", "--yes", "gpt", code=2).err
    assert project.remembered() == ["gpt-2"]


def test_a_run_of_the_release_that_tells_no_folder_does_not_hide_a_newer_one(project):
    project.start({"command": "hold"}, name="job")
    (project.home / "runs/job/origin.json").unlink()
    project.write("job.yaml", {"command": "true"})
    project.write("elsewhere/notes.txt", "")
    newest = start(project, "job.yaml")
    assert name_of(project, "job", folder="elsewhere") == name_of(project, "job") == newest
    project.drover("rm", "--yes", "job-1")


def test_hints_about_a_run_of_the_release_have_its_fixed_name(project, gates):
    project.start({"command": "hold"}, name="job")
    (project.home / "runs/job/origin.json").unlink()
    project.write("job.yaml", {"command": "true"})
    start(project, "job.yaml")
    refusal = project.drover("resume", "job-1", "--set", "env.A=1", code=2).err
    assert "`drover stop job-1`" in refusal
    assert "drover resume job-1" in project.drover("stop", "job-1", "--now").err
    project.drover("rm", "--yes", "job-1")


def test_warm_start_never_means_the_run_itself(project):
    keys = {"method": "bayes", "run_cap": 1, "parameters": {"x": {"min": 0.0, "max": 1.0}}}
    write_sweep(project, "tune.yaml", 0, **keys)
    start(project, "tune.yaml")
    assert "Using tune-1" in project.drover("run", "tune.yaml", "--set", "warm_start=tune").err
    start(project, "tune.yaml")
    assert "Using tune-2" in project.drover("resume", "tune-3", "--set", "warm_start=tune").err


def test_completion_offers_both_kinds_of_name(project):
    project.write("job.yaml", {"command": "true"})
    start(project, "job.yaml")
    assert project.drover("--complete", "pull", "j").out.split() == ["job-1", "job"]


def test_a_python_handle_stays_with_its_run(project):
    project.write("job.yaml", {"command": "true"})
    project.write(
        "main.py",
        "import drover\n"
        "drover.run('job.yaml').wait()\n"
        "first = drover.get('job')\n"
        "drover.run('job.yaml').wait()\n"
        "print(first.status()['name'], drover.get('job').name)\n",
    )
    line = f"PYTHONPATH={REPOSITORY / 'python'} {sys.executable} main.py"
    assert project.shell(line).out == "job-1 job-2\n"
