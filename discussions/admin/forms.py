from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from councillib.fields import CommaListField, FilesField, FilesInput
from councilors.models import Councilor
from councilors.services import up_to_date
from discussions.formats.registry import ROLES
from discussions.forms import StrictForm, contents
from discussions.models import Discussion
from discussions.start import tools
from discussions.start.fields import offer_tools, option_fields, options_in
from discussions.start.lineup import AUTO
from discussions.start.proposal import Proposal
from tool_servers.models import NONE


class LongSelect(forms.SelectMultiple):
    """Draws thousands of options quickly, where Django would render a template for each."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value)
        options = format_html_join(
            "",
            '<option value="{}"{}>{}</option>',
            ((key, " selected" * (key in chosen), label) for key, label in self.choices),
        )
        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{} multiple>{}</select>', name, attributes, options)


class ImportForm(forms.Form):
    uploads = FilesField(
        required=False,
        widget=FilesInput({"accept": ".json"}),
        help_text="Council's JSON exports, or the history files of the Node tool "
        "@statechange/council. They become yours.",
    )
    from_home = forms.BooleanField(
        required=False, label="Import the files in history/ in the home folder"
    )

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        if not user.is_superuser:
            del self.fields["from_home"]

    def clean(self) -> None:
        if not any(self.cleaned_data.values()):
            raise forms.ValidationError("Choose what to import.")


class SteeringForm(StrictForm):
    """Reads the fields beside the buttons of a discussion's page."""

    cost_cap = forms.FloatField(required=False)
    turn = forms.IntegerField(required=False)
    backend = forms.CharField(required=False)
    model = forms.CharField(required=False)


class StartForm(forms.Form):
    """Takes a question. What is left empty comes from any earlier discussion, or the defaults."""

    topic = forms.CharField(label="Question", widget=forms.Textarea({"rows": 5, "dir": "auto"}))
    attachments = FilesField(required=False)
    models = CommaListField(
        label="Models as councilors",
        required=False,
        help_text="As BACKEND:MODEL, with commas between them.",
    )

    def __init__(self, user: User, parent: Discussion | None, *args: Any) -> None:
        super().__init__(*args)
        self._parent = parent
        self.fields |= option_fields(follow_up=parent is not None)
        offer_tools(self.fields["tools"], [*tools.choices(user), (NONE, "None")])
        library = up_to_date(Councilor.objects.visible_to(user)).values_list("handle", "name")
        self.fields["councilors"] = forms.MultipleChoiceField(
            required=False,
            choices=[(AUTO, "Have them picked for the question (auto)")]
            + [(handle, f"{name} ({handle})") for handle, name in library],
            widget=LongSelect({"size": 8}),
            help_text="By default the default panel, or a follow-up's earlier council.",
        )

    @property
    def fieldsets(self) -> list[tuple[str | None, dict[str, list[str]]]]:
        first = ["topic", "mode", "rounds", "councilors", "models", "panel", "attachments"]
        rest = [name for name in self.fields if name not in (*first, *ROLES)]
        groups = {None: first, "Options": rest, "Roles": list(ROLES)}
        return [(heading, {"fields": names}) for heading, names in groups.items()]

    def proposal(self) -> Proposal:
        given = self.cleaned_data
        return Proposal(
            given["topic"],
            options_in(given | {"councilors": given["councilors"] + given["models"]}),
            uploads=contents(given["attachments"]),
            parent=self._parent,
        )
