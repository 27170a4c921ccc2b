from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.paths import typed_path
from discussions import access, history
from discussions.exports import FILE_FORMATS
from discussions.models import Discussion
from discussions.search import fulltext
from discussions.transcript import phrases
from discussions.transcript.document import document

DEFAULT_LIMIT, NO_LIMIT = 20, 10**9


class Command(CouncilCommand):
    help = "List or search past discussions, or show, export or delete one."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("id", nargs="?", metavar="ID", help="a discussion's id, or `last`")
        parser.add_argument("--search", "-s", metavar="WORDS", help="in titles, topics and turns")
        parser.add_argument(
            "--limit", "-n", type=int, help=f"list this many (default {DEFAULT_LIMIT}; 0 is all)"
        )
        parser.add_argument(
            "--format", "-f", choices=FILE_FORMATS, help="print, or write, in this format"
        )
        parser.add_argument(
            "--output", "-o", type=typed_path, metavar="DIR", help="write files here"
        )
        parser.add_argument("--delete", action="store_true", help="delete the discussion")
        parser.add_argument("--yes", "-y", action="store_true", help="delete without asking")
        add_json_option(parser)
        add_user_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        _check_together(options)
        user = acting_user(options["user"])
        if options["id"] is None:
            self._list(user, options["search"] or "", options["limit"], as_json=options["json"])
            return
        if options["delete"]:
            discussion = access.find(user, options["id"], access.Permission.DELETE)
            self._delete(discussion, agreed=options["yes"])
        else:
            discussion = access.find(user, options["id"])
            self._export(discussion, user, options["format"], options["output"], options["json"])

    def _delete(self, discussion: Discussion, *, agreed: bool) -> None:
        # A listing needs neither the services nor the Markdown parser, and starts sooner without.
        from discussions import services

        if discussion.team_version:
            self.warn(phrases.TEAM_GOES_TOO)
        if discussion.follow_ups.exists():
            self.warn(phrases.FOLLOW_UPS_KEEP)
        if not (agreed or self.confirm(f"Delete “{discussion}” for good?")):
            raise CouncilError("Nothing was deleted. To delete without being asked, add --yes.")
        services.delete(discussion)
        self.say(f"Deleted {discussion.pk}: {discussion}")

    def _list(self, user: User | None, words: str, limit: int | None, *, as_json: bool) -> None:
        limit = DEFAULT_LIMIT if limit is None else min(limit or NO_LIMIT, NO_LIMIT)
        page = history.page(history.find(user, words, whose="mine"), words, limit)
        if as_json:
            self.print_json(page.entries(user))
        elif not page.discussions:
            empty = 'No discussions yet. Start one with `council discuss "Your question"`.'
            self.say("No discussion holds all of those words." if page.words else empty)
        elif page.words:
            self.say("\n\n".join(map(_described, page.hits())))
        else:
            header = ("ID", "STARTED", "MODE", "STATUS", "TITLE")
            self.print_table(header, map(_cells, page.discussions))
        if page.has_more:
            self.warn(f"These are the latest {limit}. `--limit 0` lists all.")

    def _export(
        self,
        discussion: Discussion,
        user: User | None,
        format: str | None,
        folder: Path | None,
        as_json: bool,
    ) -> None:
        from discussions.exports.files import render, write_files

        format = "json" if as_json else format
        if folder or format == "both":
            wanted = FILE_FORMATS[format or "both"]
            for path in write_files(discussion, user, folder or Path("output"), wanted):
                self.say(str(path))
        elif format:
            # A file's worth of text is UTF-8, whatever the terminal's encoding.
            if reconfigure := getattr(self.stdout, "reconfigure", None):
                reconfigure(encoding="utf-8")
            self.say(render(discussion, user, format))
        elif self.stdout.isatty():
            from discussions.terminal.pages import print_discussion

            print_discussion(document(discussion, user, images=False))
        else:
            self.say(render(discussion, user, "md"))


def _check_together(options: dict[str, Any]) -> None:
    given = {name for name, value in options.items() if value is not None and value is not False}
    if "id" not in given and (misplaced := given & {"format", "output", "delete"}):
        raise CouncilError(f"--{min(misplaced)} needs a discussion. Give its id, or `last`.")
    if "id" in given and (misplaced := given & {"search", "limit"}):
        raise CouncilError(f"--{min(misplaced)} is for the list. Leave out the id.")
    if "delete" in given and given & {"format", "output", "json"}:
        raise CouncilError("Export first, and then delete with a second command.")
    if options["json"] and options["format"] not in (None, "json"):
        raise CouncilError("Choose either --json or --format.")
    if (options["limit"] or 0) < 0:
        raise CouncilError("--limit is a number from 1, or 0 for all.")


def _cells(discussion: Discussion) -> tuple[str, ...]:
    started = f"{discussion.created_at:%Y-%m-%d %H:%M} UTC"
    return discussion.pk, started, discussion.mode, discussion.status, str(discussion)


def _described(hit: fulltext.Hit) -> str:
    speaker = hit.snippet.speaker
    return f"{'  '.join(_cells(hit.discussion))}\n  {speaker and speaker + ': '}{hit.snippet.text}"
