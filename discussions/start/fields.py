"""The options as Django form fields, for the portal and the admin."""

from typing import Any

from django import forms

from discussions.formats.registry import ROLES
from discussions.start.options import Inherited, Option, Options, described, split_words


class ListField(forms.Field):
    widget = forms.MultipleHiddenInput


class WordsField(forms.CharField):
    def clean(self, value: Any) -> tuple[str, ...]:
        return split_words(super().clean(value))


def option_fields(*, follow_up: bool = False) -> dict[str, forms.Field]:
    """Returns a field for each option, and for each role. `Options.check` judges their values."""
    fields: dict[str, forms.Field] = {}
    for option in described():
        if option.type is dict:
            fields |= {
                role: forms.CharField(required=False, help_text=option.help) for role in ROLES
            }
        else:
            fields[option.name] = _field(option, follow_up and option.inherited != Inherited.NEVER)
    return fields


def offer_tools(field: forms.Field, choices: list[tuple[str, str]]) -> None:
    field.widget = forms.CheckboxSelectMultiple(choices=choices)
    field.help_text = "Councilors may call their tools, and so send them what they have read."


def options_in(cleaned: dict[str, Any]) -> Options:
    roles = {role: cleaned[role] for role in ROLES if cleaned[role]}
    return Options.of(cleaned | {"roles": roles})


def _field(option: Option, inherits: bool) -> forms.Field:
    shown: dict[str, Any] = {"required": False, "label": option.label, "help_text": option.help}
    unset = ("", "As before" if inherits else "Default")
    if option.choices:
        choices = [unset, *((name, name.capitalize()) for name in option.choices())]
        return forms.ChoiceField(choices=choices, **shown)
    if option.type is bool and (inherits or option.default):
        # A box that is not ticked could not tell "no" from "not chosen".
        widget = forms.Select(choices=[unset, ("true", "Yes"), ("false", "No")])
        return forms.NullBooleanField(widget=widget, **shown)
    if option.type is bool:
        return forms.BooleanField(required=False, label=option.label)
    if option.limits:
        least, most = option.limits
        number = forms.IntegerField if option.type is int else forms.FloatField
        return number(widget=forms.NumberInput({"min": least, "max": most, "step": least}), **shown)
    if option.name == "tools":
        return ListField(required=False, label=option.label)
    if option.is_list_of_words:
        return WordsField(**shown)
    return ListField(**shown) if option.type is tuple else forms.CharField(**shown)
