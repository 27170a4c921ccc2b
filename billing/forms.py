from django import forms

from billing.allowances import LIMITS
from billing.models import Allowance
from councillib.fields import VersionedForm


class AllowanceForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Allowance
        fields = LIMITS
