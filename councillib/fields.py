"""Form fields that several apps use."""

import hashlib
from typing import Any

from django import forms
from django.utils.text import Truncator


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


class VersionedForm(forms.Form):
    """Refuses to save over a change that was made after the form was opened.

    The refusal says what the record now holds and keeps what was typed, so that a second try saves.
    """

    version = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._saved = {name: value for name, value in self.initial.items() if name in self.fields}
        self.initial["version"] = " ".join(map(_mark, self._saved.items()))

    def clean(self) -> Any:
        seen = self.cleaned_data.get("version", "").split()
        changed = [
            f"{self[name].label} is now {_described(value)}"
            for name, value in self._saved.items()
            if _mark((name, value)) not in seen and not self.fields[name].disabled
        ]
        if seen and changed:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["version"] = self.initial["version"]
            self.add_error(
                None,
                f"This was changed after you opened it: {'; '.join(changed)}. "
                "Nothing was saved. Check the values below, and save again to use them.",
            )
        return super().clean()


def _mark(item: tuple[str, Any]) -> str:
    return hashlib.sha256(ascii(item).encode()).hexdigest()[:8]


def _described(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    items = value if isinstance(value, list) else [value]
    text = ", ".join(str(item) for item in items if item is not None)
    return f"“{Truncator(text).chars(200)}”" if text else "empty"
