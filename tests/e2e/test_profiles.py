"""Profiles, and what the keys for a cluster mean to a local run."""

import json
import re

import jsonschema
import pytest
import yaml
from harness import REPOSITORY

pytestmark = pytest.mark.local_only

GUIDE = (REPOSITORY / "docs/guides/profiles.md").read_text()
PROFILES, FILE = re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)
CLUSTER_KEYS = {
    "image": "python:3.12",
    "install": "exit 1",
    "resources": {
        "disk": "900Ti",
        "gpu_resource": "amd.com/gpu",
        "gpu_type": ["l4", "t4"],
        "spot": True,
        "limits": {"example.com/fpga": 1},
    },
    "storage": {"size": "1Gi", "class": "fast"},
    "pull_secrets": ["registry"],
    "kueue_queue": "team",
    "pod": {"spec": {"priorityClassName": "low"}},
    "volumes": {"data": {"mount": "/mnt/data", "claim": "data", "local": "./data"}},
    "profiles": {"kube": {"parallel": 16}},
}


def use_profiles(project, text):
    project.env["DROVER_PROFILES"] = str(project.write("profiles.yaml", text))


def names(project, **env):
    return [profile["name"] for profile in project.drover("profile", "--json", env=env).json]


def test_two_profiles_exist_without_a_file(project):
    assert names(project) == ["local", "kube"]
    assert names(project, DROVER_PROFILES="missing.yaml") == ["local", "kube"]
    assert names(project, HOME=None) == ["local", "kube"]
    assert project.drover("profile", "show", "kube").out == "kube: {}\n"


def test_the_file_is_found_by_the_first_variable_that_is_set(project):
    project.write(".config/drover/profiles.yaml", "home: {}")
    project.write("xdg/drover/profiles.yaml", "xdg: {}")
    project.write("own.yaml", "own: {}")
    env = {"HOME": str(project.folder)}
    assert names(project, **env)[2:] == ["home"]
    env["XDG_CONFIG_HOME"] = str(project.folder / "xdg")
    assert names(project, **env)[2:] == ["xdg"]
    assert names(project, **env, DROVER_PROFILES="own.yaml")[2:] == ["own"]


def test_the_profiles_in_the_guide_are_listed_and_shown_without_a_kubeconfig(project):
    use_profiles(project, PROFILES)
    project.env["KUBECONFIG"] = str(project.write("kubeconfig", "[not one"))
    listing = project.drover("profile", "ls").out
    assert listing == project.drover("profile").out
    assert listing.splitlines()[3].split() == ["gpu", "my-cluster", "research", "pytorch/pytorch"]

    keys = yaml.safe_load(PROFILES)["gpu"]
    assert yaml.safe_load(project.drover("profile", "show", "gpu").out) == {"gpu": keys}
    shown = project.drover("profile", "show", "gpu", "--json").json
    assert shown == {"name": "gpu", "cluster": True, "keys": keys, "error": None}
    assert project.drover("profile", "ls", "--json").json[2] == shown


def test_a_broken_profile_is_marked_and_blocks_no_other(project):
    use_profiles(project, "bad:\n  namespace: My Team\ngood:\n  namespace: team\n")
    listing = project.drover("profile")
    assert re.search(r"^bad +\(broken\)", listing.out, re.MULTILINE)
    assert "profiles.yaml:2:14: bad.namespace: expected a namespace" in listing.err
    bad = project.drover("profile", "--json").json[2]
    assert bad["keys"] is None
    assert bad["error"] in project.drover("profile", "show", "bad", code=2).err

    use_profiles(project, "bad:\n  namespace: [team\ngood:\n  namespace: team\n")
    assert "profiles.yaml:3:5: not valid YAML" in project.drover("profile", code=2).err
    assert project.drover("profile", "show", "good").out == "good:\n  namespace: team\n"


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["show", "gpus"], 'did you mean "gpu"?'),
        (["show"], "drover profile show NAME"),
        (["gpu"], "drover profile show NAME"),
        (["ls", "gpu"], "drover profile ls"),
    ],
)
def test_a_bad_call_gets_a_remedy(project, args, words):
    use_profiles(project, PROFILES)
    assert words in project.drover("profile", *args, code=2).err


def test_a_file_that_cannot_be_read_is_not_taken_for_empty(project):
    client = project.drover("profile", code=2, env={"DROVER_PROFILES": str(project.folder)})
    assert str(project.folder) in client.err


def test_a_profile_cannot_steer_the_terminal(project):
    use_profiles(project, 'a:\n  context: "\\e[2J"\n"\\e[2J": {}\n')
    for client in [project.drover("profile"), project.drover("profile", "show", "a")]:
        assert "[2J" in client.out
        assert "\x1b" not in client.out + client.err


def test_a_file_for_a_cluster_runs_here_with_its_local_entry_and_volume(project):
    project.write("data/rows", "local rows\n")
    entries = {"local": {"command": "cat ${volume.data}/rows"}, "kube": {"command": "false"}}
    project.finish(CLUSTER_KEYS | {"command": "false", "profiles": entries})
    assert "local rows" in project.drover("logs", "trial").out


def test_a_volume_without_a_local_path_starts_nothing(project):
    spec = "command: ls ${volume.data}\nvolumes: {data: {mount: /mnt, claim: data}}\n"
    assert "set volumes.data.local" in project.refuse(spec)


def test_the_schema_knows_the_keys_for_a_cluster():
    schema = json.loads((REPOSITORY / "docs/file.schema.json").read_text())
    jsonschema.validate(CLUSTER_KEYS, schema)
    jsonschema.validate(yaml.safe_load(FILE), schema)
    for mistake in [
        {"namespace": "a"},
        {"profiles": {"kube": {"paralel": 2}}},
        {"volumes": {"data": {"mont": "/a"}}},
        {"pod": {"nodeSelector": {}}},
    ]:
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(mistake, schema)


def test_a_relative_volume_is_the_same_folder_under_isolate(project):
    data = project.root / "data"
    data.mkdir()
    volumes = {"data": {"local": "../data"}}
    project.finish({"command": "touch ${volume.data}/seen", "volumes": volumes, "isolate": True})
    assert (data / "seen").exists()


def test_the_local_profile_gives_defaults_that_the_file_overrides(project):
    use_profiles(project, "local:\n  env: {A: profile, B: profile}\n")
    project.finish({"script": 'echo "$A $B"', "env": {"B": "file"}})
    assert "profile file" in project.drover("logs", "trial").out
