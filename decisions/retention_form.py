from django import forms
from django.contrib import messages
from django.http import HttpRequest

from councillib.fields import VersionedForm
from decisions import retention
from decisions.models import Retention
from decisions.models.retention import NOTICE
from discussions.transcript.phrases import counted


class RetentionForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Retention
        fields = ["days"]

    def apply(self, request: HttpRequest) -> None:
        """Saves the setting, and says how many discussions it would delete."""
        retention.set_days(days := self.cleaned_data["days"])
        if not days:
            messages.success(request, "Saved. No discussion is deleted for its age.")
        elif overdue := retention.count_overdue(days):
            messages.warning(
                request,
                f"Saved. {counted(overdue, 'discussion')} would go, being older than that already. "
                f"Owners get {NOTICE.days} days’ notice, so there is time to undo this.",
            )
        else:
            messages.success(request, "Saved. No discussion is that old yet.")
