"""Gives each test its own servers, from the installation of the enclosing with-server."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from zheaptest.cluster import Cluster
from zheaptest.environment import BUILD, variable
from zheaptest.farm import Farm
from zheaptest.twins.ledger import Ledger
from zheaptest.twins.load import create_tables

STRETCH = variable("STRETCH", 1)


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
        if farm.trouble() or request.session.testsfailed > failures:
            kept = BUILD / "durability" / request.node.name
            shutil.rmtree(kept, ignore_errors=True)
            shutil.copytree(farm.path, kept, symlinks=True, ignore=shutil.ignore_patterns(".s.*"))
            print(f"The logs and data directories are in {kept}")


@pytest.fixture
def primary(farm: Farm, template: Cluster) -> Cluster:
    """A stopped server with the twins."""
    return farm.copy(template.data, "primary")


@pytest.fixture
def disk(farm: Farm) -> Iterator[Path]:
    """A small file system."""
    path = farm.folder("disk")
    options = f"size=64m,mode=700,uid={path.stat().st_uid}"
    mounted = subprocess.run(["mount", "-t", "tmpfs", "-o", options, "zheap-test", path])
    if mounted.returncode:
        pytest.skip("it needs the right to mount a tmpfs")
    yield path
    farm.kill_all()
    subprocess.run(["umount", path], check=True)


@pytest.fixture
def ledger() -> Ledger:
    return Ledger()


@pytest.fixture
def stretch() -> int:
    """How many times longer than usual a test should run its load."""
    return STRETCH
