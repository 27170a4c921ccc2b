"""Who saw what, where the party is not the one that a seat names."""

from asgiref.sync import async_to_sync

from councillib.providers.gateway import Gateway
from discussions.engine.runner import Runner
from discussions.recipients import recipients
from tests.decisions.briefs.samples import advised, link
from tests.discussions.driving import propose
from tests.privacy.test_local_only import SMALL


def test_an_outside_link_is_listed_with_the_conclusion(owner):
    link(discussion := advised(owner))
    [party] = recipients(discussion, owner)["parties"]
    assert len(party["turns"]) == 1


def test_a_server_notices_that_a_name_now_stands_for_a_cloud_model(owner, loopback):
    loopback.use("ollama")
    before, after = (propose(owner, backend="ollama", **SMALL) for _ in range(2))

    @async_to_sync
    async def run_both():
        async with Gateway() as gateway:
            runner = Runner(gateway, on_server=False)
            await runner.run(before.pk, lambda event: None)
            loopback.ollama_model["remote_host"] = "https://ollama.com:443"
            await runner.run(after.pk, lambda event: None)

    run_both()
    assert recipients(before, owner)["parties"] == []
    assert [party["host"] for party in recipients(after, owner)["parties"]] == ["ollama.com"]
