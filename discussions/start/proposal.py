"""What a person asks for, from any front end."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.contrib.auth.models import User

from billing.ledger import NO_SEARCH
from councillib.documents.files import Upload
from councillib.errors import CouncilError
from councillib.text import printable
from discussions import privacy, threads
from discussions.formats.registry import FORMATS, QUICK, format_for, takes
from discussions.formats.values import Format
from discussions.models import Discussion
from discussions.start import tools, voices
from discussions.start.options import Option, Options, described
from settings_app.backends.catalog import Backends

MAX_TOPIC_CHARACTERS = 200_000


@dataclass(frozen=True)
class Proposal:
    topic: str
    options: Options = field(default_factory=Options)
    topic_source: str = "inline"
    council_folder: Path | None = None
    paths: Sequence[Path] = ()
    uploads: Sequence[Upload] = ()
    # Read as those in the topic are.
    links: Sequence[str] = ()
    parent: Discussion | None = None
    request_key: str = ""
    # From a command on this machine, which may name its paths, reach its network, and runs the
    # discussion itself. Otherwise a server runs it.
    from_command: bool = False
    # Only to be described: no link is fetched, no panel picked and no vendor asked.
    is_dry_run: bool = False

    @property
    def names_a_panel(self) -> bool:
        return bool(self.options.councilors or self.options.panel or self.council_folder)

    def council(self, user: User | None) -> Discussion | None:
        """Returns the discussion whose seats it inherits."""
        return threads.council(self.parent, user) if self.parent else None

    def keeps_seats(self, format: Format, user: User | None) -> bool:
        """Says whether it is a follow-up that goes on with the earlier council."""
        council = self.council(user)
        same_roles = council is not None and council.format.roles == format.roles
        return same_roles and not self.names_a_panel

    def backends(self, user: User | None) -> Backends:
        """Returns what it may run on, by its own choice, its thread's and staff's rules."""
        return privacy.backends_for(self.outline(user))

    def outline(self, user: User | None) -> Discussion:
        """Returns just enough of an unsaved discussion to tell where its text may go."""
        chosen = Options(local_only=self.options.local_only).given
        thread = self.parent.thread if self.parent else ""
        return Discussion(
            id="", owner=user, parent=self.parent, thread=thread, stored_options=chosen
        )

    def checked_topic(self) -> str:
        if len(self.topic) > MAX_TOPIC_CHARACTERS:
            raise CouncilError(
                f"The topic is longer than {MAX_TOPIC_CHARACTERS:,} characters. Ask a short "
                "question and attach the rest as a file."
            )
        topic = printable("\n".join(self.topic.splitlines())).strip()
        if not any(character.isprintable() for character in "".join(topic.split())):
            raise CouncilError("The topic is empty. Give the council a question to discuss.")
        return topic

    def settled_options(self, user: User | None, backends: Backends) -> Options:
        """Returns the options that will hold: those given, else inherited, else the defaults."""
        options = self.options
        options.check()
        if options.ask:
            self._check_quick_question()
            # What it does not take must not change what later follow-ups inherit.
            options = Options(**{n: v for n, v in options.given.items() if takes(QUICK, n)})
        options = self.with_inherited(options, user, backends)
        self._check_against(format_for(options))
        options = tools.settled(options, self.outline(user))
        self._check_local(backends)
        # By its own name, so that a thread stays there when the default backend changes.
        forced = (options.backend or options.model) and backends.resolve(options.backend or "")
        return replace(options.with_defaults(), backend=forced or None)

    def with_inherited(self, options: Options, user: User | None, backends: Backends) -> Options:
        """Fills in the mode, and whatever else a follow-up keeps. It judges nothing."""
        if self.parent:
            earlier = voices.within_bounds(self.parent.options, backends)
            options = options.after(earlier, same_person=self.parent.owner == user)
        # Stored even where a rule is the reason, so that lifting the rule lifts nothing here.
        options = replace(options, local_only=backends.boundary.local_only or None)
        if options.local_only:
            options = replace(options, web_search=None)
        if options.mode:
            return options
        # An imported quick question does not say what its thread's mode was.
        council = self.council(user)
        mode = council.options.mode if council else None
        return replace(options, mode=mode or backends.preferences.default_mode)

    def _check_local(self, backends: Backends) -> None:
        if not backends.boundary.local_only:
            privacy.check_unmarked("The question", self.topic)
        elif self.options.web_search:
            raise CouncilError(NO_SEARCH)
        elif self.parent and self.options.local_only is False:
            raise CouncilError(
                "This follow-up has to be local only, and cannot turn that off. Leave the option "
                "out, or start a new discussion."
            )

    def _check_quick_question(self) -> None:
        if not self.parent:
            raise CouncilError(
                "A quick question goes to a member of an earlier council. Ask it as a follow-up."
            )
        given = [e.label for e in self._given_but_not_taken(QUICK)]
        if given or self.council_folder:
            what = f"“{given[0]}”" if given else "a council folder"
            raise CouncilError(f"A quick question is one call to one member. Leave out {what}.")

    def _given_but_not_taken(self, format: Format) -> list[Option]:
        given = self.options.given
        return [
            each
            for each in described()
            if given.get(each.name)
            # Scripts and front ends give these two whatever the mode.
            and each.name not in ("rounds", "ask_first")
            and not takes(format, each.name)
        ]

    def _check_against(self, format: Format) -> None:
        if format.roles and self.names_a_panel:
            raise CouncilError(
                f"{format.label} mode seats fixed roles, not a panel. Cast a councilor in a role "
                f"instead, as in {format.roles[1]}=critic."
            )
        for option in self._given_but_not_taken(format):
            modes = " or ".join(name for name in FORMATS if takes(FORMATS[name], option.name))
            raise CouncilError(
                f"“{option.label}” belongs to {modes} mode. Choose that mode, or leave it out."
            )
        if unknown := sorted(set(self.options.roles or ()) - set(format.roles)):
            roles = ", ".join(format.roles)
            raise CouncilError(f"There is no role called {unknown[0]!r}. Use one of {roles}.")
