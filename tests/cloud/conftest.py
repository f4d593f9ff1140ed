from pathlib import Path

import pytest
from cloud.servers import Postgres
from cloud_process import CloudProcess
from tools.tones import tone_bundle

from earmuff_cloud.store.database import open_store


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    return tone_bundle(tmp_path_factory.mktemp("bundle") / "tones")


@pytest.fixture(scope="session")
def cloud(tmp_path_factory, tones):
    """Shared, so each test uses a device name of its own."""
    with CloudProcess(
        tmp_path_factory.mktemp("cloud"), "--model", tones.path, "--log-level", "error"
    ) as running:
        yield running
        assert running.log == ""


@pytest.fixture
def name(request):
    return f"d{abs(hash(request.node.nodeid))}"


@pytest.fixture(scope="session")
def postgres(program):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    with Postgres(str(debian[-1]) if debian else program("initdb")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    """What --database takes, for each kind of store."""
    on_server = request.param == "postgres"
    return request.getfixturevalue("postgres").new_database() if on_server else None


@pytest.fixture
def store(database, tmp_path):
    opened = open_store(tmp_path, database)
    yield opened
    opened.close()
