"""The help, the generated pages and the example."""

import json
import re
import shutil
import subprocess

import jsonschema
import pytest
import yaml
from harness import BINARY, REPOSITORY

COMMANDS = ["run", "plan", "ls", "status", "results", "logs", "attach", "stop", "resume", "retry"]
COMMANDS += ["scale", "pull", "rm", "profile", "doctor", "setup", "volume", "top", "forward"]
COMMANDS += ["convert", "image", "render", "ui", "report", "curves", "config", "add"]
COMMANDS += ["cancel", "pause", "exec", "rerun", "tensorboard"]
EXAMPLE = REPOSITORY / "examples/digits"


@pytest.mark.local_only
def test_every_command_has_help_that_names_its_options(project):
    overview = project.drover("--help").out
    sections = (REPOSITORY / "docs/reference/commands.md").read_text().split("\n## ")[1:]
    pages = dict(section.split("\n", 1) for section in sections)
    assert sorted(pages) == sorted(COMMANDS)
    for command, page in pages.items():
        assert re.search(rf"^ +{command} ", overview, re.MULTILINE)
        text = project.drover(command, "--help").out
        assert text == project.drover("help", command).out
        assert all(option in text for option in re.findall(r"--[a-z]+", page))


@pytest.mark.local_only
def test_the_version_is_printed(project):
    assert re.fullmatch(r"drover \d\S+\n", project.drover("--version").out)


@pytest.mark.parametrize("page", ["reference/commands.md", "reference/file.md", "file.schema.json"])
def test_a_generated_page_is_up_to_date(page):
    places = [BINARY.parent / "write-docs", BINARY.parent / "release/src/cli/write-docs"]
    writer = next(place for place in places if place.exists())
    path = REPOSITORY / "docs" / page
    printed = subprocess.run([writer, path.name], capture_output=True, text=True, check=True).stdout
    assert path.read_text() == printed, "run `make docs`"


def test_the_schema_takes_the_example_and_refuses_a_typo():
    schema = json.loads((REPOSITORY / "docs/file.schema.json").read_text())
    # PyYAML follows YAML 1.1, in which a number needs a point before its exponent.
    spec = yaml.safe_load(re.sub(r"\b(\d)e-", r"\1.0e-", (EXAMPLE / "sweep.yaml").read_text()))
    jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"paralel": 2}, schema)


@pytest.mark.local_only
@pytest.mark.no_sanitizer
def test_the_example_reaches_97_percent_though_its_coordinator_is_killed_halfway(project):
    shutil.copytree(EXAMPLE, project.folder, dirs_exist_ok=True)
    client = project.spawn("run", "sweep.yaml")
    run = project.run("digits-1")
    for task in range(1, 17):
        client.expect(f"task {task} succeeded")
        if task == 8:
            run.kill("coordinator")
    assert "coordinator died" in client.wait().err
    assert run.outcomes() == [("succeeded", 1)] * 16
    best = run.status()["best"]
    assert best["value"] >= 0.97
    run.do("pull", "--best")
    assert (project.folder / f"digits-1/{best['task']}/model.pkl").exists()
