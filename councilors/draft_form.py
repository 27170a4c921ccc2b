"""The form that drafts a councilor from uploads and links, for the portal and the admin."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from councillib.documents import limits
from councillib.documents.files import read_uploads
from councillib.fields import FilesField
from councillib.http import is_web_address
from councilors.forms import ServiceForm
from councilors.services import material
from councilors.services.draft import Drafted, draft_councilor
from councilors.storage import about


class DraftForm(ServiceForm):
    name = forms.CharField(max_length=about.MAX_LENGTHS["name"])
    uploads = FilesField(
        label="Files",
        required=False,
        help_text="Text, PDF, Word, PowerPoint, Excel or EPUB: essays, talks, a handbook.",
    )
    links = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 3, "spellcheck": "false", "placeholder": "https://"}),
        help_text="Public pages or documents, one a line.",
    )
    description = forms.CharField(
        label="What should they bring?",
        required=False,
        max_length=about.MAX_LENGTHS["description"],
        help_text="Optional. It steers the draft and becomes their description.",
    )
    drafted: Drafted

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user

    def clean_uploads(self) -> list[tuple[str, bytes]]:
        uploads = self.cleaned_data["uploads"]
        if sum(upload.size for upload in uploads) > limits.MAX_FILE_BYTES:
            most = limits.MAX_FILE_BYTES // limits.MB
            raise forms.ValidationError(f"The files come to more than {most} MB. Choose fewer.")
        return [(upload.name, upload.read()) for upload in uploads]

    def clean_links(self) -> list[str]:
        links: list[str] = self.cleaned_data["links"].split()
        if wrong := next((link for link in links if not is_web_address(link)), None):
            raise forms.ValidationError(f"{wrong[:80]} is not a link. Start it with https://.")
        return links

    def save(self) -> None:
        data = self.cleaned_data
        found = material.gather(read_uploads(data["uploads"]), data["links"], allow_private=False)
        fields = {key: data[key] for key in ("name", "description")}
        self.drafted = draft_councilor(self.user, fields, found)
