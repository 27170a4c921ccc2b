from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from discussions import access
from discussions.access import Permission
from discussions.transcript.decision import in_words

DEFAULT_LIMIT, NO_LIMIT = 20, 10**9
LISTING = ("search", "due", "limit")
DECISION = ("option", "reason", "decided_by", "expected", "likelihood", "review_on")
OUTCOME = ("outcome", "right_option")


class Command(CouncilCommand):
    help = "List, record or read decisions, and record how they turned out."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("id", nargs="?", metavar="ID", help="a discussion's id, or `last`")
        add("--search", "-s", metavar="WORDS", help="in questions, decisions and outcomes")
        add("--due", action="store_true", default=None, help="list only those due for review")
        add("--limit", "-n", type=int, help=f"list this many (default {DEFAULT_LIMIT}; 0 is all)")
        add("--option", metavar="TEXT", help="record what was decided")
        add("--reason", metavar="TEXT", help="why")
        add("--decided-by", metavar="NAMES", help="who decided (default: you)")
        add("--expected", metavar="TEXT", help="what you expect to happen")
        add("--likelihood", type=int, metavar="0-100", help="how likely that is")
        add("--review-on", metavar="YYYY-MM-DD", help="when to be reminded")
        add("--outcome", metavar="TEXT", help="record what happened; this ends the poll for good")
        add("--right-option", metavar="TEXT", help="the option that proved right, or `cannot tell`")
        add_json_option(parser)
        add_user_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        listing, decided, outcome = (
            {name: options[name] for name in names if options[name] is not None}
            for names in (LISTING, DECISION, OUTCOME)
        )
        if options["id"] is None and (decided or outcome):
            name = min(decided | outcome).replace("_", "-")
            raise CouncilError(f"--{name} needs a discussion. Give its id, or `last`.")
        if options["id"] is not None and listing:
            raise CouncilError(f"--{min(listing)} is for the list. Leave out the id.")
        if decided and outcome:
            raise CouncilError("Record the decision first, and its outcome with a second command.")
        user = acting_user(options["user"])
        if options["id"] is None:
            self._list(user, as_json=options["json"], **listing)
        else:
            self._one(user, options["id"], decided, outcome, as_json=options["json"])

    def _list(
        self,
        user: User | None,
        *,
        as_json: bool,
        search: str = "",
        due: bool = False,
        limit: int = DEFAULT_LIMIT,
    ) -> None:
        # `council --help` loads every command, and starts sooner without the services.
        from decisions import record_export, records

        if limit < 0:
            raise CouncilError("--limit is a number from 1, or 0 for all.")
        limit, found = min(limit or NO_LIMIT, NO_LIMIT), records.search(user, search)
        rows = records.page(found.due() if due else found, limit + 1)
        entries = record_export.listed(rows[:limit])
        if as_json:
            self.print_json(entries)
        elif entries:
            self.print_table(("ID", "RECORDED", "REVIEW", "DECIDED", "TITLE"), map(_cells, entries))
            for marking in filter(None, (each.get("marking") for each in entries)):
                self.say(marking)
        elif search or due:
            self.say("No decision matches.")
        else:
            self.say('No decisions yet. Record one with `council decisions last --option "…"`.')
        if rows[limit:]:
            self.warn(f"These are the first {limit}. `--limit 0` lists all.")

    def _one(
        self,
        user: User | None,
        ref: str,
        decided: dict[str, Any],
        outcome: dict[str, Any],
        *,
        as_json: bool,
    ) -> None:
        from decisions import record_export, records

        discussion = access.find(
            user, ref, Permission.DECIDE if decided or outcome else Permission.READ
        )
        if decided:
            records.record(discussion, user, **decided)
        elif outcome:
            records.record_outcome(discussion, user, **outcome)
        if not (whole := record_export.decision_in(discussion)):
            raise CouncilError(records.NO_DECISION)
        if as_json:
            self.print_json(whole)
            return
        self.say(f"{whole['id']}  {whole['title']}{'  (review due)' * whole['due']}\n")
        for label, value in in_words(whole).items():
            self.say(f"{label + ':':<15}" + value.replace("\n", "\n" + " " * 15))
        if marking := whole.get("marking"):
            self.say(f"\n{marking}")
        if whole["version"] > 1:
            self.say(f"\nThis is version {whole['version']}. `--json` has the earlier ones.")


def _cells(entry: Any) -> tuple[str, ...]:
    review = "done" if entry["reviewedAt"] else entry["reviewOn"] or ""
    review += " DUE" * entry["due"]
    return entry["id"], entry["recordedAt"][:10], review, entry["option"], entry["title"]
