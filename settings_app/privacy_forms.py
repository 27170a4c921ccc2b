from typing import Any

from django import forms

from billing.models import OwnAddress, PrivacyRule
from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from settings_app import privacy
from settings_app.backends.catalog import Backends


class AddressForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = OwnAddress
        fields = ["url"]
        error_messages = {"url": {"unique": "That address is marked already."}}

    def clean_url(self) -> str:
        try:
            return privacy.checked_address(self.cleaned_data["url"])
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error


class RuleForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    backends = forms.MultipleChoiceField(
        label="Allow only these backends",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, all are allowed. It holds for people’s own keys too.",
    )

    class Meta:
        model = PrivacyRule
        fields = ["local_only", "backends"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        names = dict.fromkeys([*Backends(None).names(), *self.instance.backends])
        field = self.fields["backends"]
        assert isinstance(field, forms.MultipleChoiceField)
        field.choices = [(name, name) for name in names]
