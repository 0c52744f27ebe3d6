"""Made-up installed libraries, which count how often they are imported."""

import json
import re
from textwrap import dedent

PRELOADER = "drover-preload"

COUNT = """\
with open({path!r}, "a") as _file:
    _file.write("{name}\\n")
"""


class Site:
    """A folder of installed packages, which the project's tasks have on their path."""

    def __init__(self, project):
        self.project = project
        self.folder = project.root / "site-packages"
        self.folder.mkdir()
        self._imports = project.root / "imports"
        self._imports.touch()
        project.env |= {"PYTHONPATH": str(self.folder), "PYTHONDONTWRITEBYTECODE": "1"}

    def install(self, name, text=""):
        """`name` is a module's, or `package/__init__`."""
        path = self.folder / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(COUNT.format(path=str(self._imports), name=name) + dedent(text))

    def imports(self, name):
        return self._imports.read_text().split().count(name)

    def spec(self, source, count=4, **keys):
        self.project.write("train.py", dedent(source))
        values = [*range(1, count + 1)]
        base = {"command": "python3 train.py ${n}", "parameters": {"n": {"values": values}}}
        return base | {"preload": "auto", "retries": 0} | keys

    def sweep(self, source, count=4, code=0, name="trial", **keys):
        return self.project.finish(self.spec(source, count, **keys), code=code, name=name)

    def preloaders(self):
        return [process for process in self.project.processes() if process.name == PRELOADER]


def logs(run):
    return [run.log(task["task"]) for task in sorted(run.results(), key=lambda row: row["task"])]


def printed(run):
    """What each task printed as JSON on its last line."""
    return [json.loads(log.splitlines()[-1]) for log in logs(run)]


def notices(run):
    return re.findall(r"preload (?:leaves out|is not used|lost).*", run.client.out + run.client.err)
