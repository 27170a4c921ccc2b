import pytest

from councillib.this_machine import is_localhost, is_loopback, is_this_machine

USUAL = {"localhost", "127.0.0.1", "::1"}
LOOPBACK = USUAL | {"127.0.1.1", "0:0:0:0:0:0:0:1"}
SAME_HARDWARE = LOOPBACK | {"0.0.0.0", "::"}
OTHERS = {
    "",
    "host.docker.internal",
    "a.localhost",
    "localhost.a.test",
    "127.0.0.1.a.test",
    "127.1",
    "192.0.2.1",
}


@pytest.mark.parametrize(
    ("check", "accepted"),
    [(is_localhost, USUAL), (is_loopback, LOOPBACK), (is_this_machine, SAME_HARDWARE)],
)
def test_each_sense_accepts_only_its_own_hosts(check, accepted):
    assert set(filter(check, SAME_HARDWARE | OTHERS)) == accepted
