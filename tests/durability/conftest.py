"""Gives each test its own servers, from the installation of the enclosing with-server."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from cluster import Cluster
from farm import Farm
from ledger import Ledger
from load import create_tables

if "ZHEAP_TEST_DIR" not in os.environ:
    pytest.exit("run 'make test-durability' in the top folder")


@pytest.fixture(scope="session")
def template() -> Iterator[Cluster]:
    with Farm("template") as farm:
        cluster = farm.cluster("template")
        cluster.initdb()
        cluster.start()
        create_tables(cluster.session())
        cluster.stop()
        yield cluster


@pytest.fixture
def farm(request: pytest.FixtureRequest) -> Iterator[Farm]:
    failures = request.session.testsfailed
    with Farm("test") as farm:
        yield farm
        farm.kill_all()
        trouble = [line for cluster in farm.clusters for line in cluster.trouble()]
        if trouble or request.session.testsfailed > failures:
            kept = Path(os.environ["ZHEAP_BUILD"], "durability", request.node.name)
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(farm.path, kept, symlinks=True, ignore=shutil.ignore_patterns(".s.*"))
            print(f"The logs and data directories are in {kept}")
        assert not trouble, "\n".join(trouble[:10])


@pytest.fixture
def primary(farm: Farm, template: Cluster) -> Cluster:
    """A stopped server with the twins."""
    return farm.copy(template.data, "primary")


@pytest.fixture
def ledger() -> Ledger:
    return Ledger()


@pytest.fixture
def stretch() -> int:
    """How many times longer than usual a test should run its load."""
    return int(os.environ.get("STRETCH", "1"))
