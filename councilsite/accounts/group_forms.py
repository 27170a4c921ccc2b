from typing import Any

from django import forms
from django.contrib.auth.models import Group, User

from councillib import names
from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from councillib.text import printable
from councilsite.accounts.access import check_may_move
from councilsite.accounts.sso.memberships import is_reserved


class GroupForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Group
        fields = ["name"]

    def clean_name(self) -> str:
        name = " ".join(printable(self.cleaned_data["name"]).split())
        if not name:
            raise forms.ValidationError("Give the group a name.")
        twins = names.groups_called(name).exclude(pk=self.instance.pk)
        if name != self.instance.name and (twin := twins.first()):
            raise forms.ValidationError(f"There is a group called {twin} already. Choose another.")
        if name != self.instance.name and is_reserved(name, self.instance):
            raise forms.ValidationError(
                f"Single sign-on would then fill this group as {name}. Choose another name."
            )
        return name


class JoinForm(forms.Form):
    people = forms.CharField(
        label="Add people",
        help_text="Usernames, with commas.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )

    def __init__(self, actor: User, *args: Any) -> None:
        super().__init__(*args)
        self.actor = actor

    def clean_people(self) -> list[User]:
        try:
            people = names.find_people(names.split(self.cleaned_data["people"]))
            check_may_move(self.actor, people)
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error
        return people
