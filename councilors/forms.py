"""Forms over the library's services, for the admin and the portal alike."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, cast

from django import forms
from django.contrib.auth.models import Group, User
from django.db import transaction

from councillib.errors import CouncilError
from councillib.fields import CommaListField, FilesField, FilesInput, VersionedForm
from councillib.names import offered_groups
from councilors import services
from councilors.models import Collection, Councilor, is_trusted
from councilors.services import agents
from councilors.storage import about, avatars
from settings_app.backends.catalog import Backends


class ServiceForm(forms.Form):
    def submit(self) -> bool:
        """Validates and saves. A service's refusal becomes an error, and what was typed stays."""
        if self.is_valid():
            try:
                self.save()
            except services.EditConflictError:
                raise
            except CouncilError as error:
                self.add_error(None, str(error))
        return self.is_valid()

    def save(self) -> None:
        raise NotImplementedError


class GroupsForm(VersionedForm, ServiceForm):
    """Shares councilors or collections with the groups that are ticked, and with nobody else."""

    groups = forms.ModelMultipleChoiceField(
        Group.objects.none(),
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Members can see, seat and copy it, but not edit it. With none, it is private.",
    )

    def __init__(self, data: Any, rows: Sequence[Councilor | Collection], user: User) -> None:
        present = sorted({group for row in rows for group in row.groups.all()}, key=str)
        super().__init__(data, initial={"groups": present if len(rows) == 1 else []})
        self.rows, self.user = rows, user
        field = cast("forms.ModelMultipleChoiceField[Group]", self.fields["groups"])
        field.queryset = offered_groups(user, also=present)
        self.has_choices = field.queryset.exists()

    def warnings(self) -> list[str]:
        return [
            f"{row} is shared with the site, and saving takes it from everyone else. "
            + " ".join(services.dependents(row, self.user))
            for row in self.rows
            if row.shared
        ]

    @transaction.atomic
    def save(self) -> None:
        groups = list(self.cleaned_data["groups"])
        for row in self.rows:
            if isinstance(row, Collection):
                services.share_collection(row, self.user, False, groups)
            else:
                services.share(row, self.user, False, groups)


class AboutForm(ServiceForm):
    """Edits a councilor, or makes one if there is none. `councilor` is the result."""

    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(
        self, *args: Any, user: User, councilor: Councilor | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.user, self.councilor = user, councilor
        self.file = services.read(councilor, user) if councilor else None
        if self.file:
            self.initial = {"version": self.file.version}


class TextForm(AboutForm):
    text = forms.CharField(
        label="ABOUT.md",
        strip=False,
        widget=forms.Textarea(attrs={"rows": 28, "spellcheck": "false", "dir": "auto"}),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        outline = "---\nname: \ndescription: \nbackend: default\n---\n\n"
        self.initial["text"] = self.file.text if self.file else outline

    def save(self) -> None:
        text, version = self.cleaned_data["text"], self.cleaned_data["version"]
        if self.councilor:
            services.update_text(self.councilor, self.user, text, version=version)
        else:
            self.councilor = services.create(self.user, text)


class FieldsForm(AboutForm):
    name = forms.CharField(max_length=about.MAX_LENGTHS["name"])
    description = forms.CharField(
        max_length=about.MAX_LENGTHS["description"],
        widget=forms.Textarea(attrs={"rows": 2, "dir": "auto"}),
    )
    prompt = forms.CharField(
        required=False,
        widget=forms.Textarea(attrs={"rows": 16, "dir": "auto"}),
        help_text="Who they are and how they think. {{notes.md}} includes a file of their folder.",
    )
    backend = forms.ChoiceField()
    model = forms.CharField(
        required=False,
        max_length=about.MAX_LENGTHS["model"],
        help_text="Empty for the backend's default.",
    )
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="0 to 2. Empty for the model's own."
    )
    effort = forms.ChoiceField(required=False, help_text="How long a reasoning model thinks.")
    interests = CommaListField(required=False, help_text="Separated by commas.")
    skills = CommaListField(required=False, help_text="Names, separated by commas.")
    tool_servers = CommaListField(
        required=False,
        help_text="Names, separated by commas. Empty for all of those that a discussion chooses.",
    )
    avatar = forms.CharField(required=False, help_text="An image in their folder, or a URL.")
    image = forms.FileField(
        label="Upload an avatar",
        required=False,
        widget=forms.FileInput(attrs={"accept": ",".join(avatars.MEDIA_TYPES.values())}),
    )

    # No page can put a chosen file back, so one that is shown again names the stored image.
    upload = forms.RegexField(rf"\A{avatars.NAME}\Z", required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shown = services.AboutFile.of_version(self.data.get("version", "")).fields
        if fields := shown or (self.file and self.file.fields):
            self.initial.update(asdict(fields))
        self._offer("backend", ["default", *Backends(self.user).names()])
        self._offer("effort", ["", *about.EFFORTS])

    def _offer(self, name: str, values: list[str]) -> None:
        # The file may hold a value that this site lacks, and saving must not change that.
        values.append(self.initial.get(name, values[0]))
        field = cast("forms.ChoiceField", self.fields[name])
        field.choices = {value: value or "not set" for value in values}

    def clean_image(self) -> None:
        if image := self.cleaned_data["image"]:
            try:
                name = avatars.store(image.read(avatars.MAX_BYTES + 1))
            except CouncilError as error:
                raise forms.ValidationError(str(error)) from error
            self.data = {**dict(self.data.items()), "upload": name}

    def clean_upload(self) -> str:
        if upload := self.cleaned_data["upload"]:
            self.fields["image"].help_text = "The image that you chose is kept for when you save."
        return str(upload)

    def save(self) -> None:
        values = {name: self.cleaned_data[name] for name in about.FIELDS}
        for name in about.LISTS:
            # An item may have a comma of its own, so an untouched list is not split again.
            items = self.initial.get(name, ())
            if self[name].data == ", ".join(items):
                values[name] = items
        version, upload = self.cleaned_data["version"], self.cleaned_data["upload"]
        if self.councilor:
            services.update_fields(
                self.councilor, self.user, values, version=version, upload=upload
            )
            return
        extras = {}
        if upload:
            values["avatar"] = avatars.file_name(upload)
            extras[values["avatar"]] = avatars.read(upload)
        self.councilor = services.create(self.user, values, extra_files=extras)


class AgentsForm(ServiceForm):
    """Adds agent definition files as councilors. `report` is the result."""

    uploads = FilesField(
        label="Files",
        required=False,
        widget=FilesInput({"accept": ".md"}),
        help_text="One NAME.md, or all of those in a folder.",
    )
    location = forms.CharField(label="Or a file or folder on the server", required=False)
    shared = forms.BooleanField(label="Share with the site", required=False)
    report: services.AgentReport

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user, self.initial["shared"] = user, is_trusted(user)
        if not is_trusted(user):
            del self.fields["location"]

    def save(self) -> None:
        data = self.cleaned_data
        found = [(file.name, file.read(agents.MAX_BYTES + 1)) for file in data["uploads"]]
        if location := data.get("location"):
            if not (there := services.agent_files_at(location, self.user)):
                raise CouncilError(f"There is no agent file at {location}. Check the path.")
            found += there
        if not found:
            raise CouncilError("Choose the agent files to add.")
        self.report = services.add_agents(found, self.user, shared=data["shared"])
        if not self.report.councilors:
            raise CouncilError(" ".join(self.report.problems[:3]))


class CollectionForm(ServiceForm):
    """Adds a collection. `report` is the result."""

    location = forms.CharField(label="Git URL", help_text="A public address, over HTTPS.")
    branch = forms.CharField(required=False, help_text="Empty for the repository's default.")
    shared = forms.BooleanField(label="Share with the site", required=False)
    report: services.SyncReport

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        if is_trusted(user):
            self.initial["shared"] = True
            self.fields["location"].label = "Git URL or folder"
            self.fields["location"].help_text = (
                "A repository, or a folder on the server. It holds an ABOUT.md, or subfolders "
                "that each have one."
            )

    def save(self) -> None:
        data = self.cleaned_data
        self.report = services.add_collection(
            data["location"], self.user, branch=data["branch"], shared=data["shared"]
        )
