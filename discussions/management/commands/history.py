from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.paths import typed_path
from discussions.engine import leases
from discussions.exports import FILE_FORMATS
from discussions.models import Access, Discussion
from discussions.search import fulltext

DEFAULT_LIMIT = 20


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
        leases.settle_abandoned()
        if options["id"] is None:
            self._list(user, options["search"], options["limit"], as_json=options["json"])
            return
        # A listing needs neither the services nor the Markdown parser, and starts sooner without.
        from discussions import services

        discussion = services.find(user, options["id"], Access.OWN)
        if not options["delete"]:
            self._export(discussion, options["format"], options["output"], options["json"])
        elif options["yes"] or self.confirm(f"Delete “{discussion}” for good?"):
            services.delete(discussion)
            self.say(f"Deleted {discussion.pk}: {discussion}")
        else:
            raise CouncilError("Nothing was deleted. To delete without being asked, add --yes.")

    def _list(
        self, user: User | None, query: str | None, limit: int | None, *, as_json: bool
    ) -> None:
        own = Discussion.objects.visible_to(user, Access.OWN).defer("imported")
        found = own if query is None else fulltext.matching(own, query)
        limit = DEFAULT_LIMIT if limit is None else min(limit, 10**9)
        rows = list(found[: limit + 1] if limit else found)
        shown = rows[: limit or None]
        hits = fulltext.hits(shown, query) if query else []
        snippets = {hit.discussion.pk: hit.snippet for hit in hits}
        if as_json:
            self.print_json([_entry(each, snippets.get(each.pk)) for each in shown])
        elif not shown:
            empty = 'No discussions yet. Start one with `council discuss "Your question"`.'
            self.say(empty if query is None else "No discussion holds all of those words.")
        elif hits:
            self.say("\n\n".join(map(_described, hits)))
        else:
            self.print_table(("ID", "STARTED (UTC)", "MODE", "STATUS", "TITLE"), map(_cells, shown))
        if len(rows) > len(shown):
            self.warn(f"These are the latest {limit}. `--limit 0` lists all.")

    def _export(
        self, discussion: Discussion, format: str | None, folder: Path | None, as_json: bool
    ) -> None:
        from discussions.exports.files import render, write_files

        format = "json" if as_json else format
        if folder or format == "both":
            wanted = FILE_FORMATS[format or "both"]
            for path in write_files(discussion, discussion.owner, folder or Path("output"), wanted):
                self.say(str(path))
        elif format:
            # A file's worth of text is UTF-8, whatever the terminal's encoding.
            if reconfigure := getattr(self.stdout, "reconfigure", None):
                reconfigure(encoding="utf-8")
            self.say(render(discussion, discussion.owner, format))
        elif self.stdout.isatty():
            from rich.console import Console
            from rich.markdown import Markdown

            Console().print(Markdown(render(discussion, discussion.owner, "md"), hyperlinks=False))
        else:
            self.say(render(discussion, discussion.owner, "md"))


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
    started = f"{discussion.created_at:%Y-%m-%d %H:%M}"
    return discussion.pk, started, discussion.mode, discussion.status, str(discussion)


def _described(hit: fulltext.Hit) -> str:
    speaker = hit.snippet.speaker
    return f"{'  '.join(_cells(hit.discussion))}\n  {speaker and speaker + ': '}{hit.snippet.text}"


def _entry(discussion: Discussion, snippet: fulltext.Snippet | None) -> dict[str, object]:
    return {
        "id": discussion.pk,
        "title": str(discussion),
        "topic": discussion.topic,
        "mode": discussion.mode,
        "rounds": discussion.rounds,
        "status": discussion.status,
        "startedAt": discussion.created_at,
        "completedAt": discussion.completed_at,
        "continuedFrom": discussion.parent_id,
        **({"snippet": snippet.text} if snippet else {}),
    }
