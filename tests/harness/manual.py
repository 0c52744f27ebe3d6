"""Takes files from the manual, so that a test runs the very text that users copy."""

import re

from harness.project import REPOSITORY


def recipe(page, phrase):
    """The one `yaml` block of that page in docs/ that holds the phrase."""
    text = (REPOSITORY / "docs" / page).read_text()
    blocks = re.findall(r"^```yaml\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    (block,) = [block for block in blocks if phrase in block]
    return block
