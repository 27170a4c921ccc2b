"""Discussions that run on the team's server, while the command watches."""

import json
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from councillib.client import (
    ADDRESS,
    LONGEST_NOTICE,
    MOST_NOTICES,
    Server,
    ServerError,
    ServerEvent,
    UnreachableError,
)
from councillib.documents.bundles import pack
from councillib.documents.files import gather
from councillib.errors import CouncilError
from discussions.errors import WrongStateError
from discussions.formats.values import TurnStatus
from discussions.models import Status
from discussions.start.options import PUBLISHED_AS
from discussions.start.proposal import Proposal
from discussions.terminal.archives import RemoteArchive, RemoteRecord, path_of
from discussions.terminal.interruption import Interruption
from discussions.terminal.runs import CONCLUDED, Consent, Run
from discussions.terminal.view import View
from discussions.transcript import outline, shape

if TYPE_CHECKING:
    from discussions.start.preview import Preview

QUEUED_SECONDS = 3
DRAWING_POLL_SECONDS = 0.5
QUEUED = "Queued: the server runs it as soon as you have a free place."
NEARBY_UNUSED = "./council is not used. A server seats the councilors of its own library."
STOPPING = "Stopping it on the server."
WAITING = "Waiting for the server's answer, to stop it. Ctrl-C again leaves at once."
MAY_BE_RUNNING = "The discussion may still be running on the server."
MAY_HAVE_STARTED = "The server may have started the discussion. `council history` shows if it has."


class RemoteRuns:
    def __init__(self, server: Server, warn: Callable[[str], None]) -> None:
        self._server, self._warn = server, warn
        self._archive, self._interruption = RemoteArchive(server), Interruption()

    def preview(self, proposal: Proposal, parent: str | None) -> "Preview":
        fields, files = self._form(proposal)
        path = f"{self._path(parent)}/previews"
        return cast("Preview", self._server.json("POST", path, data=fields, files=files))

    def start(self, proposal: Proposal, parent: str | None, consent: Consent) -> Run:
        path = self._path(parent) + "/follow-ups" * (parent is not None)
        fields, files = self._form(proposal)
        if consent.to_unread_links:
            try:
                return self._send(path, fields, files)
            except ServerError as error:
                if error.code != "unread_links":
                    raise
                self._interruption.release()
                if self._interruption.has_come:
                    raise KeyboardInterrupt from None
                consent.to_unread_links([str(error).partition(" Nothing was started.")[0]])
        return self._send(path, fields | {"allow_unread_links": "true"}, files)

    def find(self, ref: str) -> Run:
        return self._run(self._archive.id_of(ref))

    def close(self) -> None:
        self._interruption.release()

    def _run(self, id: str) -> "RemoteRun":
        return RemoteRun(self._server, id, self._interruption)

    def _path(self, parent: str | None) -> str:
        return "/discussions" if parent is None else path_of(self._archive.id_of(parent))

    def _form(self, proposal: Proposal) -> tuple[dict[str, str], dict[str, tuple[str, bytes]]]:
        if proposal.council_folder:
            raise CouncilError(
                f"With {ADDRESS} set, only councilors in the server's library can sit. Add these "
                "in its portal, and name them with --councilors."
            )
        proposal.options.check()
        if not proposal.names_a_panel and any(Path("council").glob("*/ABOUT.md")):
            self._warn(NEARBY_UNUSED)
        uploads, notices = gather(proposal.paths)
        values = {PUBLISHED_AS.get(name, name): v for name, v in proposal.options.given.items()}
        # An empty topic is the server's to judge, since a change brings its own question.
        values["topic"] = proposal.topic and proposal.checked_topic()
        values["topic_source"] = proposal.topic_source
        if notices:
            values["notices"] = [each[:LONGEST_NOTICE] for each in notices[:MOST_NOTICES]]
        fields = {name: v if isinstance(v, str) else json.dumps(v) for name, v in values.items()}
        return fields, {"bundle": ("sources.tar", pack([*uploads, *proposal.uploads]))}

    def _send(self, path: str, fields: dict[str, str], files: dict[str, Any]) -> Run:
        # To be stopped it must be known by its id, and only the answer has that.
        self._interruption.catch(lambda: self._warn(WAITING))
        key = {"Idempotency-Key": str(uuid.uuid4())}
        try:
            started = self._server.json("POST", path, data=fields, files=files, headers=key)
        except UnreachableError as error:
            raise UnreachableError(f"{error} {MAY_HAVE_STARTED}") from error
        except KeyboardInterrupt:
            self._warn(MAY_HAVE_STARTED)
            raise
        run = self._run(started["id"])
        run.stop_if_interrupted()
        return run


class RemoteRun(RemoteRecord):
    def __init__(self, server: Server, id: str, interruption: Interruption) -> None:
        super().__init__(server, id)
        self._interruption = interruption
        # When each turn ended that is not to be shown, or not again.
        self._shown: dict[int, str] = {}
        self._pictures_before = 0
        self._status = ""

    def stop_if_interrupted(self) -> None:
        self._interruption.catch(self._stop)

    def resume(self, *, cost_cap: float | None, infographic: bool) -> None:
        body = {"cost_cap": cost_cap, "run": self.overview()["run"]}
        before = self.document()
        ended = [t for t in outline.all_turns(before) if t["status"] != TurnStatus.RUNNING]
        self._shown = {turn["id"]: turn["timestamp"] for turn in ended}
        self._pictures_before, self._settled = len(before["infographicDetails"]), None
        # A stop that overtook the request would stop nothing.
        self._interruption.catch(lambda: None)
        try:
            self._server.request("POST", f"{self._path}/resume", json=body)
        except ServerError as error:
            # A complete one has only its files to be written.
            if (error.code, before["status"]) != ("wrong_state", Status.COMPLETE):
                raise
        self.stop_if_interrupted()

    def follow(self, view: View) -> None:
        teller, warn = _Teller(view, self._shown), self._server.on_drop
        self._server.on_drop = view.note
        try:
            for event in self._server.events(f"{self._path}/events", detail="true"):
                teller.tell(event)
                self._status = event.data["status"] if event.name == "end" else ""
        except (UnreachableError, KeyboardInterrupt):
            view.note(MAY_BE_RUNNING)
            raise
        finally:
            teller.close()
            self._server.on_drop, self._settled = warn, None
        self._interruption.release()

    def answer(self, answers: Sequence[str], options: Sequence[str] | None, *, done: bool) -> None:
        body = {"answers": answers, "options": options, "done": done}
        with _as_wrong_state():
            self._server.request("POST", f"{self._path}/answers", json=body)

    def draw(self, *, again: bool, on_begin: Callable[[], None]) -> bool:
        if self._status not in CONCLUDED:
            return True
        if again:
            body = {"known": self._pictures_before}
            self._server.request("POST", f"{self._path}/infographics", json=body)
        if self.overview()["isDrawing"]:
            on_begin()
            while self.overview()["isDrawing"]:
                time.sleep(DRAWING_POLL_SECONDS)
        pictures = self.document()["infographicDetails"][self._pictures_before :]
        return not any(each["error"] for each in pictures)

    def _stop(self) -> None:
        with suppress(OSError):  # The terminal may have closed.
            self._server.on_drop(STOPPING)
        try:
            self._server.request("POST", f"{self._path}/stop")
        except CouncilError as error:
            self._server.on_drop(f"It could not be stopped. {error}")


class _Teller:
    """Passes a stream's events to a view, without what a new connection tells again."""

    def __init__(self, view: View, shown: dict[int, str]) -> None:
        self._view, self._shown = view, shown
        self._texts: dict[int, str] = {}
        self._queued = threading.Timer(QUEUED_SECONDS, view.note, [QUEUED])
        self._queued.daemon = True
        self._queued.start()

    def close(self) -> None:
        self._queued.cancel()

    def tell(self, event: ServerEvent) -> None:
        name, data = event
        turn_id = data.get("turn", 0)
        if name == "status" and data["status"] != Status.QUEUED:
            self._queued.cancel()
        elif name == "turn_started":
            self._started(data["entry"])
        elif turn_id not in self._texts:
            return
        elif name == "text":
            self._texts[turn_id] += data["text"]
            self._view.text(turn_id, self._texts[turn_id])
        elif name == "tool_used":
            self._view.used_tool(turn_id, data["summary"])
        elif name == "waiting":
            self._view.waiting(turn_id, data["reason"], data["seconds"])
        elif name == "turn_ended":
            del self._texts[turn_id]
            self._shown[turn_id] = data["entry"]["timestamp"]
            self._view.ended(data["entry"] | {"content": data["content"]})

    def _started(self, turn: shape.Turn) -> None:
        if turn["id"] in self._texts:
            self._view.restarted(turn["id"], "")
        elif self._shown.get(turn["id"]) == turn["timestamp"]:
            return
        else:
            self._view.started(turn)
        self._texts[turn["id"]] = ""


@contextmanager
def _as_wrong_state() -> Iterator[None]:
    try:
        yield
    except ServerError as error:
        if error.code == "wrong_state":
            raise WrongStateError(str(error)) from error
        raise
