"""`pull` mixes nothing, replaces nothing unasked, and goes on where it was cut off."""

import os
import shutil

import pytest
from harness import sweep
from harness.run import read_tree

TO_OUTPUT = 'cd "$DROVER_OUTPUT_DIR"; '


def job(script, **keys):
    return {"script": TO_OUTPUT + script, **keys}


def texts(folder):
    return {path: data.decode() for path, data in read_tree(folder).items()}


@pytest.fixture
def out(project):
    return project.root / "out"


@pytest.mark.parametrize(("flags", "place"), [((), "1/"), (("--merge",), "")])
def test_two_runs_of_one_name_are_never_mixed(project, out, flags, place):
    old = project.finish(job("mkdir deep; echo old > deep/epoch9.pt"))
    old.do("pull", out, *flags)
    (out / place / "notes").write_text("mine")
    before = texts(out)
    old.do("rm", "--yes")

    new = project.finish(job("echo new > epoch3.pt"))
    refusal = new.do("pull", out, *flags, code=2).err
    assert f"another run that was called trial ({out}/{place}deep/epoch9.pt)" in refusal
    assert "--overwrite" in refusal
    assert texts(out) == before
    new.do("pull", out, *flags, "--overwrite")
    assert texts(out) == {f"{place}epoch3.pt": "new\n", f"{place}notes": "mine"}
    assert not (out / place / "deep").exists()


def test_another_runs_task_of_another_number_is_in_the_way_until_it_is_deleted(project, out):
    spec = sweep(2, TO_OUTPUT + "echo $DROVER_RUN > model")
    project.finish(spec, name="a").do("pull", out, "--task", 1)
    second = project.finish(spec, name="b")
    assert f"the run a ({out}/1/model)" in second.do("pull", out, "--task", 2, code=2).err
    shutil.rmtree(out / "1")
    second.do("pull", out, "--task", 2)
    second.do("pull", out, "--task", 1)
    assert texts(out) == {"1/model": "b\n", "2/model": "b\n"}


def test_equal_sizes_and_times_do_not_pass_for_the_same_file(project, out):
    spec = job("echo $DROVER_RUN > model; touch -d 2020-01-01 model")
    project.finish(spec, name="a").do("pull", out)
    second = project.finish(spec, name="b")
    second.do("pull", out, code=2)
    second.do("pull", out, "--overwrite")
    assert texts(out) == {"1/model": "b\n"}


def test_a_folder_that_was_moved_is_told_by_its_files(project, out):
    first = project.finish(job("echo old > epoch9.pt"), name="a")
    first.do("pull", project.root / "elsewhere")
    (project.root / "elsewhere").rename(out)
    second = project.finish(job("echo new > epoch3.pt"), name="b")
    assert f"may be another run's ({out}/1/epoch9.pt)" in second.do("pull", out, code=2).err
    first.do("pull", out)
    assert texts(out) == {"1/epoch9.pt": "old\n"}


@pytest.mark.parametrize(("flags", "place"), [((), "2/"), (("--merge",), "")])
def test_a_file_of_the_users_is_replaced_only_when_asked(project, out, flags, place):
    run = project.finish(sweep(2, TO_OUTPUT + "echo pulled > model$DROVER_TASK"))
    mine = out / place / "model2"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert f"would be replaced ({mine})" in run.do("pull", out, *flags, code=2).err
    assert texts(out) == {f"{place}model2": "mine"}
    run.do("pull", out, *flags, "--overwrite")
    assert mine.read_text() == "pulled\n"

    mine.write_text("edited")
    run.do("pull", out, *flags, code=2)
    assert mine.read_text() == "edited"


def test_overwrite_neither_follows_a_link_nor_deletes_a_folder(project, out):
    run = project.finish(job("mkdir deep; echo pulled > deep/model; echo pulled > plain"))
    theirs = project.write("theirs/model", "mine").parent
    (out / "1/plain").mkdir(parents=True)
    (out / "1/deep").symlink_to(theirs)
    assert "1/plain is a folder" in run.do("pull", out, "--overwrite", code=2).err
    assert (out / "1/deep").is_symlink()
    (out / "1/plain").rmdir()
    run.do("pull", out, "--overwrite")
    assert texts(out) == {"1/deep/model": "pulled\n", "1/plain": "pulled\n"}
    assert texts(theirs) == {"model": "mine"}


@pytest.mark.both
def test_a_pull_that_is_cut_off_leaves_whole_files_and_goes_on(project, out):
    script = "mkdir d; echo a > d/a; head -c $((DROVER_TASK * 300000)) /dev/zero > d/b; echo c > e"
    run = project.finish(sweep(2, TO_OUTPUT + script))
    # SIGXFSZ kills it in the middle of task 2's large file.
    project.shell(f"ulimit -c 0; ulimit -S -f 900; drover pull {run.name} {out}; test $? -gt 128")
    whole = [path for path in read_tree(out) if not path.endswith(".drover-part")]
    assert sorted(whole) == ["1/d/a", "1/d/b", "1/e", "2/d/a"]
    stamps = [(out / path).stat().st_ctime_ns for path in whole]

    run.do("pull", out)
    assert [(out / path).stat().st_ctime_ns for path in whole] == stamps
    sizes = {path: len(data) for path, data in read_tree(out).items()}
    assert sizes == {"1/d/a": 2, "1/d/b": 300000, "1/e": 2, "2/d/a": 2, "2/d/b": 600000, "2/e": 2}


def test_an_outputs_own_checkpoint_folder_is_kept(project, out):
    script = "mkdir checkpoint; echo best > checkpoint/m; echo last > $DROVER_CHECKPOINT_DIR/m"
    run = project.finish(job(script))
    for _ in range(2):
        pulled = run.do("pull", out, "--checkpoints", "--json")
        assert texts(out) == {"1/checkpoint/m": "best\n", "1/checkpoint.2/m": "last\n"}
    assert pulled.json == [{"task": 1, "path": f"{out}/1", "checkpoint": f"{out}/1/checkpoint.2"}]
    assert f"{out}/1/checkpoint.2" in pulled.err


def test_a_failed_tasks_files_come_only_by_its_number_and_never_mix_with_a_retrys(project, out):
    script = "touch $DROVER_TASK-$DROVER_ATTEMPT; test $DROVER_TASK-$DROVER_ATTEMPT != 2-1"
    run = project.finish(sweep(2, TO_OUTPUT + script, retries=0), code=1)
    assert run.pull("--merge") == {"1-1": ""}
    told = run.do("pull", out).err
    assert "1 task that did not succeed has files" in told
    assert "`drover pull trial --task 2`" in told
    assert texts(out) == {"1/1-1": ""}

    told = run.do("pull", out, "--task", 2).err
    assert "attempt 1 of task 2, which did not succeed (failed)" in told
    assert run.results()[1]["reason"] in told
    assert texts(out) == {"1/1-1": "", "2/2-1": ""}

    run.do("retry")
    assert f"attempt 1 of task 2 ({out}/2/2-1)" in run.do("pull", out, code=2).err
    run.do("pull", out, "--overwrite")
    assert texts(out) == {"1/1-1": "", "2/2-2": ""}


@pytest.mark.both
def test_code_is_the_current_revisions_or_that_which_a_task_ran(project, out):
    project.write("score.sh", "echo loss=1\n")
    keys = {"isolate": True, "metric": {"name": "loss"}}
    run = project.finish(sweep(1, "sh score.sh", **keys))
    project.write("score.sh", "echo loss=2\n")
    project.write("trial.yaml", sweep(2, "sh score.sh", **keys))
    run.do("resume", "--update")
    project.write("score.sh", "not submitted\n")

    assert run.pull("--code")["code/score.sh"] == "echo loss=2\n"
    assert run.pull("--code", "--task", 2)["code/score.sh"] == "echo loss=2\n"
    pulled = run.do("pull", out, "--code", "--best", "--json").json
    assert pulled == [{"task": 1, "revision": 1, "path": f"{out}/code"}]
    assert (out / "code/score.sh").read_text() == "echo loss=1\n"
    assert "the code of revision 1" in run.do("pull", out, "--code", code=2).err


def test_code_names_what_is_only_linked(project, out):
    data = project.write("data", "")
    os.truncate(data, 1 << 30)
    told = project.finish(sweep(1, "true", isolate=True)).do("pull", out, "--code").err
    assert told.endswith("links to the originals as they are now: data\n")
    assert (out / "code/data").readlink() == data


def test_code_has_no_link_to_the_projects_repository(project, out):
    project.write(".git/HEAD", "ref: refs/heads/main\n")
    project.write("vendor/.git", "gitdir: ../.git/modules/vendor\n")
    told = project.finish(sweep(1, "cat .git/HEAD")).do("pull", out, "--code").err
    assert (out / "code/vendor").is_dir()
    assert (list(out.rglob(".git")), told) == ([], "")


@pytest.mark.parametrize("spec", [{"command": "true"}, sweep(1, "true", isolate=False)])
def test_a_run_that_worked_in_place_has_no_code(project, out, spec):
    told = project.finish(spec).do("pull", out, "--code", code=2).err
    assert f"has no stored code, since it worked in place in {project.folder}" in told
    assert not out.exists()


def test_the_record_of_a_folder_goes_once_the_folder_has(project, out):
    run = project.finish(job("touch model"))
    run.do("pull", out)
    records = {*(project.home / "pulls").iterdir()}
    shutil.rmtree(out)
    run.do("pull", "other")
    assert records
    assert not records & {*(project.home / "pulls").iterdir()}
