"""Each trial works in a private copy of the folder as it was submitted."""

import os
import shutil
import subprocess

import pytest
from harness import sweep

MIB = 1 << 20
SCORE = {"metric": {"name": "acc", "goal": "maximize"}}


def make_large(project, name, size=2048 * MIB):
    path = project.write(name, "start")
    os.truncate(path, size)
    return path


def beside(project):
    return sorted(path.name for path in project.root.glob(".drover-*"))


@pytest.mark.both
def test_trials_read_back_their_own_files_and_pull_brings_them(project, gates):
    project.write(".gitignore", "ckpt/\n")
    project.write("ckpt/best.pt", "by hand\n")
    project.write("best.pt", "by hand\n")
    script = """
        mkdir -p ckpt logs/0; for f in best.pt ckpt/best.pt logs/0/x; do echo $DROVER_TASK >$f; done
        hold; cat best.pt ckpt/best.pt logs/0/x
    """
    run = project.start(sweep(2, script, parallel=2))
    gates.wait("1.1", "2.1")
    gates.open("all")
    run.wait()
    assert [run.log(1), run.log(2)] == ["1\n" * 3, "2\n" * 3]
    names = ["best.pt", "ckpt/best.pt", "logs/0/x"]
    assert run.pull() == {f"{n}/{name}": f"{n}\n" for n in (1, 2) for name in names}
    assert (project.folder / "ckpt/best.pt").read_text() == "by hand\n"
    assert not (project.folder / "logs").exists()


@pytest.mark.both
def test_the_next_trial_on_a_worker_finds_the_folder_as_it_was_submitted(project):
    for name in ("kept.py", "gone/file", "mode/file", "was-file"):
        project.write(name, "original\n")
    look = "find . ! -name . -exec stat -c '%n %A' {} + | sort; cat kept.py"
    wreck = "echo x >kept.py; rm -r gone was-file; chmod 500 mode; mkdir -p was-file/a; touch new"
    run = project.finish(sweep(3, f"{look}; {wreck}"))
    assert "./gone/file" in run.log(1)
    assert run.log(1) == run.log(2) == run.log(3)


def test_a_fifo_that_a_trial_leaves_does_not_reach_the_next(project):
    run = project.finish(sweep(2, "mkfifo pipe && echo made", parallel=1, retries=0))
    assert [run.log(1), run.log(2)] == ["made\n"] * 2


def test_a_job_a_plain_queue_and_an_opted_out_sweep_work_in_place(project):
    project.finish({"script": "touch job"}, name="a")
    project.finish({"script": "touch $DROVER_ITEM", "items": {"list": ["queue"]}}, name="b")
    project.finish(sweep(1, "touch sweep", isolate=False), name="c")
    assert all((project.folder / name).exists() for name in ("job", "queue", "sweep"))


FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, {init!r})
sys.meta_path.append(Finder)
"""


@pytest.mark.local_only
@pytest.mark.parametrize("way", ["beside", "PYTHONPATH", "pth", "finder"])
def test_an_edit_reaches_no_trial_however_the_package_is_found(project, gates, way):
    package = "pkg" if way == "beside" else "src/pkg"
    init = project.write(f"{package}/__init__.py", "")
    project.write(f"{package}/model.py", "VERSION = 'old'")
    project.write("train.py", "import pkg.model; print(pkg.model.VERSION)")
    venv = project.folder / ".venv"
    subprocess.run(["python3", "-m", "venv", "--without-pip", venv], check=True)
    site = next(venv.glob("lib/*/site-packages"))
    if way == "pth":
        (site / "__editable__.pkg.pth").write_text(f"{project.folder}/src\n")
    if way == "finder":
        (site / "__editable___pkg_finder.py").write_text(FINDER.format(init=str(init)))
        (site / "__editable__.pkg.pth").write_text("import __editable___pkg_finder\n")
    env = {"PYTHONPATH": f"{project.folder}/src"} if way == "PYTHONPATH" else {}
    run = project.start(sweep(2, "hold; .venv/bin/python train.py"), env=env)
    project.write(f"{package}/model.py", "VERSION = 'edited'")
    gates.open("all")
    run.wait()
    assert [run.log(1), run.log(2)] == ["old\n", "old\n"]
    assert run.pull() == {}


@pytest.mark.local_only
def test_the_user_s_own_sitecustomize_still_runs(project):
    project.write("site/sitecustomize.py", "print('customised')")
    env = {"PYTHONPATH": str(project.folder / "site")}
    assert project.finish(sweep(1, "python3 -c pass"), env=env).log() == "customised\n"


@pytest.mark.image("python")
@pytest.mark.parametrize("end", ["true", "rm made.py"])
def test_code_that_a_trial_writes_leaves_no_bytecode_for_the_next(project, end):
    script = f'echo "N = $DROVER_TASK" >made.py; python3 -c "import made; print(made.N)"; {end}'
    run = project.finish(sweep(3, script))
    assert [run.log(task) for task in (1, 2, 3)] == ["1\n", "2\n", "3\n"]


@pytest.mark.local_only
def test_paths_with_dots_and_absolute_ones_reach_the_real_place(project):
    (project.root / "data.txt").write_text("shared\n")
    script = f"cat ../data.txt; echo $DROVER_TASK | tee -a ../new.txt >>{project.folder}/real.txt"
    run = project.finish(sweep(2, script))
    assert run.log(2) == "shared\n"
    assert (project.root / "new.txt").read_text() == "1\n2\n"
    assert (project.folder / "real.txt").read_text() == "1\n2\n"
    project.wait_until_idle()
    assert beside(project) == []


@pytest.mark.local_only
def test_dots_work_too_where_the_parent_cannot_be_written_to(project):
    parent = project.root / "locked"
    project.folder = parent / "project"
    project.folder.mkdir(parents=True)
    (parent / "results").mkdir()
    parent.chmod(0o555)
    project.write("trial.yaml", sweep(1, "echo a >../results/a; echo b >../../b; echo c >c"))
    as_user = "setpriv --bounding-set -dac_override " if os.geteuid() == 0 else ""
    project.shell(f"{as_user}drover run trial.yaml --name trial")
    assert project.run("trial").pull() == {"1/c": "c\n"}
    assert (parent / "results/a").read_text() + (project.root / "b").read_text() == "a\nb\n"
    assert sorted(os.listdir(parent)) == ["project", "results"]
    project.wait_until_idle()
    assert beside(project) == []


@pytest.mark.local_only
def test_rm_deletes_the_copies_of_a_run_that_was_killed(project, gates):
    run = project.start(sweep(1, "touch mine; hold"))
    gates.wait("1.1")
    run.kill("coordinator", "agent", "runner", "task")
    assert len(beside(project)) == 1
    run.do("rm", "--yes")
    assert beside(project) == []


@pytest.mark.local_only
def test_a_large_file_is_linked_and_named_and_its_change_stops_the_run(project, gates):
    data = make_large(project, "data/train.bin")
    run = project.start(sweep(2, "head -c 5 data/train.bin; echo; hold; echo acc=1", **SCORE))
    assert "data/train.bin" in run.client.err
    assert sum(path.lstat().st_size for path in run.folder.rglob("*")) < 16 * MIB
    gates.wait("1.1")
    with data.open("r+") as file:
        file.write("later")
    gates.open("all")
    status = run.until(lambda status: status["state"] == "stopped")
    assert "data/train.bin has changed" in status["reason"]
    assert "succeeded" not in run.column("state")
    run.do("resume", "--update")
    assert run.log(2).startswith("later")


@pytest.mark.local_only
def test_a_dataset_of_many_files_is_linked_whole_but_old_logs_are_not(project):
    for top in ("images", "lightning_logs"):
        for folder in range(3):
            (project.folder / top / f"v{folder}").mkdir(parents=True)
            for n in range(2000):
                (project.folder / top / f"v{folder}" / str(n)).touch()
    run = project.finish(sweep(1, "find images/ -type f | wc -l; touch lightning_logs/new"))
    assert run.log() == "6000\n"
    assert "images" in run.client.err
    assert run.pull() == {"1/lightning_logs/new": ""}


@pytest.mark.local_only
def test_a_trial_reads_credentials_that_are_not_stored(project):
    project.write(".env", "TOKEN=not-for-the-state\n")
    run = project.finish(sweep(1, "wc -c <.env"))
    assert run.log().strip() == "24"
    assert ".env" in run.client.err
    assert not any(b"not-for-the-state" in data for data in run.stored().values())


@pytest.mark.both
def test_a_leftover_that_trials_would_resume_from_stops_the_run(project, gates):
    leftover = project.write("last.ckpt", "5\n")
    script = """
        epoch=$(cat last.ckpt 2>/dev/null || echo 0)
        echo acc=$((epoch + 1)); echo $((epoch + 1)) >last.ckpt
    """
    run = project.follow(sweep(2, script, **SCORE))
    run.client.wait(None)
    assert run.status()["state"] == "stopped"
    assert "read last.ckpt" in run.client.err
    assert "--update" in run.client.err
    assert leftover.read_text() == "5\n"
    leftover.unlink()
    run.do("resume", "--update")
    assert run.column("value") == [1, 1]


def test_the_runner_s_own_read_does_not_make_a_file_a_leftover(project):
    # `touch` changes a file with no event for a write, as a truncation does while it lasts.
    project.write("model.json", "by hand\n")
    run = project.finish(sweep(1, "touch model.json; sleep 0.6; echo new >model.json"))
    assert run.pull() == {"1/model.json": "new\n"}


def test_settings_and_prepared_files_may_be_read_and_rewritten(project):
    project.write("config.yaml", "lr: 0\n")
    script = "sed -i s/0/$DROVER_TASK/ config.yaml model.pt; cat config.yaml model.pt"
    run = project.finish(sweep(2, script, prepare=["sh", "-c", "echo 0 >model.pt"]))
    assert run.log(2) == "lr: 2\n2\n"


@pytest.mark.both
@pytest.mark.parametrize("kind", [{"parameters": {"n": {"values": [1]}}}, {}])
def test_what_prepare_leaves_in_the_folder_reaches_every_task(project, kind):
    project.write("data/README", "old\n")
    prepare = ["sh", "-c", "echo new >data/README; mkdir data/raw; echo rows >data/raw/train"]
    script = "cat data/README data/raw/train; ls -A $DROVER_PREPARED_DIR"
    run = project.finish({"script": script, "prepare": prepare, **kind})
    assert run.log(1) == "new\nrows\n"
    assert run.pull() == {}


def test_trials_that_download_the_same_data_are_told_of_prepare_once(project):
    script = "mkdir data; head -c 20000000 /dev/zero >data/set; head -c 1000000 /dev/urandom >model"
    run = project.finish(sweep(3, script))
    assert run.client.err.count("`prepare`") == 1
    assert "data/set" in run.client.err


def test_a_name_in_both_folders_loses_neither_file(project):
    run = project.finish(sweep(1, "echo a >$DROVER_OUTPUT_DIR/model; echo b >model"))
    assert run.pull() == {"1/model": "a\n", "1/working-folder/model": "b\n"}


@pytest.mark.both
@pytest.mark.image("python")
def test_each_task_has_a_free_master_port(project, gates):
    project.write(
        "listen.py",
        "import os, socket\n"
        "server = socket.create_server(('127.0.0.1', int(os.environ['MASTER_PORT'])))\n"
        "os.system('hold')\n",
    )
    spec = sweep(2, "python3 listen.py", parallel=2, retries=0)
    run = project.start(spec, env={"MASTER_PORT": "29500"})
    gates.wait("1.1", "2.1")
    gates.open("all")
    assert run.wait().column("state") == ["succeeded"] * 2


def test_the_file_s_own_master_port_is_kept(project):
    run = project.finish(sweep(1, "echo $MASTER_PORT", env={"MASTER_PORT": "1234"}))
    assert run.log() == "1234\n"


@pytest.mark.local_only
def test_a_trial_that_deletes_its_folder_harms_no_other(project):
    project.write("code.txt", "here\n")
    run = project.finish(sweep(2, 'cat code.txt; rm -r "$PWD"'))
    assert run.log(2) == "here\n"
    assert (project.folder / "code.txt").exists()


@pytest.mark.local_only
def test_a_file_that_holds_a_secret_is_read_but_not_stored(project):
    project.write("env.sh", "export TOKEN=hf_0123456789\n")
    spec = sweep(1, "wc -l <env.sh", secrets=["TOKEN"])
    run = project.finish(spec, env={"TOKEN": "hf_0123456789"})
    assert run.log().strip() == "1"
    assert "env.sh" in run.client.err
    assert not any(b"hf_0123456789" in data for data in run.stored().values())


def test_a_retry_says_that_an_edit_does_not_reach_it(project):
    project.write("train.sh", "exit 1")
    run = project.finish(sweep(1, "sh train.sh", retries=0), code=1)
    assert "has changed" not in run.do("retry", code=1).err
    project.write("train.sh", "exit 0")
    assert "has changed" in run.do("retry", code=1).err
    assert "has changed" not in run.do("retry", "--update").err


@pytest.mark.local_only
def test_a_link_to_a_folder_elsewhere_is_named_as_shared(project):
    (project.root / "scratch").mkdir()
    (project.folder / "ckpt").symlink_to("../scratch")
    run = project.finish(sweep(1, "touch ckpt/best.pt"))
    assert "share what they write" in run.client.err
    assert (project.root / "scratch/best.pt").exists()


@pytest.mark.local_only
def test_trials_may_save_over_a_large_model_of_a_run_by_hand(project):
    model = make_large(project, "ckpt/best.pt", 65 * MIB)
    run = project.finish(sweep(2, "stat -Lc %s ckpt/best.pt; echo $DROVER_TASK >ckpt/best.pt"))
    assert run.log(2) == f"{65 * MIB}\n"
    assert run.pull() == {"1/ckpt/best.pt": "1\n", "2/ckpt/best.pt": "2\n"}
    assert model.stat().st_size == 65 * MIB


@pytest.mark.local_only
def test_results_that_were_pulled_can_be_read_and_deleted_during_a_later_run(project, gates):
    project.finish(sweep(1, "echo weights >model"), name="first").do("pull")
    run = project.start(sweep(1, "cat first/1/model; hold"))
    gates.wait("1.1")
    assert (run.folder / "snapshots/1/first").is_symlink()
    shutil.rmtree(project.folder / "first")
    gates.open("all")
    assert run.wait().log() == "weights\n"


@pytest.mark.local_only
def test_a_changed_linked_file_leaves_the_checkpoints_from_before(project):
    data = make_large(project, "unused.bin")
    run = project.start(sweep(1, "echo 1 >$DROVER_CHECKPOINT_DIR/state; hold"))
    run.wait_for_commit("state", "1")
    data.unlink()
    run.until(lambda status: status["state"] == "stopped")
    assert run.pull("--checkpoints") == {"1/checkpoint/state": "1\n"}


def test_a_leftover_that_is_rotated_out_stops_the_run(project):
    project.write("checkpoint-100/state", "100\n")
    script = "mkdir checkpoint-101; cat checkpoint-100/state >checkpoint-101/state; rm -r *-100"
    assert "read checkpoint-100/state" in project.finish(sweep(1, script), code=1).client.err


def test_an_old_metric_file_is_no_leftover(project):
    project.write("metrics.jsonl", '{"acc": 100}\n')
    script = """echo '{"acc": '$DROVER_TASK'}' >metrics.jsonl"""
    run = project.finish(sweep(2, script, metric={"name": "acc", "file": "metrics.jsonl"}))
    assert run.column("value") == [1, 2]


COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm first"


@pytest.mark.local_only
def test_git_in_a_trial_makes_no_tracked_file_a_leftover(project):
    os.utime(project.write("results.json", "old\n"), (1e9, 1e9))
    project.shell(COMMIT)
    run = project.finish(sweep(1, "git describe --always --dirty; echo new >results.json"))
    assert "dirty" not in run.log()


@pytest.mark.local_only
def test_git_does_not_see_the_copies_of_a_subfolder(project, gates):
    project.write("exp/s.yaml", sweep(1, "touch mine; hold"))
    project.shell(COMMIT)
    project.drover("run", "exp/s.yaml", "--detach")
    gates.wait("1.1")
    assert project.shell("git status --porcelain").out == ""


@pytest.mark.local_only
def test_an_editable_install_by_prepare_serves_the_trials_and_outlasts_them(project):
    project.write("src/model.py", "print('imported')")
    subprocess.run(["python3", "-m", "venv", "--without-pip", project.folder / ".venv"], check=True)
    install = "cd src; echo $PWD >$(echo ../.venv/lib/*/site-packages)/model.pth"
    use = ".venv/bin/python -c 'import model'"
    run = project.finish(sweep(1, f"{use}; echo $UV_NO_SYNC", prepare=["sh", "-c", install]))
    assert run.log() == "imported\n1\n"
    assert project.shell(use).out == "imported\n"


def test_what_prepare_made_keeps_its_path_and_is_private_however_large(project):
    make = "mkdir data; cd data; seq 5100 | xargs touch; echo rows >1; echo $PWD/1 >../manifest"
    script = "cat $(cat manifest); test ! -e data/cache; touch data/cache"
    run = project.finish(sweep(2, script, prepare=["sh", "-c", make], retries=0))
    assert run.log(2) == "rows\n"


@pytest.mark.local_only
def test_a_dataset_with_a_script_in_it_is_walked_whole(project):
    project.write("data/download.py", "")
    for n in range(5100):
        project.write(f"data/train/{n}", "")
    run = project.finish(sweep(1, "find data/ -type f | wc -l"))
    assert run.log() == "5101\n"


def test_an_environment_that_a_trial_makes_is_not_its_output(project):
    run = project.finish(sweep(1, "mkdir .venv; touch .venv/pyvenv.cfg model"))
    assert run.pull() == {"1/model": ""}
