"""The folder that a run's tasks start in, and the program that they find there."""

import pytest

GRID = {"parameters": {"a": {"values": [1]}}, "metric": {"name": "loss"}, "retries": 0}
WANDB = GRID | {"command": ["${env}", "sh", "${program}", "${args}"], "program": "train.sh"}
FILE = "configs/sweep.yaml"


def lay_out(project, spec):
    project.write("train.sh", "echo loss=$(cat data.txt)\n")
    project.write("data.txt", "1")
    project.write(FILE, spec)


def start(project, code=0):
    return project.run("trial", project.drover("run", FILE, "--name", "trial", code=code))


def warnings(project, spec, path="s.yaml"):
    project.write(path, spec)
    return "\n".join(project.drover("plan", path, "--json").json["warnings"])


@pytest.mark.both
def test_a_wandb_file_runs_from_here_also_when_updated_from_elsewhere(project):
    lay_out(project, WANDB)
    run = start(project)
    assert "warning" not in run.client.err
    assert run.status()["folder"] == str(project.folder)

    project.write("data.txt", "2")
    project.write(FILE, WANDB | {"parameters": {"a": {"values": [1, 2]}}})
    project.shell("cd configs && drover resume trial --update")
    assert run.column("value") == [1, 2]


@pytest.mark.local_only
def test_a_wandb_file_beside_its_program_stays_there(project):
    lay_out(project, WANDB)
    project.write("configs/train.sh", "echo loss=5")
    run = start(project)
    assert run.column("value") == [5]
    assert "add `run_from` to say which" in run.client.err


@pytest.mark.local_only
def test_a_program_above_the_file_is_still_found_from_the_file(project):
    lay_out(project, WANDB | {"program": "../train.sh"})
    project.write("configs/data.txt", "5")
    assert start(project).column("value") == [5]


@pytest.mark.both
def test_run_from_names_the_folder_that_is_copied(project, backend):
    lay_out(project, GRID | {"script": "sh train.sh; ls >listed", "run_from": ".."})
    project.write(".gitignore", "ignored")
    project.write("ignored", "")
    assert f"It runs from {project.folder}." in project.drover("plan", FILE).out
    run = start(project)
    assert run.column("value") == [1]
    listed = run.pull()["1/listed"].split()
    assert ("configs" in listed, "ignored" in listed) == (True, backend == "local")
    assert not (project.folder / "listed").exists()

    project.write(FILE, GRID | {"script": "changed", "run_from": ".."})
    assert "The folder has changed" not in run.do("resume").err


@pytest.mark.local_only
def test_other_paths_and_the_latest_run_follow_run_from(project):
    lay_out(project, {"command": "cat ${item}", "items": {"glob": "*.txt"}, "run_from": ".."})
    project.shell("cd configs && drover run sweep.yaml")
    assert project.drover("logs").out.split() == ["[1]", "1"]


@pytest.mark.local_only
def test_the_remedy_for_a_missing_program_fixes_the_run(project):
    spec = GRID | {"command": "sh train.sh ${a}"}
    lay_out(project, spec)
    run = start(project, code=1)
    assert f"there is no {project.folder}/configs/train.sh; set `run_from: ..`" in run.client.err
    assert "add --update" in run.do("retry", "--set", "run_from=..", code=2).err
    project.write(FILE, spec | {"run_from": ".."})
    run.do("retry", "--update")
    assert run.column("value") == [1]


@pytest.mark.local_only
@pytest.mark.parametrize("folder", ["nowhere", "data.txt"])
def test_run_from_must_be_a_folder(project, folder):
    project.write("data.txt", "")
    assert "run_from: " in project.refuse({"command": "true", "run_from": folder})


@pytest.mark.local_only
def test_a_module_is_a_program(project):
    project.write("pkg/train.py", "import sys; print('loss=' + sys.argv[1][-1])")
    project.write(FILE, GRID | {"program": "-m pkg.train"})
    run = start(project)
    assert run.column("value") == [1]
    assert project.shell(run.status()["best"]["command"]).out == "loss=1\n"


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ({"program": "gone.py"}, "project/gone.py; correct the name"),
        ({"program": "-m pkg.gone"}, "no module pkg.gone"),
        ({"program": "-m not_installed.train"}, "no module not_installed.train"),
        ({"command": "env A=1 python3 -u gone.py"}, "project/gone.py"),
        ({"command": "python3 -m torch.distributed.run --nproc 2 gone.py"}, "project/gone.py"),
        ({"command": "nice python3 ${program}", "program": "gone.py"}, "project/gone.py"),
        ({"command": "./gone"}, "gone; correct the name"),
        ({"command": "not-installed"}, "not-installed is not on the PATH"),
        ({"command": "here.py"}, "put ./ or an interpreter"),
        ({"program": "-m json.tool"}, ""),
        ({"command": "python3 -m inner", "env": {"PYTHONPATH": "pkg"}}, ""),
        ({"command": "python3 here.py --out made.py"}, ""),
        ({"command": "python3 -c pass made.py"}, ""),
        ({"command": "touch made.py"}, ""),
        ({"command": "python3 made.py", "prepare": "touch made.py"}, ""),
    ],
)
def test_plan_notices_a_program_that_is_not_there(project, keys, told):
    for path in ("here.py", "pkg/__init__.py", "pkg/inner.py"):
        project.write(path, "")
    said = warnings(project, keys)
    assert told in said
    assert bool(said) == bool(told), said


@pytest.mark.both
def test_plan_notices_a_program_that_a_cluster_would_not_get(project, backend):
    project.write("train.sh", "")
    said = warnings(project, {"command": "sh ../train.sh"}, FILE)
    assert ("../train.sh is not sent to the cluster; set `run_from`" in said) == (backend == "kube")
