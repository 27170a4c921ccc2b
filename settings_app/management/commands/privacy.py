from argparse import BooleanOptionalAction
from typing import Any

from django.contrib.auth.models import Group
from django.core.management.base import CommandParser
from django.db import transaction

from billing.boundary import marks
from billing.models import PrivacyRule
from councillib.commands import CouncilCommand, add_json_option
from councillib.errors import CouncilError
from councillib.text import printable
from settings_app import privacy


class Command(CouncilCommand):
    help = "Show or set where text may go: own addresses, local only, and allowed backends."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--mark", metavar="URL", help="call this address the organisation's")
        parser.add_argument("--unmark", metavar="URL", help="take that back")
        parser.add_argument("--group", metavar="NAME", help="set its rule, and not the site's")
        parser.add_argument(
            "--local-only", action=BooleanOptionalAction, help="require it, or stop requiring it"
        )
        parser.add_argument(
            "--backends", metavar="A,B", help="allow only these backends; `all` lifts the limit"
        )
        add_json_option(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        sets_a_rule = options["local_only"] is not None or options["backends"] is not None
        if options["group"] is not None and not sets_a_rule:
            raise CouncilError("--group needs --local-only, --no-local-only or --backends.")
        with transaction.atomic():
            if options["mark"] is not None:
                privacy.mark(None, options["mark"])
            if options["unmark"] is not None:
                privacy.unmark(None, options["unmark"])
            if sets_a_rule:
                _set_rule(options["group"], options["local_only"], options["backends"])
        self._show(as_json=options["json"])

    def _show(self, *, as_json: bool) -> None:
        rules = PrivacyRule.objects.select_related("group").order_by("pk")
        local = [each.name for each in privacy.standings() if each.is_own]
        if as_json:
            listed = [
                {
                    "group": r.group and r.group.name,
                    "localOnly": r.local_only,
                    "backends": r.backends,
                }
                for r in rules
            ]
            self.print_json({"addresses": marks(), "localBackends": local, "rules": listed})
            return
        self.say(f"Own addresses: {', '.join(marks()) or 'none marked'}")
        self.say(f"Local backends: {', '.join(local)}")
        self.say("\n".join(f"{rule}: {rule.in_words}" for rule in rules) or "No rules.")


def _set_rule(name: str | None, local_only: bool | None, backends: str | None) -> None:
    group = None if name is None else Group.objects.filter(name=printable(name)).first()
    if name is not None and group is None:
        raise CouncilError(f"There is no group called {name[:80]!r}. Settings lists the groups.")
    rule = privacy.rule_of(group)
    names = rule.backends if backends is None else backends.replace(",", " ").split()
    if backends is not None and not names:
        raise CouncilError("Name the backends to allow, or give `all`.")
    privacy.set_rule(
        None,
        group,
        local_only=rule.local_only if local_only is None else local_only,
        backends=[] if backends == "all" else names,
    )
