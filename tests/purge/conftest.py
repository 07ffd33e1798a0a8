"""Gives each test a server on which nothing but purge cleans up."""

from collections.abc import Iterator

import pytest

from zheaptest.cluster import Cluster
from zheaptest.farm import Farm
from zheaptest.session import Session

SETTINGS = {
    "autovacuum": "off",
    "shared_buffers": "64MB",
    "default_table_access_method": "zheap",
    "zheap.worker_naptime": "20ms",
    "zheap.purge_delay": "20ms",
}


@pytest.fixture(scope="session")
def template() -> Iterator[Cluster]:
    with Farm("template") as farm:
        cluster = farm.fresh("template")
        cluster.session().run("CREATE EXTENSION amcheck", "CREATE EXTENSION pageinspect")
        cluster.stop()
        cluster.configure(SETTINGS)
        yield cluster


@pytest.fixture
def farm() -> Iterator[Farm]:
    with Farm("test") as farm:
        yield farm


@pytest.fixture
def cluster(farm: Farm, template: Cluster) -> Cluster:
    cluster = farm.copy(template.data, "primary")
    cluster.start()
    return cluster


@pytest.fixture
def session(cluster: Cluster) -> Session:
    return cluster.session()
