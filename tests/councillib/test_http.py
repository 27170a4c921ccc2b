import asyncio
import gzip
import threading

import pytest

from councillib import http
from councillib.errors import CouncilError
from councillib.http import Fetched, is_public, public_addresses
from tests.website import website


@pytest.fixture
def site():
    with website() as site:
        yield site


def fetch(url, allow_private=True):
    return asyncio.run(http.fetch(url, allow_private=allow_private, max_bytes=1000))


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "255.255.255.255", "192.0.0.100", "::", "::1", "fe80::1%eth0"),
        *("fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1", "2002:a00:1::"),
        *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2001::1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2600::1", "64:ff9b::93.184.216.34"])
def test_addresses_that_are_public(address):
    assert is_public(address)


def test_follows_redirects(site):
    end = site.page("/end", b"hello", "text/plain; charset=utf-8")
    assert fetch(site.redirect("/start", end)) == Fetched(end, "text/plain", b"hello")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_before_any_request(site, host):
    with pytest.raises(CouncilError, match="private or local"):
        fetch(site.page("/").replace("127.0.0.1", host), allow_private=False)
    with pytest.raises(CouncilError, match="private or local"):
        public_addresses(host, site.server_port)
    assert site.requests == []


def test_the_target_of_a_redirect_is_judged_too(site, monkeypatch):
    monkeypatch.setattr(http, "is_public", lambda address: not site.requests)
    with website() as inner, pytest.raises(CouncilError, match="private or local"):
        fetch(site.redirect("/", inner.page("/")), allow_private=False)
    assert (len(site.requests), inner.requests) == (1, [])


def test_ambient_proxies_and_credentials_are_not_used(site, monkeypatch, dead_url, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login owner password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", dead_url)
    monkeypatch.setenv("no_proxy", "")
    assert fetch(site.page("/", b"direct")).data == b"direct"
    assert "Authorization" not in site.requests[0][1]


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (b"x" * 1001, {}, "larger than"),
        (b"", {"Content-Length": "99999"}, "larger than"),
        (gzip.compress(b"x" * 500_000), {"Content-Encoding": "gzip"}, "larger than"),
        (b"half", {"Content-Length": "8"}, "cut short"),
    ],
    ids=["endless", "declared", "compressed", "cut"],
)
def test_bodies_that_are_refused(site, body, headers, cause):
    with pytest.raises(CouncilError, match=cause):
        fetch(site.page("/", body, headers=headers))


def test_each_failure_names_its_cause(site, dead_url):
    for url, cause in {
        f"{site.url}/missing": "answered 404",
        site.redirect("/loop", "/loop"): "too many times",
        site.redirect("/file", "file:///notes.txt"): "not a web address",
        "file:///notes.txt": "only http and https",
        "http://[broken": "not a valid address",
        dead_url: "does not accept connections",
    }.items():
        with pytest.raises(CouncilError, match=cause):
            fetch(url)


def test_a_silent_site_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(http, "FETCH_SECONDS", 0.05)
    done = threading.Event()
    site.before_answering = lambda: done.wait(5)
    with pytest.raises(CouncilError, match="too long"):
        fetch(site.page("/"))
    done.set()


def test_a_password_in_the_address_is_not_repeated(site):
    with pytest.raises(CouncilError) as failure:
        fetch(site.url.replace("//", "//owner:secret@"))
    assert "secret" not in str(failure.value)
