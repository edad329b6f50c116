import csv
import json
from typing import NamedTuple

import pytest
from hypothesis import settings
from syrupy.extensions.single_file import SingleFileSnapshotExtension

import ae_cli

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_limit_on_cells():
    """A platform's reader raises this limit of the whole process, which a later test must not inherit."""
    limit = csv.field_size_limit()
    yield
    csv.field_size_limit(limit)


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    """`usage` on the command line keeps a cache, which must not be that of whoever runs the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def run(*words, checks=None):
        code = ae_cli.main([str(word) for word in words], checks=checks)
        return Done(code, *capsys.readouterr())

    return run


@pytest.fixture
def pinned(snapshot):
    """`pinned("md")` is a snapshot that is a real file of that kind, compared as bytes."""
    return lambda suffix: snapshot.use_extension(
        type("File", (SingleFileSnapshotExtension,), {"file_extension": suffix})
    )
