"""The team's server, which commands use in place of a home when COUNCIL_SERVER is set."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from councillib.errors import CouncilError
from councillib.http import without_credentials
from councillib.server_address import checked_address

if TYPE_CHECKING:
    import httpx2

ADDRESS, TOKEN = "COUNCIL_SERVER", "COUNCIL_TOKEN"
API = "/api/v1"
# Raised when the API changes so that a command and a server of different releases cannot agree.
PROTOCOL = 1
CONNECT_SECONDS = 10
# A start is answered only once its sources are read.
ANSWER_SECONDS = 600
# A stream says something every 15 seconds, so one that is silent for this long has dropped.
SILENCE_SECONDS = 45
# Long enough for a server to restart, and shorter for one that has never answered.
PATIENCE_SECONDS, FIRST_PATIENCE_SECONDS = 120, 3
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 3.0
LONGEST_PAGE = 200
# Of what a client says that it left out of the files.
MOST_NOTICES, LONGEST_NOTICE = 50, 2_000
# What a proxy answers while the server behind it is away.
AWAY = (502, 503, 504)


class ServerError(CouncilError):
    """The server's refusal, with the API's `code`."""

    def __init__(self, detail: str, code: str) -> None:
        super().__init__(detail)
        self.code = code


class UnreachableError(CouncilError):
    """No answer came, so a request that was sent may or may not have been acted on."""


class ServerEvent(NamedTuple):
    name: str
    data: dict[str, Any]


def address() -> str:
    return os.environ.get(ADDRESS, "").strip()


def is_configured() -> bool:
    return bool(address() or os.environ.get(TOKEN, "").strip())


@dataclass
class Server:
    """`url` has no slash at its end. Paths are given from the API's root, as in `/discussions`."""

    url: str
    token: str = field(repr=False)
    # Told once for each outage.
    on_drop: Callable[[str], None] = field(default=lambda message: None, repr=False)
    _was_reached: bool = field(default=False, init=False, repr=False)

    @classmethod
    def from_environment(cls) -> Self | None:
        """Returns None if neither variable is set."""
        if not is_configured():
            return None
        token = os.environ.get(TOKEN, "").strip()
        if not address():
            raise CouncilError(
                f"{TOKEN} is set, but {ADDRESS} is not. Set it to the server's address, or unset "
                f"{TOKEN} to work on this computer."
            )
        url = checked_address(address(), ADDRESS, API)
        if not token:
            raise CouncilError(
                f"{ADDRESS} is set, but {TOKEN} is not. Make a token in Settings at {url}, or "
                f"unset {ADDRESS} to work on this computer."
            )
        if not re.fullmatch("[!-~]+", token):
            raise CouncilError(f"{TOKEN} has spaces or stray characters in it. Copy it again.")
        return cls(url, token)

    def check(self) -> None:
        """Finds a wrong address, token or release before anything is uploaded."""
        try:
            about = self.json("GET", "/server", seconds=CONNECT_SECONDS)
        except ServerError as error:
            if error.code != "not_found":
                raise
            about = {"protocol": 0}
        if not isinstance(about, dict) or not isinstance(about.get("protocol"), int):
            raise self._not_council(200)
        if about["protocol"] < PROTOCOL:
            raise CouncilError(
                f"The Council at {self.url} is too old for this command. Have it upgraded."
            )
        if about["protocol"] > PROTOCOL:
            raise CouncilError(
                f"This command is too old for the Council at {self.url}. Install its version, "
                f"{about.get('version')}."
            )

    def items(self, path: str, most: int, **params: Any) -> tuple[list[dict[str, Any]], bool]:
        """Reads a list a page at a time. Returns up to `most`, and whether there are more."""
        # By id, since one that is added meanwhile pushes another onto the next page.
        found: dict[str, dict[str, Any]] = {}
        offset = 0
        while True:
            paging = {"limit": min(most - len(found), LONGEST_PAGE), "offset": offset}
            page = self.json("GET", path, params=params | paging)
            found |= {each["id"]: each for each in page["items"]}
            offset += len(page["items"])
            has_more = bool(page["items"]) and offset < page["count"]
            if len(found) >= most or not has_more:
                return list(found.values()), has_more

    def json(self, method: str, path: str, **details: Any) -> Any:
        response = self.request(method, path, **details)
        try:
            return response.json()
        except ValueError:
            raise self._not_council(response.status_code) from None

    def request(
        self, method: str, path: str, *, seconds: float = ANSWER_SECONDS, **details: Any
    ) -> "httpx2.Response":
        """Sends it, and again if the connection drops, so it must be safe to repeat.

        `details` are httpx2's: `params`, `json`, `data`, `files`, `headers`.
        """
        outage = _Outage(self)
        while True:
            with outage.bearing(), self._open(method, path, seconds, details) as response:
                response.read()
                return response

    def events(self, path: str, **params: Any) -> Iterator[ServerEvent]:
        """Yields a stream's events up to `end`, going on from the last one after any drop."""
        import httpx2

        outage, last_id = _Outage(self), ""
        while True:
            details = {"params": params, "headers": {"Last-Event-ID": last_id} if last_id else {}}
            with outage.bearing(), self._open("GET", path, SILENCE_SECONDS, details) as response:
                if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                    raise self._not_council(response.status_code)
                # A turn's entry may be longer than the default limit.
                for message in httpx2.EventSource(response, max_event_size=None):
                    outage.end()
                    last_id = message.id or last_id
                    if not message.data:
                        continue
                    event = ServerEvent(message.event, json.loads(message.data))
                    if event.name == "error":
                        raise ServerError(event.data["detail"], event.data["code"])
                    yield event
                    if event.name == "end":
                        return
                raise ConnectionError("the stream ended early")

    @cached_property
    def _http(self) -> "httpx2.Client":
        import httpx2

        is_secure = self.url.startswith("https:")
        try:
            return httpx2.Client(
                base_url=self.url + API,
                headers={"Authorization": f"Bearer {self.token}"},
                follow_redirects=False,
                # Over plain http a proxy would read the token, and there is no certificate to load.
                trust_env=is_secure,
                verify=is_secure,
            )
        except (OSError, ValueError, ImportError) as error:
            raise CouncilError(
                f"Cannot connect to {self.url} ({error}). Check SSL_CERT_FILE and HTTPS_PROXY."
            ) from error

    @contextmanager
    def _open(
        self, method: str, path: str, seconds: float, details: Mapping[str, Any]
    ) -> Iterator["httpx2.Response"]:
        import httpx2

        timeout = httpx2.Timeout(seconds, connect=CONNECT_SECONDS)
        # With an `auth` of its own, httpx2 takes none from a .netrc.
        with self._http.stream(
            method, path, timeout=timeout, auth=httpx2.Auth(), **details
        ) as response:
            if response.status_code in AWAY:
                raise ConnectionError(f"its proxy answered {response.status_code}")
            self._was_reached = True
            if not response.is_success:
                response.read()
                raise self._refusal(response)
            yield response

    def _refusal(self, response: "httpx2.Response") -> CouncilError:
        if response.is_redirect:
            target = without_credentials(response.headers.get("Location", ""))[:200]
            return CouncilError(
                f"{self.url} redirects to {target}, and the token is not sent on. If that is "
                f"your server, set {ADDRESS} to its address."
            )
        try:
            body = response.json()
            code, detail = str(body["code"]), str(body["detail"])
        except (ValueError, KeyError, TypeError):
            if response.status_code == 413:
                return CouncilError(f"That is more than {self.url} accepts at once. Attach less.")
            return self._not_council(response.status_code)
        if code == "unauthorized":
            detail = f"{self.url} does not accept {TOKEN}. Make a new token there, in Settings."
        return ServerError(detail, code)

    def _not_council(self, status: int) -> CouncilError:
        return CouncilError(
            f"{self.url} does not answer as Council does (status {status}). Set "
            f"{ADDRESS} to the address at which you open the portal."
        )


class _Outage:
    """Paces the attempts at one request, and gives up when they have failed for too long."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self.end()

    def end(self) -> None:
        self._began: float | None = None
        self._pause = FIRST_PAUSE

    @contextmanager
    def bearing(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except (httpx2.RequestError, ConnectionError) as error:
            self._wait(
                error, never_sent=isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
            )

    def _wait(self, error: Exception, *, never_sent: bool) -> None:
        server, cause = self._server, str(error).rstrip(".") or "no answer in time"
        if never_sent and not server._was_reached and self._began is None:
            remedy = f"Check {ADDRESS}, and that the server runs."
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                remedy = "If your organisation signs its own, name its authority in SSL_CERT_FILE."
            raise UnreachableError(f"Cannot reach {server.url} ({cause}). {remedy}") from error
        if self._began is None:
            self._began = time.monotonic()
            server.on_drop(f"Lost the connection to {server.url}. Trying again.")
        patience = PATIENCE_SECONDS if server._was_reached else FIRST_PATIENCE_SECONDS
        if time.monotonic() - self._began >= patience:
            raise UnreachableError(
                f"{server.url} has not answered for {patience} seconds ({cause})."
            ) from error
        time.sleep(self._pause)
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
