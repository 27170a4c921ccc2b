"""Forms only read what was sent. `Proposal` and the services judge it, for every front end."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from councillib.documents.files import Upload
from councillib.errors import CouncilError
from discussions.formats.registry import FORMATS, ROLES, takes
from discussions.models import Access, Panel
from discussions.start.fields import ListField, option_fields, options_in
from discussions.start.options import Options, described
from discussions.start.proposal import Proposal
from settings_app.backends.catalog import Backends

VERBATIM = {"autocapitalize": "none", "spellcheck": "false"}


class StrictForm(forms.Form):
    def checked(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise CouncilError(f"{self[name].label}: {errors[0]}")
        return self.cleaned_data


class DiscussionForm(StrictForm):
    # The front page has a place for these. Any other option waits under "More options".
    LAID_OUT = ("mode", "rounds", "councilors", "cost_cap", "infographic", "allow_unread_links")

    topic = forms.CharField(required=False)
    source_bytes = forms.IntegerField(required=False, min_value=0)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= option_fields()
        self.fields["mode"].required = True
        self.fields["model"].widget.attrs |= {"placeholder": "Each councilor’s own", **VERBATIM}

    def offer(self, backends: Backends) -> None:
        choices = [("", "Each councilor’s own"), *_usable(backends)]
        self.fields["backend"].widget = forms.Select(choices=choices)

    @property
    def roles(self) -> list[forms.BoundField]:
        return [self[role] for role in ROLES]

    @property
    def more(self) -> list[forms.BoundField]:
        names = (each.name for each in described() if each.name in self.fields)
        return [self[name] for name in names if name not in self.LAID_OUT]

    def proposal(self) -> Proposal:
        """Leaves out the fields of the other modes, which the page hides and does not empty."""
        given = self.checked()
        format, options = FORMATS[given["mode"]], options_in(given)
        if takes(format, "councilors") and not options.councilors:
            raise CouncilError("Nobody is seated. Choose at least one councilor.")
        taken = {name: value for name, value in options.given.items() if takes(format, name)}
        return Proposal(given["topic"], Options(**taken))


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
    councilors = ListField(error_messages={"required": "Choose some before saving a panel."})


class ShareForm(StrictForm):
    """Sets one person's access or, without a username, the whole site's."""

    username = forms.CharField(required=False)
    access = forms.TypedChoiceField(choices=Access.choices[:3], coerce=lambda n: Access(int(n)))


def _usable(backends: Backends) -> list[tuple[str, str]]:
    return [(name, name) for name in backends.names() if not backends.problem(name)]


def contents(uploads: "list[UploadedFile[bytes]]") -> list[Upload]:
    return [(upload.name or "", upload) for upload in uploads]
