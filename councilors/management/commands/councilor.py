from argparse import ArgumentParser
from typing import Any, get_args

from django.contrib.auth.models import User
from django.core.management.base import CommandError, CommandParser

from councillib.commands import CouncilCommand, add_json_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from councilors import services
from councilors.describe import as_json, backend_problems, notes, state_of
from councilors.management.create_options import (
    add_create_options,
    create_from_options,
    draft_from_options,
)
from councilors.models import Collection, Councilor
from councilors.readiness import unknown_backend
from councilors.storage import files
from councilors.storage.folders import ABOUT
from settings_app.backends.catalog import Backends

Options = dict[str, Any]
SIDES = get_args(services.Side)


class Command(CouncilCommand):
    help = "Add, create, list, sync and remove the councilors in the library."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.set_defaults(run=self._list, user=None, json=False)
        action = self.add_actions(parser)
        add = action("add", "add a folder, a folder of folders, a git repository or agent files")
        add.add_argument("location", metavar="PATH_OR_GIT_URL")
        add.add_argument("--branch", "-b", default="", help="the repository's default if left out")
        _add_private_option(add)
        create = action("create", "make a new councilor in the home")
        add_create_options(create)
        _add_private_option(create)
        add_json_option(action("list", "each councilor, its collection and its folder"))
        _add_sync_options(action("sync", "pull each repository, and read what changed"))
        resolve = action("resolve", "show or settle an edit that conflicts with its file")
        resolve.add_argument("id", metavar="ID")
        resolve.add_argument("--keep", choices=SIDES, help="mine is the edit, theirs is the file")
        action("reset", "undo the edits to a starter").add_argument("id", metavar="ID")
        remove = action("remove", "take a councilor out of the library; your folders are kept")
        remove.add_argument("id", metavar="ID")
        remove.add_argument(
            "--source", action="store_true", help="ID is a collection: remove it all"
        )
        remove.add_argument("--yes", "-y", action="store_true", help="do not ask")

    def handle(self, *args: Any, **options: Any) -> None:
        options["run"](options, acting_user(options["user"]))

    def _add(self, options: Options, user: User | None) -> None:
        definitions = services.agent_files_at(options["location"], user)
        if definitions and not options["branch"]:
            self._add_agents(services.add_agents(definitions, user, shared=options["shared"]))
            return
        report = services.add_collection(
            options["location"], user, branch=options["branch"], shared=options["shared"]
        )
        if report.notice:
            self.say(f"{report.collection}: {report.notice}")
        sound = [councilor for councilor in report.added if not councilor.problem]
        for councilor in sound:
            self.say(f"Added {councilor} ({councilor.name}).")
        self._warn_about(sound + report.broken)
        self._warn_about_backends(sound, user)
        if report.broken:
            names = ", ".join(map(str, report.broken))
            raise CommandError(
                f"Cannot run: {names}. Each stays in the library, and works once its file is fixed."
            )

    def _add_agents(self, report: services.AgentReport) -> None:
        for outcome in report.outcomes:
            self.say(outcome)
        self._warn_about(report.councilors)
        if report.problems:
            raise CommandError("\n".join(report.problems))

    def _create(self, options: Options, user: User | None) -> None:
        if options["material"]:
            self.stderr.write("Reading the material and drafting…", style_func=str)
            councilor, notices = draft_from_options(options, user)
            for notice in notices:
                self.warn(notice)
            self.say(f"Drafted {councilor}: {councilor.description}")
            self.say(f"It is private until you share it. Review it in {councilor.path / ABOUT}")
        else:
            councilor = create_from_options(options, user)
            self.say(f"Created {councilor}. Edit it in {councilor.path / ABOUT}")
        self.say(f"Seat it with: council discuss TOPIC --councilors {councilor}")
        self._warn_about([councilor])
        self._warn_about_backends([councilor], user)

    def _list(self, options: Options, user: User | None) -> None:
        rows = services.library(user)
        problems = backend_problems(rows, user)
        if options["json"]:
            self.print_json([as_json(row, problems) for row in rows])
            return
        self.print_table(
            ["ID", "NAME", "COLLECTION", "STATE", "FOLDER"],
            ([row, row.name, row.collection, state_of(row, problems), row.path] for row in rows),
        )

    def _sync(self, options: Options, user: User | None) -> None:
        if options["keep"] and not options["source"]:
            raise CouncilError("Name the collection that --keep is for.")
        name = options["source"]
        wishes = {key: options[key] for key in ("commit", "push", "message", "keep")}
        collections = (
            [services.find_collection(name, user)] if name else services.collections_of(user)
        )
        failed, spoke = [], False
        for collection in collections:
            # The conflict that is on record is the one that was last shown.
            seen = files.fingerprint(collection.conflict) if collection.conflict else None
            report = services.sync(collection, user, **wishes, seen=seen)
            if name or collection.is_added or report.changed or report.missing:
                self._report(report)
                spoke = True
            if report.problem:
                failed.append(collection.name)
        if failed:
            raise CommandError(f"Could not sync {', '.join(failed)}.")
        if not spoke:
            self.say("Everything is up to date.")

    def _report(self, report: services.SyncReport) -> None:
        self.say(str(report))
        self._warn_about([*report.added, *report.changed, *report.missing])
        for councilor in report.removed:
            self.say(f"Removed {councilor}, which the repository no longer has.")
        if report.collection.conflict:
            self.say(report.collection.conflict)
            self.say(f"To choose: council councilor sync {report.collection} --keep mine|theirs")

    def _resolve(self, options: Options, user: User | None) -> None:
        councilor = services.find(options["id"], user)
        if options["keep"]:
            services.resolve_conflict(councilor, user, options["keep"], seen=None)
            side = "edit" if options["keep"] == "mine" else "file"
            self.say(f"Merged the two, and kept the {side} where they clashed.")
        elif councilor.pending_edit:
            self.say(services.conflict_diff(councilor, user) or "The two no longer clash.")
            self.say("Add --keep mine for the edit, or --keep theirs for the file.")
        else:
            self.say(f"{councilor} has no conflict.")

    def _reset(self, options: Options, user: User | None) -> None:
        councilor = services.find(options["id"], user)
        services.reset(councilor, user)
        self.say(f"{councilor} is as it was installed. The edits are in the library's trash.")

    def _remove(self, options: Options, user: User | None) -> None:
        if options["source"]:
            collection = services.find_collection(options["id"], user)
            self._require_consent(collection, user, options)
            services.remove_collection(collection, user)
            self.say(f"Removed {collection}.")
            return
        councilor = services.find(options["id"], user)
        services.check_removable(councilor, user)
        self._require_consent(councilor, user, options)
        services.remove(councilor, user)
        fate = {
            Collection.Kind.HOME.value: " Its folder is in the library's trash.",
            Collection.Kind.GIT.value: "",
        }.get(councilor.collection.kind, " Its folder is untouched.")
        self.say(f"Removed {councilor}.{fate}")

    def _require_consent(
        self, target: Councilor | Collection, user: User | None, options: Options
    ) -> None:
        for warning in services.removal_warnings(target, user):
            self.warn(warning)
        what = target if isinstance(target, Councilor) else f"{target} and all its councilors"
        if not options["yes"] and not self.confirm(f"Remove {what} from the library?"):
            raise CouncilError("Nothing was removed. Add --yes to go ahead without being asked.")

    def _warn_about(self, councilors: list[Councilor]) -> None:
        for councilor in councilors:
            for note in notes(councilor):
                self.warn(f"{councilor}: {note}")

    def _warn_about_backends(self, councilors: list[Councilor], user: User | None) -> None:
        backends = Backends(user)
        for councilor in councilors:
            if problem := unknown_backend(councilor.backend, backends):
                self.warn(f"{councilor} cannot run yet. {problem}")


def _add_private_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--private",
        dest="shared",
        action="store_false",
        default=None,
        help="do not share with the site's other users",
    )


def _add_sync_options(parser: ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", nargs="?", help="all of them if left out")
    parser.add_argument("--commit", action="store_true", help="commit the edits made here")
    parser.add_argument("--push", action="store_true", help="commit them, and push")
    parser.add_argument("--message", "-m", default="", help="the commit's message")
    parser.add_argument("--keep", choices=SIDES, help="settle a conflict in favour of this side")
