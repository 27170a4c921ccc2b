from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.forms.utils import flatatt
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from councillib.fields import FilesField, FilesInput
from councilors.models import Councilor
from councilors.services import up_to_date
from discussions.formats.values import VERDICT_ROLES, Mode
from discussions.forms import contents
from discussions.models import Discussion
from discussions.models.fields import choices
from discussions.start.options import MAX_ROUNDS, Proposal

AS_GIVEN = (
    *("topic", "mode", "rounds", "councilors", "backend", "model", "cost_cap"),
    *("infographic", "web_search", "always_debate"),
)


class LongSelect(forms.SelectMultiple):
    """Django renders a template for each option, which is slow for thousands of councilors."""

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
        help_text="The original's history files, or Council's JSON exports. They become yours.",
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


class StartForm(forms.Form):
    """Whatever is left empty comes from the earlier discussion, or else from the defaults."""

    topic = forms.CharField(label="Question", widget=forms.Textarea({"rows": 5, "dir": "auto"}))
    mode = forms.ChoiceField(required=False, choices=[("", "Default"), *choices(Mode)])
    rounds = forms.IntegerField(required=False, min_value=1, max_value=MAX_ROUNDS)
    councilors = forms.MultipleChoiceField(
        required=False,
        widget=LongSelect({"size": 8}),
        help_text="Choose none for the default panel, or in a follow-up for the same council.",
    )
    attachments = FilesField(required=False)
    backend = forms.CharField(required=False, help_text="Runs every seat on this backend.")
    model = forms.CharField(required=False)
    cost_cap = forms.DecimalField(required=False, help_text="Dollars.")
    no_summary = forms.BooleanField(required=False, label="No secretary")
    infographic = forms.BooleanField(required=False, label="Draw an infographic")
    skip_unread = forms.BooleanField(required=False, label="Start even if a link cannot be read")
    web_search = forms.BooleanField(required=False, label="Let the Scholar search the web")
    always_debate = forms.BooleanField(required=False, label="Debate even a simple question")

    FIELDSETS = [
        (None, {"fields": ["topic", "mode", "rounds", "councilors", "attachments"]}),
        (
            "Options",
            {
                "fields": [
                    *("backend", "model", "cost_cap"),
                    *("no_summary", "infographic", "skip_unread"),
                ]
            },
        ),
        ("Verdict mode", {"fields": [*map(str, VERDICT_ROLES), "web_search", "always_debate"]}),
    ]

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        library = up_to_date(Councilor.objects.visible_to(user)).values_list("handle", "name")
        self.fields["councilors"].choices = [  # type: ignore[attr-defined]
            (handle, f"{name} ({handle})") for handle, name in library
        ]
        for role in VERDICT_ROLES:
            self.fields[str(role)] = forms.CharField(
                required=False, help_text="A councilor's id, to cast them in this role."
            )

    def proposal(self, parent: Discussion | None, request_key: str) -> Proposal:
        given = self.cleaned_data
        return Proposal(
            **{name: given[name] for name in AS_GIVEN},
            roles={role: given[role] for role in VERDICT_ROLES if given[role]},
            summarise=not given["no_summary"],
            uploads=contents(given["attachments"]),
            parent=parent,
            request_key=request_key,
        )
