import pytest

from councillib.errors import CouncilError
from councilsite.environment import allowed_hosts, channel_layer, postgres_database, site_origin


@pytest.mark.parametrize(
    ("url", "origin", "host"),
    [
        ("HTTPS://Council.test:443/ ", "https://council.test", "council.test"),
        ("http://192.0.2.1:8000", "http://192.0.2.1:8000", "192.0.2.1"),
        ("http://[2001:db8::1]:81", "http://[2001:db8::1]:81", "[2001:db8::1]"),
        ("https://räte.test", "https://xn--rte-qla.test", "xn--rte-qla.test"),
    ],
)
def test_the_address_is_read_as_a_browser_would_send_it(url, origin, host):
    assert site_origin(url) == origin
    assert host in allowed_hosts(origin)


@pytest.mark.parametrize(
    "url", ["council.test", "ftp://council.test", "https://", "https://a.test/sub", "http://a:b"]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(CouncilError, match="COUNCIL_URL"):
        site_origin(url)


def test_a_postgres_url_keeps_its_options_and_gets_a_pool():
    pytest.importorskip("psycopg_pool")
    database = postgres_database("postgres://me:p%40ss@db.test:5433/council?sslmode=require")
    named = [database[key] for key in ("USER", "PASSWORD", "HOST", "PORT", "NAME")]
    assert named == ["me", "p@ss", "db.test", "5433", "council"]
    assert database["OPTIONS"]["sslmode"] == "require"
    assert database["OPTIONS"]["pool"]


@pytest.mark.parametrize("url", ["mysql://me:hunter2@db.test/x", "postgres://me:hunter2@db.test"])
def test_a_bad_database_url_is_refused_without_repeating_it(url):
    with pytest.raises(CouncilError, match="COUNCIL_DATABASE_URL") as refusal:
        postgres_database(url)
    assert "hunter2" not in str(refusal.value)


def test_redis_uses_the_pubsub_layer():
    pytest.importorskip("channels_redis")
    assert channel_layer("redis://cache.test")["BACKEND"].endswith("RedisPubSubChannelLayer")
    with pytest.raises(CouncilError, match="redis://"):
        channel_layer("cache.test:6379")
