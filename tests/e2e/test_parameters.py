"""Parameters reach a script in the form that it takes: a file, Hydra's grammar, or flags."""

import json
import subprocess
import tomllib

import pytest
import yaml
from harness import REPOSITORY, conda

BASES = REPOSITORY / "tests/fixtures/config"
LOADERS = {
    "yaml": lambda text: yaml.load(text, yaml.FullLoader),
    "json": json.loads,
    "toml": tomllib.loads,
}
AWKWARD = ["a,b", "1e-3", "007", "null", "True", "no", "", " a b ", "it's", '"', "x=y", "[1]"]
AWKWARD += ["{a: 1}", "a\\", "a\\'b", "C:\\new\\\\x", "é😀", "two\nlines", "# c", "f(1)", "a${b"]
AWKWARD += ["2024-01-31", "-", "~", "inf", "\x1b\u2028", "a/b-c.d"]

ARGPARSE = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("-c", "--clip", type=float, default=5.0)
parser.add_argument("--norm", choices=["batch"])
parser.add_argument("--tag")
parser.add_argument("--n", type=int, default=0)
args = parser.parse_args()
print("got", args.clip, args.norm, repr(args.tag))
print(f"score={args.clip}")
"""


def with_config(project, extension, parameters, text=None, **keys):
    name = f"conf/base.{extension}"
    project.write(name, (BASES / f"base.{extension}").read_text() if text is None else text)
    return {"command": "cat ${config_file}", "config": name, "parameters": parameters, **keys}


def plan(project, spec, *args):
    project.write("trial.yaml", spec)
    return project.drover("plan", "trial.yaml", "--show", 100, *args)


def planned(project, spec, key):
    return [task[key] for task in plan(project, spec, "--json").json["tasks"]]


def unshared(value):
    """A copy in which no two places hold the same object, as YAML's aliases make them."""
    if isinstance(value, dict):
        return {key: unshared(member) for key, member in value.items()}
    return type(value)(map(unshared, value)) if isinstance(value, list | tuple) else value


def typed(value):
    """Compares unequal for 1, 1.0 and True."""
    if isinstance(value, dict):
        return {key: typed(member) for key, member in value.items()}
    return type(value)(map(typed, value)) if isinstance(value, list | tuple) else repr(value)


@pytest.mark.local_only
@pytest.mark.parametrize("extension", LOADERS)
def test_only_the_parameters_differ_from_the_base(project, extension):
    parameters = {
        "opt": {"parameters": {"lr": {"value": 1e-5}, "betas": {"value": [0.5, 1e16]}}},
        "rate": {"value": 3},
        "train.opt.lr": {"value": 2.0},
        "common": {"value": {"opt": {"name": "adam"}}},
        "layers.1.width": {"value": True},
        "flat.key": {"value": "x"},
        "head.size": {"value": {"a.b": [{"no": 1}]}},
    }
    (text,) = planned(project, with_config(project, extension, parameters), "config")
    expected = unshared(LOADERS[extension]((BASES / f"base.{extension}").read_text()))
    expected["opt"] |= {"lr": 1e-5, "betas": type(expected["opt"]["betas"])([0.5, 1e16])}
    expected |= {"rate": 3, "flat.key": "x", "head": {"size": {"a.b": [{"no": 1}]}}}
    expected["train"]["opt"]["lr"] = 2.0
    expected["common"]["opt"]["name"] = "adam"
    expected["layers"][1]["width"] = True
    assert typed(LOADERS[extension](text)) == typed(expected)
    assert text.startswith("# @package _global_\n") == (extension == "yaml")


@pytest.mark.local_only
@pytest.mark.parametrize("extension", LOADERS)
def test_text_stays_text_in_a_file(project, extension):
    spec = with_config(project, extension, {"data": {"values": AWKWARD}})
    texts = planned(project, spec, "config")
    assert [LOADERS[extension](text)["data"] for text in texts] == AWKWARD


@pytest.mark.local_only
def test_null_removes_a_key_from_toml_and_a_condition_leaves_the_base(project):
    parameters = {"a": {"values": [None, 2]}}
    parameters["g"] = {"parameters": {"b": {"value": 3, "when": {"a": 2}}}}
    spec = with_config(project, "toml", parameters, "a = 1\ng.b = 1\n")
    configs = [*map(tomllib.loads, planned(project, spec, "config"))]
    assert configs == [{"g": {"b": 1}}, {"a": 2, "g": {"b": 3}}]


@pytest.mark.local_only
def test_plan_warns_of_a_name_that_the_base_lacks(project):
    parameters = {name: {"value": 1} for name in ("opt.wdd", "train.epochs", "fresh.name")}
    shown = plan(project, with_config(project, "yaml", parameters))
    assert "conf/base.yaml has no opt.wdd, so it is added; did you mean opt.wd?" in shown.err
    assert "has no fresh.name" in shown.err
    assert shown.err.count("warning") == 2
    assert "opt.wdd=1" in shown.out


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("extension", "text", "name", "message"),
    [
        ("yaml", "a: [1\nb: 2\n", "a", "conf/base.yaml:2:2: not valid YAML"),
        ("yaml", "a: 1\n---\na: 2\n", "a", "conf/base.yaml:3:1: a second document"),
        ("yaml", "a: &x [*x]\n", "a", "conf/base.yaml:1:8: no anchor"),
        ("yaml", "a: resnet\n", "a.depth", "a is a single value, so it cannot hold depth"),
        ("yaml", "a: [1]\n", "a.1", "a is a list of 1, with no item 1"),
        ("yaml", "a: 1\n".encode("utf-16"), "a", "not UTF-8"),
        ("json", '{"a": 1\n "b": 2}', "a", "conf/base.json:2:2: not valid JSON"),
        ("json", "[1]", "a", "has no keys to set"),
        ("toml", "a = 1\nb = adam\n", "a", "conf/base.toml:2:5: not valid TOML"),
        ("toml", "[a]\n[a]\n", "a", "already has a value"),
        ("ini", "a = 1\n", "a", "a .yaml, .yml, .json or .toml file"),
    ],
)
def test_a_base_that_cannot_serve_is_refused(project, extension, text, name, message):
    assert message in project.refuse(with_config(project, extension, {name: {"value": 1}}, text))


@pytest.mark.both
def test_a_trial_reads_its_file_beside_the_base_and_leaves_nothing(project):
    script = 'cd /; cat "$DROVER_CONFIG_FILE" "$(dirname "$DROVER_CONFIG_FILE")/included"'
    spec = with_config(project, "toml", {"loss": {"values": [2, 1]}}, "loss = 0\nold = 1\n")
    del spec["command"]
    project.write("conf/included", "more\n")
    run = project.finish(spec | {"script": script, "metric": {"name": "loss"}})
    assert [run.log(1), run.log(2)] == ["loss = 2\nold = 1\nmore\n", "loss = 1\nold = 1\nmore\n"]
    assert run.pull() == {}
    assert run.do("config").out == "loss = 1\nold = 1\n"


@pytest.mark.local_only
def test_a_file_that_cannot_lie_beside_its_base_lies_elsewhere(project):
    spec = with_config(project, "toml", {"a": {"values": [1, 2]}}, "a = 0", isolate=False)
    script = "cat ${config_file}; [ ${a} = 1 ] || exit 0; ls conf | wc -l; rm -r conf"
    run = project.finish(spec | {"command": ["sh", "-c", script]})
    assert [run.log(1), run.log(2)] == ["a = 1\n2\n", "a = 2\n"]


@pytest.mark.both
def test_a_run_keeps_its_base_until_an_update(project):
    spec = with_config(project, "yaml", {"n": {"values": [1, 2, 3, 4]}}, "n: 0\nv: 1\n", run_cap=1)
    run = project.finish(spec)
    project.write("conf/base.yaml", "n: 0\nv: 2\n")
    project.write("other.json", '{"n": 0, "v": 3}')
    run.do("resume", "--trials", 2)
    run.do("resume", "--trials", 3, "--update")
    run.do("resume", "--trials", 4, "--set", "config=other.json")
    got = [run.log(task) for task in (1, 2, 3, 4)]
    assert [tuple(yaml.safe_load(text).values()) for text in got] == [
        (1, 1),
        (2, 1),
        (3, 2),
        (4, 3),
    ]
    assert [run.do("config", task).out for task in (1, 2, 3, 4)] == got


@pytest.mark.local_only
def test_the_line_that_repeats_a_trial_writes_its_file(project):
    parameters = {"loss": {"values": [2, 1]}}
    run = project.finish(
        with_config(project, "yaml", parameters, "loss: 0\n", metric={"name": "loss"})
    )
    assert project.shell(run.status()["best"]["command"]).out == "loss: 1\n"


def test_pyyaml_reads_a_number_from_the_json_file(project):
    parameters = {"lr": {"value": 1e-5}, "more": {"value": [1e16, "1e-5"]}}
    run = project.finish({"command": "cat ${args_json_file}", "parameters": parameters})
    assert (
        yaml.safe_load(run.log()) == json.loads(run.log()) == {"lr": 1e-5, "more": [1e16, "1e-5"]}
    )


@pytest.mark.local_only
def test_hydra_gets_its_own_grammar(project):
    values = [None, "a,b", {"k": 1, "a b": [None, "x"]}, "1e-3", 1e-3, "sgd", "it's\\", "${a.b}"]
    spec = {"command": "words ${args_override_hydra}"}
    spec["parameters"] = {"g": {"parameters": {"v": {"values": values}}}}
    assert [argv[1].removeprefix("++g.v=") for argv in planned(project, spec, "argv")] == [
        "null",
        "'a,b'",
        "{k:1,a\\ b:[null,x]}",
        "'1e-3'",
        "0.001",
        "sgd",
        "'it\\'s\\\\'",
        "'${a.b}'",
    ]


HYDRA = """
import json, hydra
from omegaconf import OmegaConf
@hydra.main(version_base=None, config_path=".", config_name="base")
def main(config):
    print(json.dumps(OmegaConf.to_container(config, resolve=True)))
main()
"""


@pytest.mark.slow
@pytest.mark.local_only
@pytest.mark.parametrize("macro", ["args_hydra", "args_append_hydra", "args_override_hydra"])
def test_real_hydra_reads_each_value_as_it_was_meant(project, macro):
    conda.activate(project, "lightning")
    values = [None, True, -3, 1e-5, 2.0, [], {}, [1, [None, "a,b"]], {"k": 1, "a, b": {"c": "1"}}]
    given = {f"v{i}": value for i, value in enumerate(values + AWKWARD)}
    defaults = dict.fromkeys(given if macro == "args_hydra" else [])
    project.write("base.yaml", yaml.safe_dump({"g": defaults | {"kept": 1}}))
    project.write("train.py", HYDRA)
    parameters = {"g": {"parameters": {name: {"value": value} for name, value in given.items()}}}
    run = project.finish({"command": f"python train.py ${{{macro}}}", "parameters": parameters})
    assert typed(json.loads(run.log())) == typed({"g": given | {"kept": 1}})


@pytest.mark.slow
@pytest.mark.local_only
def test_real_omegaconf_reads_the_file_as_it_read_the_base(project):
    base = (BASES / "base.yaml").read_text().replace("!!python/tuple", "")
    spec = with_config(
        project, "yaml", {"opt.lr": {"value": 1e-5}, "data": {"value": "1e-3"}}, base
    )
    project.write("merged.yaml", planned(project, spec, "config")[0])
    check = """
from omegaconf import OmegaConf
base, merged = OmegaConf.load("conf/base.yaml"), OmegaConf.load("merged.yaml")
base.opt.lr, base.data = 1e-5, "1e-3"
assert repr(base) == repr(merged)
print(merged.kept.out, repr(merged.opt.wd))
"""
    python = conda.environment("lightning") / "bin/python"
    done = subprocess.run([python, "-c", check], cwd=project.folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("1e-3/lr-1e-05 0.001\n", "")


@pytest.mark.local_only
@pytest.mark.parametrize(
    ("given", "values"),
    [
        ("3.9,3.10,3.1,007,1234e5", [3.9, "3.10", 3.1, "007", "1234e5"]),
        ("1e-3,0.10,+5,.5,0x10,1e3,true", [0.001, 0.1, 5, 0.5, 16, 1000.0, True]),
        ("0.25,0.50,1.00,1.50,2.50,10e6", [0.25, 0.5, 1.0, 1.5, 2.5, 1e7]),
        ("1.10,1.20,1.30", [1.1, 1.2, 1.3]),
        ("1.08,1.10,1.12", [1.08, 1.1, 1.12]),
        ("3.10,3.1", ["3.10", 3.1]),
        ("3.9,3.10", [3.9, "3.10"]),
        ("3.10,3.11", ["3.10", 3.11]),
        ("0.1,0.10,1e-1", [0.1, "0.10", "1e-1"]),
    ],
)
def test_a_typed_value_reaches_the_command_as_typed(project, given, values):
    command = ("words", "${args}", "${v}")
    tasks = project.drover("plan", "--json", "--param", f"v={given}", "--", *command).json["tasks"]
    assert [task["argv"][1:] for task in tasks] == [[f"--v={v}", v] for v in given.split(",")]
    assert typed([task["params"]["v"] for task in tasks]) == typed(values)


@pytest.mark.both
def test_a_value_that_is_set_keeps_its_spelling_in_a_variable(project):
    spec = {"script": 'echo "$DROVER_PARAM_G_V"', "parameters": {"g.v": {"values": [1]}}}
    run = project.finish(spec, "--set", "parameters.g.v.values=[3.10, 1e-3, true]")
    assert [run.log(task) for task in (1, 2, 3)] == ["3.10\n", "1e-3\n", "True\n"]


@pytest.mark.local_only
def test_in_a_file_such_a_number_draws_a_warning(project):
    project.write("s.yaml", "command: words ${v}\nparameters: {v: {values: [3.10, 0.10, '007']}}")
    shown = project.drover("plan", "s.yaml", "--json").json
    assert [task["argv"][1] for task in shown["tasks"]] == ["3.1", "0.1", "007"]
    (warning,) = shown["warnings"]
    assert "3.10 is a number, and is passed as 3.1" in warning


def with_argparse(project, words, parameters, **keys):
    project.write("train.py", ARGPARSE)
    spec = {"command": f"python3 train.py {words}", "parameters": parameters, "retries": 0}
    return spec | {"metric": {"name": "score", "goal": "maximize"}, **keys}


@pytest.mark.local_only
@pytest.mark.parametrize(
    "words",
    ["${args}", "${args_no_equals}", "-c ${clip} --tag=${tag}", "--cli=${clip} --tag ${tag}"],
)
def test_a_flag_that_rejects_none_is_left_out_from_then_on(project, words):
    parameters = {"clip": {"values": [1.0, None]}, "tag": {"value": None}, "n": {"values": [1, 2]}}
    run = project.finish(with_argparse(project, words, parameters))
    assert run.outcomes() == [("succeeded", attempts) for attempts in (1, 1, 2, 1)]
    assert run.log(4) == "got 5.0 None 'None'\nscore=5.0\n"
    assert run.client.err.count("the script rejects None") == 1
    assert project.shell(run.status()["best"]["command"]).out == run.log(4)


@pytest.mark.local_only
def test_each_rejected_flag_costs_one_try_and_is_remembered(project):
    parameters = {"clip": {"value": None}, "norm": {"value": None}, "n": {"values": [1, 2, 3]}}
    run = project.finish(with_argparse(project, "${args}", parameters, parallel=2, run_cap=2))
    assert run.column("state") == ["succeeded"] * 2
    assert max(run.column("attempts")) <= 3
    assert run.client.err.count("the script rejects None") == 2

    project.write("train.py", ARGPARSE.replace('choices=["batch"]', "type=str"))
    run.do("resume", "--trials", 3, "--update")
    assert run.log(3).endswith("got 5.0 None None\nscore=5.0\n")
    assert run.outcomes()[2] == ("succeeded", 2)


@pytest.mark.both
@pytest.mark.parametrize(("words", "attempts"), [("--clip=${clip}", 2), ("--clip=None ${clip}", 1)])
def test_a_rejection_that_persists_without_the_flag_uses_a_retry(project, words, attempts):
    project.write("t.sh", "echo \"t: error: argument --clip: invalid value: 'None'\" >&2; exit 2")
    spec = {"command": f"sh t.sh {words}", "parameters": {"clip": {"value": None}}, "retries": 0}
    assert project.finish(spec, code=1).outcomes() == [("failed", attempts)]
