"""What stays behind in a git repository. An image shows it, and a cluster is sent the same."""

import os
import subprocess

import pytest
from harness.images import pull, push_base

pytestmark = pytest.mark.local_only

ODD = ["new\nline", "-dash", 'quo"te \\', "caf\u00e9 \udcff", "[a]*", "! x"]


@pytest.fixture
def sent(builder, registry, project):
    """Builds the project's folder, and gives its paths. A folder's ends in a slash."""
    builder.configure(registry, push_base(registry, "bases/plain"))
    project.env["GIT_CONFIG_NOSYSTEM"] = "1"

    def build(warning=None, **env):
        client = builder.call(env=env)
        assert warning in client.err if warning else "warning" not in client.err
        code = pull(client.json["image"]).layers[-1].items()
        paths = {path + "/" * entry.isdir() for path, entry in code}
        return {path.partition("drover/code/")[2] for path in paths} - {"", "train.yaml"}

    return build


def git(project, *words, folder="."):
    settings = ["user.name=u", "user.email=u@example.com", "protocol.file.allow=always"]
    line = ["git", "-C", project.folder / folder, *(w for s in settings for w in ("-c", s)), *words]
    return os.fsdecode(
        subprocess.run(line, env=project.env, check=True, capture_output=True).stdout
    )


def write(project, *names):
    for name in names:
        project.write(name, "text")


def commit(project, *names, folder="."):
    git(project, "init", folder=folder)
    git(project, "--literal-pathspecs", "add", "--force", "--", *names, folder=folder)
    git(project, "commit", "--message", "files", folder=folder)


def test_a_subfolder_sends_what_git_lists_even_from_a_hook(project, sent):
    project.write("../.gitignore", "*.log\n/project/lab*/data/\n")
    project.folder /= "lab [1]"
    tracked = ["kept.log", "data/tracked", "deleted", "! renamed", *(f"{n}.log" for n in ODD)]
    write(project, *tracked, *ODD, *(f"{name}2.log" for name in ODD))
    commit(project, *(f"project/lab [1]/{name}" for name in tracked), folder="../..")
    project.write("../../.git/info/exclude", "*.local\n")
    project.write("../../.config/git/ignore", "*.swp\n")
    git(project, "config", "status.showUntrackedFiles", "no")
    git(project, "mv", "! renamed", "moved")
    (project.folder / "deleted").unlink()
    write(project, "a.log", "a.local", "a.swp", "data/big", "logs/a.log", "new/b", "new/b.log")

    listed = git(project, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    files = set(listed.split("\0")) - {"", "deleted"}
    assert files == {"kept.log", "data/tracked", "moved", "new/b", *ODD, *tracked[4:]}
    git(project, "init", "--bare", project.root / "other")
    hook = {"GIT_DIR": str(project.root / "other"), "GIT_INDEX_FILE": "none", "GIT_WORK_TREE": "/"}
    assert sent(**hook) == files | {"data/", "logs/", "new/"}


def test_droverignore_overrides_git_and_credentials_stay_though_tracked(project, sent):
    project.write(".gitignore", "*.log\ndata/\n")
    project.write(".droverignore", "notes\n!kept.log\n!data/\n")
    write(project, "notes", ".env", "kept.log", "a.log", "data/set", "data/a.log")
    commit(project, "notes", ".env")
    files = sent("credentials are left out of the image: .env;")
    assert files == {".gitignore", ".droverignore", "kept.log", "data/", "data/set"}


def test_each_repository_in_a_worktree_has_its_own_rules(project, sent):
    write(project, "../lib/tracked.o", "../main/a.py")
    project.write("../main/.gitignore", "*.txt\nunwanted/\n")
    commit(project, ".", folder="../lib")
    commit(project, ".", folder="../main")
    project.write("../main/.git/info/exclude", "*.local\n")
    git(project, "worktree", "add", project.folder, folder="../main")
    git(project, "submodule", "add", project.root / "lib", "lib")
    write(project, "a.local", "a.txt", "nested/b.txt", "nested/b.tmp", "unwanted/c", "z.txt")
    write(project, "lib/built.o", "lib/c.txt")
    project.write("lib/.gitignore", "*.o\n")
    for name in ["nested", "unwanted"]:
        git(project, "init", name)
    project.write("nested/.git/info/exclude", "*.tmp\n")
    outer = {".gitignore", ".gitmodules", "a.py", "nested/", "nested/b.txt"}
    assert sent() == outer | {"lib/", "lib/.gitignore", "lib/tracked.o", "lib/c.txt"}


def test_a_project_that_its_repository_ignores_follows_its_own_rules(project, sent):
    project.write("../.gitignore", "*\n")
    commit(project, ".gitignore", folder="..")
    project.write(".gitignore", "*.log\n")
    write(project, "train.py", "a.log")
    assert sent() == {".gitignore", "train.py"}
    run = project.finish({"command": "true", "isolate": True})
    assert run.status()["provenance"]["git"] is None


without_git = pytest.mark.parametrize(
    ("env", "cause", "remedy"),
    [
        ({"PATH": "/nowhere"}, "git is not installed", "install git"),
        ({"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}, "dubious ownership", "`safe.directory`"),
    ],
)


@without_git
def test_without_an_answer_from_git_all_its_rules_still_hold(project, sent, env, cause, remedy):
    project.write("../main/.gitignore", "*.log\n!kept.local\n")
    commit(project, ".", folder="../main")
    git(project, "worktree", "add", project.folder, folder="../main")
    project.write("../main/.git/info/exclude", "*.local\n!kept.swp\n")
    project.write("../.config/git/ignore", "*.swp\n")
    write(project, "a.log", "a.local", "a.swp", "kept.local", "kept.swp", "lib/a.o", "lib/a.swp")
    git(project, "init", "lib")
    project.write("lib/.git/info/exclude", "/a.o\n")
    assert sent(cause, **env) == sent() == {".gitignore", "kept.local", "kept.swp", "lib/"}


@without_git
@pytest.mark.parametrize("key", ["core.excludesFile", "include.path"])
def test_nothing_is_sent_if_only_git_can_find_its_rules(
    project, builder, sent, env, cause, remedy, key
):
    write(project, "train.py")
    commit(project, "train.py")
    elsewhere = str(project.write("../elsewhere", ""))
    setting = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": key, "GIT_CONFIG_VALUE_0": elsewhere}
    assert "GIT_CONFIG_KEY_0 may name" in builder.call(env=env | setting, code=2).err
    git(project, "config", "--global", key, elsewhere)
    complaint = builder.call(env=env, code=2).err
    assert all(text in complaint for text in (".gitconfig may name", cause, remedy)), complaint
    assert sent() == {"train.py"}


def test_git_decides_though_it_cannot_compare_files(project, sent):
    project.write("../.gitattributes", "*.pt filter=absent\n")
    write(project, "weights.pt", "a.local", "new/b", "new/b.local", "data/c")
    commit(project, "project/weights.pt", folder="..")
    project.write("../.git/info/exclude", "*.local\n*.pt\ndata/\n")
    git(project, "config", "filter.absent.clean", "no-such-program")
    git(project, "config", "filter.absent.required", "true")
    os.utime(project.folder / "weights.pt", (1, 1))
    with pytest.raises(subprocess.CalledProcessError):
        git(project, "status")
    assert sent() == {"weights.pt", "new/", "new/b"}


def test_a_dot_git_that_git_passes_over_starts_no_repository(project, sent):
    write(project, *(f"{name}/{file}" for name in ["copy", "empty"] for file in ["a.o", "b.o"]))
    commit(project, "project/copy/a.o", "project/empty/a.o", folder="..")
    project.write("../.git/info/exclude", "*.o\n")
    project.write("copy/.git", "gitdir: ../.git/modules/gone\n")
    for name in [".git", "empty/.git"]:
        (project.folder / name).mkdir()
    assert sent() == {"copy/", "copy/a.o", "empty/", "empty/a.o"}


def test_what_only_git_knows_to_ignore_is_no_change_of_the_code(project):
    write(project, "tracked.log")
    commit(project, ".")
    project.write(".git/info/exclude", "*.log\n")
    run = project.finish({"command": "true", "isolate": True})

    def digest_after(name):
        project.write(name, "edited")
        run.do("resume", "--update")
        return run.status()["provenance"]["code"]

    first = run.status()["provenance"]["code"]
    assert digest_after("by-hand.log") == first
    assert digest_after("tracked.log") != first


def test_a_droverignore_that_cannot_be_read_is_refused(project):
    path = project.write("sub/.droverignore", "data\r\n".encode("utf-16"))
    assert f"{path} is not UTF-8" in project.refuse({"command": "true", "isolate": True})
