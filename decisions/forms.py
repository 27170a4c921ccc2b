"""Forms only read what was sent. The services judge it, for every front end."""

from django import forms
from django.contrib.auth.models import User

from councillib import names
from discussions.forms import StrictForm
from discussions.start.fields import WordsField


class InvitationForm(StrictForm):
    people = forms.CharField(required=False)
    me_too = forms.BooleanField(required=False)
    anonymous = forms.BooleanField(required=False)
    options = WordsField(required=False)

    def clean_people(self) -> list[str]:
        return names.split(self.cleaned_data["people"])

    def asked(self, asker: User) -> list[str]:
        given = self.checked()
        return [*given["people"], *[names.exact(asker)] * given["me_too"]]


class ViewForm(StrictForm):
    option = forms.CharField(error_messages={"required": "Choose one."})
    confidence = forms.IntegerField()
    reason = forms.CharField(required=False)


class CommentForm(StrictForm):
    text = forms.CharField(required=False)
    quote = forms.CharField(required=False)
    reply_to = forms.IntegerField(required=False, min_value=1, max_value=2**62)
    turn = forms.IntegerField(required=False, min_value=1, max_value=2**62)
