from django import forms

from councillib.fields import VersionedForm
from decisions.models.background import LONGEST_BACKGROUND

EXAMPLE = "We are 12 people, and sell scheduling software to clinics."


class BackgroundForm(VersionedForm):
    text = forms.CharField(
        label="Background",
        required=False,
        max_length=LONGEST_BACKGROUND,
        widget=forms.Textarea({"rows": 6, "dir": "auto", "placeholder": EXAMPLE}),
    )
