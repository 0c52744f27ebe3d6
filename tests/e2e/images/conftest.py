from contextlib import ExitStack

import pytest
from harness.images import Builder
from harness.registry import Registry


@pytest.fixture
def builder(project):
    with ExitStack() as stack:
        yield Builder(project, stack)


@pytest.fixture
def new_registry(builder, tmp_path):
    def make(name="registry", **options):
        return builder.start(Registry(tmp_path / name, **options))

    return make


@pytest.fixture
def registry(new_registry):
    return new_registry()
