"""One connection to a server, which any number of tasks share."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import Tool

from councillib.errors import CouncilError
from tool_servers.client import content
from tool_servers.client.contract import Address, Listed, ServerError
from tool_servers.client.transports import Trouble, over_command, over_http

logger = logging.getLogger(__name__)

T = TypeVar("T")

START_SECONDS = 30
ANSWER_SECONDS = 30
MOST_TOOLS = 500
_MOST_PAGES = 50
_ERROR_CHARS = 1_000


class Connection:
    """Starts to connect when it is made. After a `ServerError` it is spent: make another.

    The SDK's client lives in a task of its own, since one task must both enter and leave it.
    """

    def __init__(self, address: Address) -> None:
        self.spent = False
        self._address, self._trouble = address, Trouble()
        self._client: Client | None = None
        self._settled = asyncio.Event()
        self._asking = 0
        self._life = anyio.CancelScope(deadline=anyio.current_time() + START_SECONDS)
        self._task = asyncio.create_task(self._live())

    async def tools(self) -> list[Listed]:
        listed = await self._ask(_all_tools)
        return await asyncio.to_thread(content.listed, listed, self._address)

    async def call(self, name: str, arguments: Mapping[str, Any]) -> str:
        """Returns the result as text. If the tool itself fails, raises a plain `CouncilError`."""

        async def call(client: Client) -> tuple[str, bool]:
            try:
                result = await client.call_tool(name, dict(arguments))
            except (ConnectionClosedError, SessionNotFoundError):
                raise
            except MCPError as error:
                return error.message, True
            return await asyncio.to_thread(content.text_of, result), result.is_error

        text, failed = await self._ask(call)
        if failed:
            said = " ".join(self._address.cleaned(text, _ERROR_CHARS).split())
            raise CouncilError(f"The tool answered with an error: “{said}”")
        return await asyncio.to_thread(content.readable, text, self._address)

    async def close(self) -> None:
        """Returns once no process is left."""
        self.spent = True
        self._life.cancel()
        # Shielded, since the SDK cannot finish ending a server in a task that is cancelled.
        await asyncio.shield(self._task)

    async def _live(self) -> None:
        over = over_http if self._address.url else over_command
        client = Client(over(self._address, self._trouble), cache=None, validate_tool_results=False)
        try:
            with self._life:
                async with client:
                    self._life.deadline, self._client = math.inf, client
                    self._settled.set()
                    await anyio.sleep_forever()
            if not self._client:
                self._trouble.cause = f"did not start within {START_SECONDS:g} seconds"
        except Exception:
            logger.info("A tool server's connection ended", exc_info=True)
        finally:
            self._client = None
            self._settled.set()

    async def _ask(self, ask: Callable[[Client], Awaitable[T]]) -> T:
        self._asking += 1
        cause = ""
        try:
            await self._settled.wait()
            if self._client:
                with anyio.fail_after(ANSWER_SECONDS):
                    return await ask(self._client)
        except TimeoutError:
            self.spent, cause = True, f"did not answer within {ANSWER_SECONDS:g} seconds"
        except ServerError:
            self.spent = True
            raise
        except ConnectionClosedError:
            self.spent = True
            # A command says why once it has gone. Over HTTP, other requests may still be answered.
            if self._address.command:
                await self.close()
            cause = self._trouble.cause or "closed the connection"
        except Exception:
            logger.info("A tool server's answer could not be read", exc_info=True)
            self.spent = True
        finally:
            self._asking -= 1
            if self.spent and not self._asking:
                self._life.cancel()
        self.spent = True
        cause = cause or self._trouble.cause or "did not answer as an MCP server does"
        detail = self._address.cleaned(self._trouble.detail, 10 * _ERROR_CHARS)
        raise ServerError(f"The server {cause}.", " ".join(detail.split())[-300:])


async def list_once(address: Address) -> list[Listed]:
    connection = Connection(address)
    try:
        return await connection.tools()
    finally:
        await connection.close()


async def _all_tools(client: Client) -> list[Tool]:
    tools: list[Tool] = []
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MOST_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise ServerError(f"The server lists more than {MOST_TOOLS} tools, or {_MOST_PAGES} pages.")
