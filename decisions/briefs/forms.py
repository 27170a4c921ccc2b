from typing import Any

from django import forms

from decisions.briefs import links, parts
from decisions.briefs.editing import Change, State
from decisions.briefs.parts import Part, mark
from discussions.forms import StrictForm


class PartForm(forms.Form):
    """One part of the brief, which remembers what its author was shown."""

    heading = forms.CharField(required=False)
    text = forms.CharField(required=False)
    shown_mark = forms.CharField(max_length=16, widget=forms.HiddenInput)
    draft_mark = forms.CharField(max_length=16, widget=forms.HiddenInput)
    then = forms.ChoiceField(required=False, choices={"keep": "keep", "draft": "draft"})

    def __init__(self, state: State, data: Any = None) -> None:
        self.state, self.key = state, state.draft["key"]
        marks = {"shown_mark": mark(state.shown), "draft_mark": mark(state.draft)}
        super().__init__(data, prefix=self.key, initial={**state.shown, **marks})

    def clean(self) -> None:
        if not self.errors and not parts.fits(self._typed()):
            room = f"{parts.LONGEST_TEXT:,} characters in {parts.MOST_LINES} lines"
            room += f", under a heading of {parts.LONGEST_HEADING}"
            room = f"{parts.LONGEST_TITLE} characters" if self.key == "title" else room
            self.add_error("text", f"This is too long. Shorten it to {room}.")

    def change(self) -> Change | None:
        """Returns None for a part that was left alone, whatever has become of it since."""
        given, typed = self.cleaned_data, self._typed()
        if mark(typed) == given["shown_mark"] and not given["then"]:
            return None
        wanted = None if given["then"] == "draft" else typed
        return Change(self.key, wanted, given["shown_mark"], given["draft_mark"])

    def report_clash(self, saved: Part) -> None:
        """Shows the other edit, so that a second try replaces it knowingly."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data[self.add_prefix("shown_mark")] = mark(saved)
        now = ": ".join(filter(None, (saved["heading"], saved["text"])))
        self.add_error(
            "text", f"This was changed after you opened it, to “{now}”. Save again to replace that."
        )

    def _typed(self) -> Part:
        return parts.part(self.key, self.cleaned_data["text"], self.cleaned_data["heading"])


class LinkForm(StrictForm):
    note = forms.CharField(
        label="For",
        required=False,
        max_length=100,
        widget=forms.TextInput({"placeholder": "A note that only you see", "dir": "auto"}),
    )
    days = forms.TypedChoiceField(
        label="Expires after", choices=links.LIFETIMES, coerce=int, initial=7
    )
    seen = forms.CharField(widget=forms.HiddenInput)
