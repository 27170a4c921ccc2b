"""What `scan_keys`, `config scan` and `config import` share."""

from itertools import groupby
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from settings_app.keys.keyring import is_saved, save_key
from settings_app.keys.scanner import Candidate, Scan
from settings_app.models import ApiKey


def add_scan_options(parser: CommandParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="more files or folders to read")
    parser.add_argument("--yes", "-y", action="store_true", help="import without asking")
    parser.add_argument(
        "--replace", action="store_true", help="let --yes replace a key that is already saved"
    )
    parser.add_argument("--user", metavar="NAME", help="save as this user's keys, not the site's")
    add_json_option(parser)


def add_import_option(parser: CommandParser) -> None:
    parser.add_argument("--import", dest="save", action="store_true", help="save the keys found")


class ScanCommand(CouncilCommand):
    def scan(self, options: dict[str, Any]) -> None:
        user = acting_user(options["user"]) if options["user"] else None
        scan = Scan(options["paths"])
        for warning in scan.warnings:
            self.warn(warning)
        # Standard output holds the JSON and nothing else.
        self.tell = self.warn if options["json"] else self.say
        if not options["json"]:
            self._show(scan.candidates)
        # Nobody would see a key from elsewhere take the place of the one in the unread file.
        is_unsafe = options["save"] and options["yes"] and bool(scan.path_errors)
        if options["save"] and not is_unsafe:
            for _, candidates in groupby(scan.candidates, lambda candidate: candidate.backend):
                self._import_one(list(candidates), user, options["yes"], options["replace"])
        elif scan.candidates and not (options["json"] or is_unsafe):
            self.say("\nNothing was saved. To save them, run `council config import`.")
        if options["json"]:
            self.print_json([_as_json(candidate, user) for candidate in scan.candidates])
        if scan.path_errors:
            raise CouncilError("\n".join(scan.path_errors + ["Nothing was saved."] * is_unsafe))

    def _show(self, candidates: list[Candidate]) -> None:
        if not candidates:
            self.say("No keys found. Name a file that has one, or paste one into Settings.")
            return
        self.print_table(
            ["BACKEND", "KEY", "FOUND IN"],
            (
                [candidate.backend, candidate.masked, source]
                for candidate in candidates
                for source in candidate.sources
            ),
        )

    def _import_one(
        self, candidates: list[Candidate], user: User | None, yes: bool, replace: bool
    ) -> None:
        backend = candidates[0].backend
        saved = ApiKey.objects.filter(user=user, backend=backend).first()
        for candidate in candidates:
            name = f"the {backend} key {candidate.masked} from {candidate.sources[0]}"
            if is_saved(user, backend, candidate.key):
                self.tell(f"Already saved: {name}.")
                return
            if saved and yes and not replace:
                self.tell(f"Kept the saved {backend} key {saved.masked}. --replace changes it.")
                return
            if yes or self._ask(
                f"Replace {saved.masked} with {name}?" if saved else f"Save {name}?"
            ):
                save_key(user, backend, candidate.key)
                self.tell(f"Saved {name}.")
                return

    def _ask(self, question: str) -> bool:
        if not self.has_terminal():
            raise CouncilError("Nothing was saved: there is no terminal to ask on. Add --yes.")
        return self.confirm(question)


def _as_json(candidate: Candidate, user: User | None) -> dict[str, object]:
    return {
        "id": candidate.id,
        "backend": candidate.backend,
        "key": candidate.masked,
        "sources": candidate.sources,
        "saved": is_saved(user, candidate.backend, candidate.key),
    }
