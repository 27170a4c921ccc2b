"""Forms only read what was sent. `Proposal` and the services judge it, for every front end."""

import secrets
from dataclasses import replace
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from councillib.documents.files import Upload
from councillib.errors import CouncilError
from discussions.formats.registry import FORMATS, PRESELECTED, QUICK, ROLES, takes
from discussions.formats.values import Format
from discussions.models import Access, Discussion, Panel
from discussions.start import tools
from discussions.start.fields import ListField, offer_tools, option_fields, options_in
from discussions.start.options import DEFAULT_ROUNDS, Options, described
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends
from settings_app.preferences import Preferences
from tool_servers.models import NONE

VERBATIM = {"autocapitalize": "none", "spellcheck": "false"}


class StrictForm(forms.Form):
    def checked(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise CouncilError(f"{self[name].label}: {errors[0]}")
        return self.cleaned_data


class DiscussionForm(StrictForm):
    # The front page has a place for these. Any other option waits under "More options".
    LAID_OUT = (
        "mode",
        "rounds",
        "councilors",
        "cost_cap",
        "infographic",
        "allow_unread_links",
        "local_only",
    )

    # The page seats a panel by ticking its councilors, and is always there to answer the chair.
    NOT_SHOWN = ("panel", "ask_first", "ask", "private")

    parent: Discussion | None = None
    _hidden: tuple[str, ...] = ()

    topic = forms.CharField(required=False)
    # Sent by a page that ticked nobody, and has no script to tick the default panel later.
    or_default = forms.BooleanField(required=False)
    # Ties the suggestions that this form asks for to the discussion that comes of it.
    draft = forms.RegexField(r"^[0-9a-f]{24}$", required=False, widget=forms.HiddenInput)
    source_bytes = forms.IntegerField(required=False, min_value=0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= option_fields(follow_up=self.parent is not None)
        self.fields["mode"].required = True
        self.fields["options"].widget.attrs["placeholder"] = "Hire now, wait, outsource"
        self.fields["model"].widget.attrs |= {"placeholder": "Each councilor’s own", **VERBATIM}

    def offer(self, backends: Backends) -> None:
        """Fills in the choices, and what the page opens with."""
        choices = [("", "Each councilor’s own"), *_usable(backends)]
        self.fields["backend"].widget = forms.Select(choices=choices)
        if servers := tools.choices(backends.user):
            offer_tools(self.fields["tools"], servers)
        else:
            self._hidden = ("tools",)
        format = FORMATS.get(backends.preferences.saved_mode, PRESELECTED)
        self.is_held_local = backends.boundary.local_only
        self.initial.setdefault("draft", secrets.token_hex(12))
        self.initial = {"mode": format.name, "rounds": DEFAULT_ROUNDS, **self.initial}

    def unless_chosen(self, format: Format, preferences: Preferences) -> str:
        """Says who sits if nobody is ticked. With nothing to say, somebody must be."""
        picks = format.picks_panel and not preferences.default_councilor_ids
        return "the chair picks, unless you do" if picks else ""

    @property
    def roles(self) -> list[forms.BoundField]:
        return [self[role] for role in ROLES]

    @property
    def more(self) -> list[forms.BoundField]:
        names = (each.name for each in described() if each.name in self.fields)
        elsewhere = self.LAID_OUT + self.NOT_SHOWN + self._hidden
        return [self[name] for name in names if name not in elsewhere]

    def proposal(self, preferences: Preferences) -> Proposal:
        proposal, given = self._as_sent(), self.cleaned_data
        format = self._format()
        may_be_empty = given["or_default"] or self.unless_chosen(format, preferences)
        if takes(format, "councilors") and not (proposal.names_a_panel or may_be_empty):
            raise CouncilError("Nobody is seated. Choose at least one councilor.")
        return proposal

    def without_panel(self) -> Proposal:
        proposal = self._as_sent()
        return replace(proposal, options=replace(proposal.options, councilors=None, panel=None))

    def _as_sent(self) -> Proposal:
        """Leaves out the fields of the other modes, which the page hides and does not empty."""
        given = self.checked()
        format, options = self._format(), options_in(given | {"ask_first": True})
        taken = {name: value for name, value in options.given.items() if takes(format, name)}
        return Proposal(given["topic"], Options(**taken), parent=self.parent)

    def _format(self) -> Format:
        return FORMATS[self.cleaned_data["mode"]]


class FollowUpForm(DiscussionForm):
    """What is left as the page showed it is inherited."""

    parent: Discussion
    quick_options = QUICK.sole_options

    def __init__(self, parent: Discussion, user: User, *args: Any, **kwargs: Any) -> None:
        self.parent, self._user = parent, user
        super().__init__(*args, **kwargs)

    def offer(self, backends: Backends) -> None:
        kept = Proposal("", parent=self.parent).with_inherited(Options(), self._user, backends)
        self.inherited = kept
        self.initial.update(mode=kept.mode, rounds=kept.rounds or DEFAULT_ROUNDS, tools=kept.tools)
        super().offer(backends)
        choices = [("", "As before"), *_usable(backends)]
        self.fields["backend"].widget = forms.Select(choices=choices)
        self.fields["model"].widget.attrs["placeholder"] = "As before"

    def unless_chosen(self, format: Format, preferences: Preferences) -> str:
        if Proposal("", parent=self.parent).keeps_seats(format, self._user):
            return "the same council, unless you choose another"
        return super().unless_chosen(format, preferences)

    def clean_tools(self) -> list[str]:
        """The page ticks those that would be inherited, so no tick means none."""
        return self.cleaned_data["tools"] or ([NONE] if self.parent.options.tools else [])

    def _format(self) -> Format:
        return QUICK if self.cleaned_data["ask"] else super()._format()


class ResumeForm(StrictForm):
    cost_cap = forms.FloatField(required=False)


class RetryForm(StrictForm):
    backend = forms.CharField(required=False)
    model = forms.CharField(
        required=False, widget=forms.TextInput({"placeholder": "Its default model", **VERBATIM})
    )

    def offer(self, backends: Backends, forced: str | None) -> None:
        choices = [(forced, forced)] if forced else _usable(backends)
        self.fields["backend"].widget = forms.Select(choices=choices)


class PanelForm(StrictForm):
    panel_name = forms.CharField(max_length=Panel._meta.get_field("name").max_length)
    share_panel = forms.BooleanField(required=False)
    panel_groups = ListField(required=False)
    councilors = ListField(error_messages={"required": "Choose some before saving a panel."})


class ShareForm(StrictForm):
    """Sets the access of a person or a group or, with no name, the whole site's."""

    username = forms.CharField(required=False)
    access = forms.TypedChoiceField(choices=Access.choices[:-1], coerce=lambda n: Access(int(n)))


def _usable(backends: Backends) -> list[tuple[str, str]]:
    return [(name, name) for name in backends.names() if not backends.problem(name)]


def contents(uploads: "list[UploadedFile[bytes]]") -> list[Upload]:
    return [(upload.name or "", upload) for upload in uploads]
