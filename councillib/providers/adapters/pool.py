"""The connection pool under the Anthropic and OpenAI SDKs."""

import httpx2

from councillib.providers.adapters.common import CONNECT_TIMEOUT, Json


def pool_options() -> Json:
    return {
        # The gateway limits calls and times silence; to aiohttp, 0 connections means no limit.
        "limits": httpx2.Limits(max_connections=0, keepalive_expiry=30),
        "timeout": httpx2.Timeout(None, connect=CONNECT_TIMEOUT),
        # A redirect would carry the key to wherever it points.
        "follow_redirects": False,
    }
