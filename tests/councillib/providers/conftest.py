import asyncio

import pytest

from tests.councillib.providers.asking import MODELS, Backend


@pytest.fixture(params=MODELS)
def backend(request, loopback):
    with asyncio.Runner() as runner:
        backend = Backend(loopback.endpoint(request.param), runner)
        yield backend
        runner.run(backend.gateway.close())
