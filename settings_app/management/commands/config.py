from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandError, CommandParser

from billing.boundary import boundary_of
from councillib.commands import add_json_option, add_user_option
from councillib.errors import CouncilError
from councillib.owner import acting_user
from settings_app.backends.catalog import Backends, Status
from settings_app.config_file import config_path
from settings_app.management.scan_command import ScanCommand, add_import_option, add_scan_options


class Command(ScanCommand):
    help = "Show which backends are ready, test one, or find and import API keys."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.set_defaults(action="show", user=None, json=False)
        actions = parser.add_subparsers(dest="action")
        show = actions.add_parser("show", help="each backend, its key and where that came from")
        add_user_option(show)
        add_json_option(show)
        test = actions.add_parser("test", help="make one small real call to a backend")
        test.add_argument(
            "backend", nargs="?", metavar="BACKEND", help="with --full, all that are ready if none"
        )
        test.add_argument(
            "--full",
            action="store_true",
            help="try streaming, tools, JSON, an image and the cache, for a few cents",
        )
        add_json_option(test)
        add_user_option(test)
        scan = actions.add_parser("scan", help="find API keys")
        add_import_option(scan)
        add_scan_options(scan)
        save = actions.add_parser("import", help="find API keys and save them")
        save.set_defaults(save=True)
        add_scan_options(save)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] in {"scan", "import"}:
            self.scan(options)
            return
        backends = Backends(acting_user(options["user"]))
        if options["action"] == "test" and options["full"]:
            self._test_fully(backends, options["backend"], as_json=options["json"])
        elif options["action"] == "test":
            self._test(backends, options["backend"], as_json=options["json"])
        elif options["json"]:
            self.print_json([_as_json(status) for status in backends.statuses()])
        else:
            self._show_backends(backends)

    def _test(self, backends: Backends, name: str | None, *, as_json: bool) -> None:
        from settings_app.backends.checks import check_connection

        if not name:
            raise CouncilError("Name the backend to test, or add --full to test them all.")
        result = check_connection(backends, name)
        if as_json:
            self.print_json({"backend": name, "ok": result.ok, "detail": result.detail})
        if not result.ok:
            raise CommandError(str(result))
        if not as_json:
            self.say(str(result))

    def _test_fully(self, backends: Backends, name: str | None, *, as_json: bool) -> None:
        from settings_app.backends.features import check_features

        report = check_features(backends, [name] if name else [])
        if as_json:
            self.print_json([asdict(finding) for finding in report.findings])
        else:
            rows = ([f.backend, f.model, f.feature, f.result] for f in report.findings)
            self.print_table(["BACKEND", "MODEL", "FEATURE", "RESULT"], rows)
            self.say()
            for finding in report.findings:
                if finding.detail:
                    self.say(f"{finding.backend}, {finding.feature}: {finding.detail}")
        if not report.ok:
            raise CommandError(str(report))
        if not as_json:
            self.say(str(report))

    def _show_backends(self, backends: Backends) -> None:
        statuses = backends.statuses()
        self.print_table(
            ["BACKEND", "READY", "KEY", "FROM", "ADDRESS"],
            (
                [s.name, "yes" if s.ready else "no", s.masked_key, s.key_source, s.base_url]
                for s in statuses
            ),
        )
        self.say()
        for status in statuses:
            if status.problem:
                self.say(f"{status.name}: {status.problem}")
        chosen = backends.preferences
        secretary = "/".join(filter(None, [chosen.secretary_backend, chosen.secretary_model]))
        self.say(f"\nDefault backend: {_describe_default(backends)}")
        self.say(f"Default mode:    {chosen.default_mode}")
        self.say(f"Secretary:       {secretary or 'on the backend of the first working seat'}")
        self.say(f"Config file:     {config_path()}{'' if config_path().exists() else ' (none)'}")


def _describe_default(backends: Backends) -> str:
    try:
        choice = Backends(backends.user, boundary_of(backends.user)).default()
    except CouncilError as error:
        return f"none. {error}"
    return f"{choice.backend}/{choice.model}"


def _as_json(status: Status) -> dict[str, object]:
    return {
        "id": status.name,
        "ready": status.ready,
        "problem": status.problem,
        "key": status.masked_key,
        "source": status.key_source,
        "baseUrl": status.base_url,
    }
