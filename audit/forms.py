from datetime import UTC, datetime, time

from django import forms
from django.db.models import Q, QuerySet

from audit.log import MAX_CHARACTERS
from audit.models import Action, Entry

DAY = forms.DateInput(attrs={"type": "date"})


class FilterForm(forms.Form):
    action = forms.ChoiceField(
        label="Kind", choices=[("", "Everything"), *Action.choices], required=False
    )
    person = forms.CharField(label="Done by", max_length=150, required=False)
    q = forms.CharField(label="Mentions", max_length=MAX_CHARACTERS, required=False)
    since = forms.DateField(label="From (UTC)", widget=DAY, required=False)
    until = forms.DateField(label="To (UTC)", widget=DAY, required=False)

    def entries(self) -> QuerySet[Entry]:
        """Selects those that match, and none if a field is wrong."""
        if not self.is_valid():
            return Entry.objects.none()
        rows, given = Entry.objects.all(), self.cleaned_data
        if given["action"]:
            rows = rows.filter(action=given["action"])
        if given["person"]:
            rows = rows.filter(actor=given["person"])
        if words := given["q"]:
            rows = rows.filter(Q(subject__icontains=words) | Q(detail__icontains=words))
        if given["since"]:
            rows = rows.filter(at__gte=datetime.combine(given["since"], time.min, UTC))
        if given["until"]:
            rows = rows.filter(at__lte=datetime.combine(given["until"], time.max, UTC))
        return rows
