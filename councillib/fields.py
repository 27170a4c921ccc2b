"""Form fields that several apps use."""

from typing import Any

from django import forms


class CommaListField(forms.CharField):
    """A list, typed with commas between its items."""

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> list[str]:
        items = (item.strip() for item in super().clean(value).split(","))
        return list(dict.fromkeys(filter(None, items)))


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.Field):
    widget = FilesInput

    def to_python(self, value: Any) -> list[Any]:
        return list(value or [])
