from typing import Any

from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councillib.paths import typed_path
from discussions.exports import FILE_FORMATS
from discussions.history import Entry
from discussions.terminal.archives import Archive, LocalArchive, Record, RemoteArchive
from discussions.terminal.output import DEFAULT_FOLDER, STANDARD_OUTPUT, one_format, print_export
from discussions.transcript import phrases

DEFAULT_LIMIT, NO_LIMIT = 20, 10**9
NONE_YET = 'No discussions yet. Start one with `council discuss "Your question"`.'
IMPORTING = "To bring in those of the Node tool, run `council import_history`."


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
        parser.add_argument("--output", "-o", metavar="DIR", help="write files here; - prints")
        parser.add_argument(
            "--recipients", action="store_true", help="list who outside was sent what"
        )
        parser.add_argument("--delete", action="store_true", help="delete the discussion")
        parser.add_argument("--yes", "-y", action="store_true", help="delete without asking")
        add_json_option(parser)
        add_user_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        _check_together(options)
        server = self.team_server(options)
        archive = RemoteArchive(server) if server else LocalArchive(acting_user(options["user"]))
        if options["id"] is None:
            self._list(archive, options["search"] or "", options["limit"], as_json=options["json"])
        elif options["recipients"]:
            self._recipients(archive.find(options["id"]), as_json=options["json"])
        elif options["delete"]:
            self._delete(archive.find(options["id"], to_delete=True), agreed=options["yes"])
        else:
            format = "json" if options["json"] else options["format"]
            self._export(archive.find(options["id"]), format, options["output"])

    def _recipients(self, record: Record, *, as_json: bool) -> None:
        from discussions.transcript.recipient_phrases import as_text

        if as_json:
            self.print_json(record.recipients())
        else:
            self.say(as_text(record.recipients(), record.id))

    def _delete(self, record: Record, *, agreed: bool) -> None:
        for warning in record.overview()["deletionWarnings"]:
            self.warn(warning)
        title = phrases.heading(record.document())
        if not (agreed or self.confirm(f"Delete “{title}” for good?")):
            raise CouncilError("Nothing was deleted. To delete without being asked, add --yes.")
        record.delete()
        self.say(f"Deleted {record.id}: {title}")

    def _list(self, archive: Archive, words: str, limit: int | None, *, as_json: bool) -> None:
        limit = DEFAULT_LIMIT if limit is None else min(limit or NO_LIMIT, NO_LIMIT)
        entries, has_more = archive.entries(words, limit)
        if as_json:
            self.print_json(entries)
        elif words.strip():
            self.say("\n\n".join(map(_hit, entries)) or "No discussion holds all of those words.")
        elif entries:
            self.print_table(("ID", "STARTED", "MODE", "STATUS", "TITLE"), map(_cells, entries))
        else:
            self.say(f"{NONE_YET}\n{IMPORTING}" if isinstance(archive, LocalArchive) else NONE_YET)
        if has_more:
            self.warn(f"These are the latest {limit}. `--limit 0` lists all.")

    def _export(self, record: Record, format: str | None, place: str | None) -> None:
        if place in STANDARD_OUTPUT:
            print_export(self, record.render(one_format(format)))
        elif place or format == "both":
            folder = typed_path(place or DEFAULT_FOLDER)
            for path in record.write(folder, FILE_FORMATS[format or "both"]):
                self.say(str(path))
        elif format:
            print_export(self, record.render(format))
        elif self.stdout.isatty():
            from discussions.terminal.pages import print_discussion

            print_discussion(record.document())
        else:
            self.say(record.render("md"))


def _check_together(options: dict[str, Any]) -> None:
    given = {name for name, value in options.items() if value is not None and value is not False}
    if "id" not in given and (misplaced := given & {"format", "output", "delete", "recipients"}):
        raise CouncilError(f"--{min(misplaced)} needs a discussion. Give its id, or `last`.")
    if "id" in given and (misplaced := given & {"search", "limit"}):
        raise CouncilError(f"--{min(misplaced)} is for the list. Leave out the id.")
    if "recipients" in given and (misplaced := given & {"format", "output", "delete"}):
        raise CouncilError(f"--recipients only prints its list. Leave out --{min(misplaced)}.")
    if "delete" in given and given & {"format", "output", "json"}:
        raise CouncilError("Export first, and then delete with a second command.")
    if options["json"] and options["format"] not in (None, "json"):
        raise CouncilError("Choose either --json or --format.")
    if options["output"] is not None and not options["output"].strip():
        raise CouncilError("--output is empty. Give it a value, or leave it out.")
    if (options["limit"] or 0) < 0:
        raise CouncilError("--limit is a number from 1, or 0 for all.")


def _cells(entry: Entry) -> tuple[str, ...]:
    started = f"{entry['startedAt']:%Y-%m-%d %H:%M} UTC"
    return entry["id"], started, entry["mode"], entry["status"], entry["title"]


def _hit(entry: Entry) -> str:
    speaker = f"{entry['snippetBy']}: " if entry["snippetBy"] else ""
    return f"{'  '.join(_cells(entry))}\n  {speaker}{entry['snippet']}"
