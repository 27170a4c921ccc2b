import pytest

from tests.scale.cluster import Cluster, Template
from tests.scale.servers import Postgres, Redis


@pytest.fixture(scope="package")
def template(tmp_path_factory):
    with Postgres() as postgres:
        yield Template(postgres, tmp_path_factory.mktemp("template"))


@pytest.fixture
def cluster(template, home, loopback):
    with Redis() as redis, Cluster(template, redis, home, loopback) as cluster:
        yield cluster
