from councilors import services
from tests.councilors.helpers import FIELDS


def test_a_backend_lists_those_who_name_it_and_counts_the_private(owner, member, loopback):
    loopback.use("anthropic")
    services.create(owner, FIELDS | {"backend": "lab"})
    services.create(member, FIELDS | {"backend": "lab"})
    found = services.using_backend("lab", owner)
    assert list(map(str, found.councilors)) == ["coach"]
    assert found.private == 1


def test_the_default_backend_also_lists_those_it_stands_in_for(owner, home):
    home.mkdir(exist_ok=True)
    (home / "config.json").write_text('{"defaults": {"backend": "ollama"}}')
    for backend in ("default", "openai", "lab"):
        services.create(owner, FIELDS | {"backend": backend}, slug=f"on-{backend}")
    found = services.using_backend("ollama", owner).councilors
    assert [str(row) for row in found if row.name == "Coach"] == ["on-default", "on-openai"]
