"""Forms only read what was sent. `Proposal` and the services judge it, for every front end."""

import hashlib
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict

from councillib.documents import limits
from councillib.errors import CouncilError
from discussions.formats.values import VERDICT_ROLES, Mode
from discussions.models import Access, Panel
from discussions.models.fields import choices
from discussions.start.options import MAX_ROUNDS, Proposal


class StrictForm(forms.Form):
    def checked(self) -> dict[str, Any]:
        if not self.is_valid():
            name, errors = next(iter(self.errors.items()))
            raise CouncilError(f"{self[name].label}: {errors[0]}")
        return self.cleaned_data


class ListField(forms.Field):
    widget = forms.MultipleHiddenInput


class DiscussionForm(StrictForm):
    topic = forms.CharField(required=False)
    mode = forms.ChoiceField(choices=choices(Mode))
    rounds = forms.IntegerField(required=False, min_value=1, max_value=MAX_ROUNDS)
    councilors = ListField(required=False)
    captain = forms.CharField(required=False)
    scholar = forms.CharField(required=False)
    logician = forms.CharField(required=False)
    contrarian = forms.CharField(required=False)
    web_search = forms.BooleanField(required=False, label="Let the Scholar search the web")
    always_debate = forms.BooleanField(required=False, label="Debate even a simple question")
    infographic = forms.BooleanField(required=False, label="Draw an infographic of the conclusion")
    cost_cap = forms.DecimalField(required=False)
    source_bytes = forms.IntegerField(required=False, min_value=0)

    def proposal(self) -> Proposal:
        """The fields of the other modes are hidden, not emptied, so they are left out here."""
        given = self.checked()
        verdict = given["mode"] == Mode.VERDICT
        if not verdict and not given["councilors"]:
            raise CouncilError("Nobody is seated. Choose at least one councilor.")
        return Proposal(
            topic=given["topic"],
            mode=given["mode"],
            rounds=given["rounds"],
            councilors=() if verdict else given["councilors"],
            roles={role: given[role] for role in VERDICT_ROLES if verdict and given[role]},
            web_search=verdict and given["web_search"],
            always_debate=verdict and given["always_debate"],
            infographic=given["infographic"],
            cost_cap=given["cost_cap"],
        )


class ResumeForm(StrictForm):
    cost_cap = forms.DecimalField(required=False)


class PanelForm(StrictForm):
    panel_name = forms.CharField(max_length=Panel._meta.get_field("name").max_length)
    councilors = ListField(error_messages={"required": "Choose some before saving a panel."})


class ShareForm(StrictForm):
    """Without a username it is about the whole site."""

    username = forms.CharField(required=False)
    access = forms.TypedChoiceField(choices=Access.choices[:3], coerce=lambda n: Access(int(n)))


def request_key(sent: QueryDict, uploads: "list[UploadedFile[bytes]]") -> str:
    """The same for a repeated submission, and not for a form that was gone back to and changed."""
    if not sent.get("request_key"):
        return ""
    fields = [item for item in sent.lists() if item[0] not in ("csrfmiddlewaretoken", "confirmed")]
    files = [(upload.name, upload.size) for upload in uploads]
    return hashlib.sha256(ascii([sorted(fields), files]).encode()).hexdigest()


def contents(uploads: "list[UploadedFile[bytes]]") -> list[tuple[str, bytes]]:
    if sum(upload.size or 0 for upload in uploads) > limits.MAX_TOTAL_BYTES:
        raise CouncilError(
            f"The files come to more than {limits.MAX_TOTAL_BYTES // limits.MB:,} MB. Attach fewer."
        )
    return [(upload.name or "", upload.read()) for upload in uploads]
