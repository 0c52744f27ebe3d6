"""Rules that hold for the source as a whole."""

import re
from collections import Counter

import pytest
from harness import REPOSITORY

SOURCE = REPOSITORY / "src"
AGENT_FOLDERS = {"agent", "modules", "wire", "model", "base"}
PLATFORMS = ["local", "kubernetes"]
MAX_FILES_IN_A_FOLDER = 30


def sources(folder=SOURCE):
    return {path.relative_to(SOURCE): path.read_text() for path in folder.rglob("*.[ch]")}


def folders_included_by(text):
    return set(re.findall(r'^#include "(\w+)/', text, re.MULTILINE))


def test_each_folder_includes_only_those_that_are_built_before_it():
    order = re.findall(r"subdir\('src/(\w+)'\)", (REPOSITORY / "meson.build").read_text())
    files = sources()
    assert {path.parts[0] for path in files} <= set(order)
    for path, text in files.items():
        allowed = set(order[: order.index(path.parts[0]) + 1])
        assert folders_included_by(text) <= allowed, path
        assert '#include "..' not in text, path


def test_the_agent_and_the_engine_keep_to_their_own_folders():
    for path, text in sources(SOURCE / "agent").items():
        assert folders_included_by(text) <= AGENT_FOLDERS, path
    for path, text in sources(SOURCE / "engine").items():
        assert not re.search(r'#include "base/(fs|socket|spawn)\.h"', text), path
        assert not re.search(r"\bclock_(steady|wall|sleep)_ms\(", text), path


@pytest.mark.parametrize("name", PLATFORMS)
def test_only_the_list_of_platforms_includes_a_platforms_headers(name):
    users = {
        str(path)
        for path, text in sources().items()
        if f'#include "platform/{name}/' in text and not path.is_relative_to(f"platform/{name}")
    }
    assert users == {"platform/platforms.c"}


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in sources() if path.suffix == ".c")
    assert [folder for folder, count in counts.items() if count > MAX_FILES_IN_A_FOLDER] == []


def test_every_function_is_called():
    """The compiler sees to those that are static."""
    files = sources()
    bodies = "\n".join(text for path, text in files.items() if path.suffix == ".c")
    defined = re.findall(r"^(?!static)\w[\w *]*?\b([a-z]\w+)\([^;{]*\)\n{", bodies, re.MULTILINE)
    headers = "\n".join(text for path, text in files.items() if path.suffix == ".h")
    inlined = re.findall(r"^(?: .*|#define.*|DEFINE_AUTO.*)$", headers, re.MULTILINE)
    uses = Counter(re.findall(r"\w+", "\n".join([bodies, *inlined])))
    assert len(defined) > 500
    assert [name for name in defined if uses[name] < 2 and name != "main"] == []


def test_the_architecture_page_names_only_files_that_exist():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    paths = re.findall(r"`(\w+/[\w/]+\.[ch])`", page)
    assert len(paths) > 50
    assert [p for p in paths if not (SOURCE / p).exists() and not (REPOSITORY / p).exists()] == []
