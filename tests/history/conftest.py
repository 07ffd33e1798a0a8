import pytest

from zheaptest.server import create_database


@pytest.fixture(scope="session")
def database():
    create_database("history", "zheap").close()
    return "history"
