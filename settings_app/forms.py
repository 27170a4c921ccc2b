"""The forms that Settings and the admin share."""

import os
from pathlib import Path
from re import fullmatch
from typing import Any, cast

from django import forms
from django.conf import settings
from django.utils.module_loading import import_string

from councillib.errors import CouncilError
from councillib.fields import CommaListField, VersionedForm
from councillib.providers.defaults import IMAGE_MODELS
from settings_app.backends.addresses import Address, addresses
from settings_app.config_file import read_config
from settings_app.keys.keyring import clean_key, save_key
from settings_app.models import Connection, SiteSettings, mode_choices
from settings_app.preferences import merge


class KeyField(forms.CharField):
    """Takes a key. A saved one is never shown, but a form with errors keeps what was typed."""

    # With "off", browsers still fill in the password for this site.
    widget = forms.PasswordInput(
        {"autocomplete": "new-password", "placeholder": "Paste the key"}, render_value=True
    )

    def to_python(self, value: Any) -> str:
        text = super().to_python(value)
        try:
            return clean_key(text) if text else ""
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error


def keyed_backends() -> list[tuple[str, str]]:
    return [(name, a.label) for name, a in addresses(read_config()).items() if a.takes_key]


class KeyForm(forms.Form):
    backend = forms.ChoiceField(label="Provider", choices=keyed_backends)
    key = KeyField(label="API key")


class ConnectionForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    key = KeyField(
        label="The site's API key",
        required=False,
        help_text="Leave it empty if the server needs none, or to keep the saved key.",
    )

    class Meta:
        model = Connection
        fields = ["name", "base_url", "default_model", "use_responses"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Councilors and keys refer to it by name.
        self.fields["name"].disabled = self.instance.pk is not None

    def save_key(self) -> None:
        """Save the typed key. Call this after saving the connection: it is tied to its address."""
        if self.cleaned_data["key"]:
            save_key(None, self.instance.name, self.cleaned_data["key"])


class SiteSettingsForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    default_backend = forms.ChoiceField(
        required=False, help_text="It stands in for councilors whose own backend has no key."
    )
    default_mode = forms.ChoiceField(required=False)
    default_councilor_ids = CommaListField(
        label="Default panel",
        required=False,
        max_length=2000,
        help_text="Ids of shared councilors, in speaking order, such as strategist, critic.",
    )
    secretary_backend = forms.ChoiceField(required=False)
    infographic_backends = forms.MultipleChoiceField(
        label="Infographics are drawn by", required=False, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = SiteSettings
        fields = [
            "default_backend",
            "default_model",
            "default_mode",
            "default_councilor_ids",
            "secretary_backend",
            "secretary_model",
            "secretary_prompt",
            "infographic_backends",
            "local_model",
            "brief_links_off",
        ]
        widgets = {"secretary_prompt": forms.Textarea(attrs={"rows": 4})}
        help_texts = {
            "secretary_prompt": "It replaces the built-in instructions. Usually best left empty.",
            "local_model": "A Hugging Face id, or a full path to a folder on the server.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        config = read_config()
        known = addresses(config)
        unset = merge(SiteSettings(), config)
        self._offer_backends("default_backend", known, unset.default_backend or "first ready")
        self._offer_backends("secretary_backend", known, unset.secretary_backend or "first seat's")
        self._offer(
            "default_mode",
            {"": f"Automatic ({unset.default_mode})"} | mode_choices(),
        )
        self._offer("infographic_backends", {name: known[name].label for name in IMAGE_MODELS})
        placeholders = {
            "default_model": "The backend's default",
            "secretary_model": unset.secretary_model or "The backend's default",
            "default_councilor_ids": ", ".join(unset.default_councilor_ids),
            "local_model": unset.local_model,
        }
        for name, placeholder in placeholders.items():
            self.fields[name].widget.attrs["placeholder"] = placeholder
        for role in ("default", "secretary"):
            self.fields[f"{role}_model"].widget.attrs["list"] = f"{role}-models"

    def clean_default_councilor_ids(self) -> list[str]:
        ids: list[str] = self.cleaned_data["default_councilor_ids"]
        try:
            import_string(settings.COUNCIL_CHECK_DEFAULT_PANEL)(ids)
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error
        return ids

    def clean_local_model(self) -> str:
        model: str = self.cleaned_data["local_model"]
        is_folder = Path(model).is_absolute() and os.path.isdir(model)  # noqa: PTH112
        if model and not is_folder and not fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
            raise forms.ValidationError(
                "That is neither an owner/name id nor a folder's full path."
            )
        return model

    def clean(self) -> None:
        super().clean()
        chosen = self.cleaned_data
        for role in ("default", "secretary"):
            if chosen.get(f"{role}_model") and chosen.get(f"{role}_backend") == "":
                self.add_error(f"{role}_model", "Choose the backend that has this model.")
        if chosen.get("default_model") and chosen.get("default_backend") == "local":
            self.add_error("default_model", "Leave this empty, and set the built-in model below.")

    def _offer_backends(self, name: str, known: dict[str, Address], automatic: str) -> None:
        labels = {backend: address.label for backend, address in known.items()}
        # A deleted connection stays on show, so that saving the form does not change vendor unseen.
        if current := getattr(self.instance, name):
            labels.setdefault(current, f"{current} (removed)")
        self._offer(name, {"": f"Automatic ({automatic})"} | labels)

    def _offer(self, name: str, labels: dict[str, str]) -> None:
        cast(forms.ChoiceField, self.fields[name]).choices = list(labels.items())
