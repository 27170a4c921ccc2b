from django import forms

from billing.models import Allowance
from councillib.fields import VersionedForm


class AllowanceForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Allowance
        fields = [
            "monthly_budget",
            "discussion_cap",
            "max_running",
            "storage_megabytes",
            "unknown_price",
        ]
