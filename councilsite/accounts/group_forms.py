from django import forms
from django.contrib.auth.models import Group, User

from councillib import names
from councillib.errors import CouncilError
from councillib.fields import VersionedForm
from councillib.text import printable


class GroupForm(VersionedForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Group
        fields = ["name"]

    def clean_name(self) -> str:
        name = " ".join(printable(self.cleaned_data["name"]).split())
        if not name:
            raise forms.ValidationError("Give the group a name.")
        twins = Group.objects.exclude(pk=self.instance.pk).filter(name__iexact=name)
        if name != self.instance.name and (twin := twins.first()):
            raise forms.ValidationError(f"There is a group called {twin} already. Choose another.")
        return name


class JoinForm(forms.Form):
    people = forms.CharField(
        label="Add people",
        help_text="Usernames, with commas.",
        widget=forms.TextInput({"autocomplete": "off", "autocapitalize": "none"}),
    )

    def clean_people(self) -> list[User]:
        try:
            return names.find_people(names.split(self.cleaned_data["people"]))
        except CouncilError as error:
            raise forms.ValidationError(str(error)) from error
