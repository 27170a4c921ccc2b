from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from councillib.commands import CouncilCommand, add_json_option
from councillib.names import find_groups
from councillib.owner import acting_user
from discussions import saved_panels

Options = dict[str, Any]


class Command(CouncilCommand):
    help = "List, save, share and remove the panels that `discuss --panel` seats."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.set_defaults(run=self._list, user=None, json=False)
        action = self.add_actions(parser)
        add_json_option(action("list", "your panels, the built-in ones and those that are shared"))
        save = action("save", "make a panel, or replace yours of that name")
        save.add_argument("name", metavar="NAME")
        save.add_argument("councilors", metavar="ID", nargs="+", help="an id, or BACKEND:MODEL")
        reach = save.add_mutually_exclusive_group()
        shared: Options = {"dest": "shared", "default": None}
        reach.add_argument("--share", action="store_true", help="share it with the site", **shared)
        reach.add_argument("--private", action="store_false", help="stop sharing it", **shared)
        reach.add_argument(
            "--group",
            action="append",
            metavar="NAME",
            help="share it with this group only; repeat it for more",
        )
        remove = action("remove", "forget a panel of yours; its councilors stay")
        remove.add_argument("name", metavar="NAME")

    def handle(self, *args: Any, **options: Any) -> None:
        options["run"](options, acting_user(options["user"]))

    def _list(self, options: Options, user: User | None) -> None:
        panels = saved_panels.available(user)
        if options["json"]:
            self.print_json([saved_panels.described(panel, user) for panel in panels])
            return
        rows = ([panel.name, panel.reach, " ".join(panel.councilor_ids)] for panel in panels)
        self.print_table(["NAME", "KIND", "COUNCILORS"], rows)

    def _save(self, options: Options, user: User | None) -> None:
        name, refs = options["name"], options["councilors"]
        groups = find_groups(options["group"]) if options["group"] else None
        panel = saved_panels.save(user, name, refs, shared=options["shared"], groups=groups)
        self.say(f"Saved {panel} ({panel.reach}): {', '.join(panel.councilor_ids)}.")

    def _remove(self, options: Options, user: User | None) -> None:
        saved_panels.forget(user, options["name"])
        self.say(f"Removed {options['name']}. Its councilors stay.")
