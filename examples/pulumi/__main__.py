"""Starts the digits sweep as part of a stack. Not run: see README.md."""

import subprocess
from pathlib import Path

import pulumi
from pulumi_kubernetes.yaml.v2 import ConfigFile

profile = pulumi.Config().require("profile")
manifests = Path("manifests.yaml")
render = ["drover", "render", "../digits/sweep.yaml", "--on", profile, "--project", "digits"]
manifests.write_bytes(subprocess.check_output(render))

# A coordinator at rest has no pod, for which Pulumi would wait.
ConfigFile("digits", file=str(manifests), skip_await=True)
