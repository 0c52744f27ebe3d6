"""What the manual shows is true: its files are checked and run, and its flags and links exist.

A `yaml` block is a file of profiles, a run's file, or a part of one, which is completed here. Put
the line `<!-- not for drover -->` before one that is none of these."""

import json
import re
import shlex
import sys

import pytest
import yaml
from harness import REPOSITORY
from harness.redis import Redis

pytestmark = [pytest.mark.local_only, pytest.mark.no_sanitizer]

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/**/*.md"))]
PAGES += sorted(REPOSITORY.glob("examples/*/README.md"))
EXAMPLES = sorted(REPOSITORY.glob("examples/*/[a-z]*.yaml"))  # which leaves out Pulumi.yaml
FILE_KEYS = json.loads((REPOSITORY / "docs/file.schema.json").read_text())["properties"].keys()
SWEEP_KEYS = {"method", "run_cap", "budget", "early_terminate", "warm_start", "autoscale"}
BLOCK = re.compile(r"(?<!<!-- not for drover -->\n)^```yaml\n(.*?)^```", re.MULTILINE | re.DOTALL)

# Runs in place of whatever program a file names.
STAND_IN = f"""#!/bin/sh
[ -z "$DROVER_PORT" ] || exec {sys.executable} -S "$E2E_SERVER"
for step in 1 2 3; do echo "$E2E_STEP=$step $E2E_METRIC=0.$step"; done
for name in $E2E_FURTHER_METRICS; do echo "$name=0.5"; done
if [ -n "$E2E_METRIC_FILE" ]; then
    eval "file=$E2E_METRIC_FILE"
    mkdir -p "$(dirname "$file")"
    echo "{{\\"$E2E_STEP\\": 1, \\"$E2E_METRIC\\": 0.1}}" >"$file"
fi
"""

SERVER = """
import os, socket
with socket.create_server(("127.0.0.1", int(os.environ["DROVER_PORT"]))) as server:
    while True:
        with server.accept()[0] as client:
            if client.recv(65536):
                client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\n")
"""


def is_profiles(text):
    return not FILE_KEYS & yaml.safe_load(text).keys()


def is_manifest(text):
    first = next(yaml.safe_load_all(text))
    return "apiVersion" in first and first.get("kind") not in ("Experiment", "sweep")


def blocks(wanted):
    return [
        pytest.param(found[1], id=f"{page.relative_to(REPOSITORY)}:{number}")
        for page in PAGES
        for number, found in enumerate(BLOCK.finditer(page.read_text()), 1)
        if not is_manifest(found[1]) and wanted(found[1])
    ]


def complete(text):
    keys = yaml.safe_load(text)
    if keys.get("kind") == "Experiment":
        return text
    if SWEEP_KEYS & keys.keys() and not {"serve", "items"} & keys.keys():
        text += "" if "parameters" in keys else "parameters: {x: {values: [1, 2]}}\n"
        text += "" if {"metric", "metrics"} & keys.keys() else "metric: {name: loss}\n"
    if not {"command", "script", "program"} & keys.keys():
        text += "command: python3 train.py" + (" ${args}\n" if "parameters:" in text else "\n")
    return text


def write_profiles(project, text, keys):
    """Writes profiles that supply the volumes, image and registry which the file leaves out."""
    names = {*re.findall(r"\$\{volume\.(\w+)", text), keys.get("storage", {}).get("volume")}
    volumes = {n: {"local": ".", "mount": f"/mnt/{n}", "claim": n} for n in names if n}
    local = {"volumes": volumes} if volumes else {}
    cluster = local | {"image": "python"} | ({"registry": "localhost"} if "build" in keys else {})
    profiles = project.write("profiles.yaml", {"local": local, "kube": cluster})
    project.env["DROVER_PROFILES"] = str(profiles)


def fill_in_glob(pattern):
    return re.sub(r"\$\{volume\.\w+\}", ".", re.sub(r"\*+|\?", "a", pattern))


def provide_inputs(project, text):
    """Creates the programs, files, GPUs and variables that the file needs."""
    keys = yaml.safe_load(text)
    write_profiles(project, text, keys)
    project.add_gpus(16)
    command = keys.get("command", "python3")
    program = (shlex.split(command) if isinstance(command, str) else command)[0]
    for name in {"python", "python3", program}:
        project.write(name if "/" in name else f"bin/{name}", STAND_IN).chmod(0o755)
    for script in re.findall(r"\s(\w[\w/]*\.py)\b", text):
        project.write(script, "")

    if "config" in keys:
        project.write(keys["config"], dict.fromkeys(keys["parameters"], 0))
    objectives = keys.get("metrics", [keys.get("metric", {})])
    items, metric = keys.get("items", {}), objectives[0]
    further = [each["name"] for each in objectives[1:]]
    further += re.findall(r"(\w+) [<>]", keys.get("require", ""))
    for path in [items.get("glob"), items.get("lines"), *(keys.get("build") or {}).values()]:
        if isinstance(path, str):
            project.write(fill_in_glob(path), "one\ntwo\n")
    metric_file = metric.get("file", "").replace("${output_dir}", "$DROVER_OUTPUT_DIR")
    variables = [*keys.get("secrets", []), *re.findall(r"\$\{envvar:(\w+)", text)]
    project.env |= dict.fromkeys([*variables, items.get("password", "E2E_UNUSED")], "long-value")
    project.env |= {
        "PATH": f"{project.folder}/bin:{project.env['PATH']}",
        "E2E_SERVER": str(project.write("server.py", SERVER)),
        "E2E_METRIC": metric.get("name", "loss"),
        "E2E_FURTHER_METRICS": " ".join(further),
        "E2E_STEP": metric.get("step", "epoch"),
        "E2E_METRIC_FILE": fill_in_glob(metric_file),
    }
    return keys


def fit_to_this_machine(request, keys):
    """Settings that keep the run small, and on ports and servers of the test's own."""
    settings = {"prometheus": "null", "resources.cpu": "null", "resources.memory": "null"}
    settings["resources.max_memory"] = "null"
    if "parameters" in keys and "items" not in keys:
        settings["run_cap"] = 3
    if "serve" in keys:
        settings["serve.port"] = request.getfixturevalue("port")
    if "redis" in keys.get("items", {}):
        redis = Redis(request.getfixturevalue("tmp_path_factory").mktemp("redis"))
        request.addfinalizer(redis.kill)
        redis("RPUSH", keys["items"]["key"], "one")
        settings["items.redis"] = redis.items()["redis"]
        settings |= {"items.password": "null", "items.follow": "false"}
    return [f"--set={key}={value}" for key, value in settings.items()]


def warnings_of(project, settings):
    """The warnings of `plan`, except the one that every file with a launcher gets."""
    plan = project.drover("plan", "trial.yaml", "--json", *settings).json
    return [warning for warning in plan["warnings"] if " launcher: " not in warning]


@pytest.mark.parametrize("text", blocks(is_profiles))
def test_every_profile_is_accepted(project, text):
    project.env["DROVER_PROFILES"] = str(project.write("profiles.yaml", text))
    profiles = {entry["name"]: entry["error"] for entry in project.drover("profile", "--json").json}
    assert {name for name in yaml.safe_load(text) if not name.startswith("x-")} <= profiles.keys()
    assert set(profiles.values()) == {None}


@pytest.mark.parametrize("text", blocks(lambda text: not is_profiles(text)))
def test_every_file_is_accepted_and_runs(request, project, text):
    whole = complete(text)
    keys = provide_inputs(project, whole)
    settings = fit_to_this_machine(request, keys)
    if "warm_start" in keys:
        project.finish(whole, *settings, "--set=warm_start=null", name=keys["warm_start"])

    # The file is checked before the cluster is looked for.
    project.write("trial.yaml", whole)
    assert "no kubeconfig" in project.drover("plan", "trial.yaml", "--on", "kube", code=2).err
    assert warnings_of(project, settings) == [] or whole != text

    if "launcher" in keys or "pattern" in keys.get("metric", {}) or "spec" in keys:
        return  # These files need the real program that they name.
    if "serve" in keys:
        project.start(whole, *settings).until(lambda status: status["service"]["ready"])
    else:
        assert set(project.finish(whole, *settings).column("state")) <= {"succeeded", "pruned"}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_example_is_accepted(request, project, path):
    text = path.read_text()
    settings = fit_to_this_machine(request, provide_inputs(project, text))
    project.write("trial.yaml", text)
    assert warnings_of(project, settings) == []


def options_by_command():
    sections = (REPOSITORY / "docs/reference/commands.md").read_text().split("\n## ")[1:]
    return {
        section.split()[0]: {"--help", *re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", section, re.M)}
        for section in sections
    }


def test_every_command_and_flag_that_is_named_exists():
    known = options_by_command() | {"help": set()}
    call = re.compile(r"(?:`|^|^\$ |^    )drover ([a-z]+)((?:\\\n|[^`#|\n])*)")
    for page in [*PAGES, *REPOSITORY.glob("src/**/*.c")]:
        text = page.read_text()
        code = re.findall(r"^```(?:sh|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
        lines = re.sub(r"\\\n", " ", "".join(code)).splitlines()
        for line in [*lines, *re.findall(r"`drover [^`]*`", text)]:
            for command, rest in call.findall(line):
                own = re.sub(r"'[^']*'| -- .*", "", rest)
                assert command in known, (page, line)
                assert set(re.findall(r"(?<= )--[a-z-]+", own)) <= known[command], (page, line)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_within_the_repository_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            assert not anchor or anchor in anchors(target), (page, path, anchor)
