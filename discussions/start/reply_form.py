"""The form in which the portal and the admin take answers to the chair's questions."""

from collections.abc import Mapping
from typing import Any

from django import forms

from discussions.formats.frame import Frame
from discussions.replies import LONGEST_ANSWER


class ReplyForm(forms.Form):
    """Only reads what was sent. `services.answer` judges it."""

    def __init__(
        self, framed: Frame, draft: Mapping[str, Any], data: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(data, auto_id="reply-%s", label_suffix="")
        typed = iter(draft.get("answers", ()))
        for number, question in enumerate(framed.questions, 1):
            self.fields[f"answer_{number}"] = forms.CharField(
                required=False,
                label=question.ask,
                help_text=question.assume and f"If left empty, they assume: {question.assume}",
                initial=next(typed, ""),
                widget=forms.Textarea({"rows": 1, "dir": "auto", "maxlength": LONGEST_ANSWER}),
            )
        self.fields["options"] = forms.CharField(
            required=False,
            help_text="One on each line. With none, the answer is left open.",
            initial="\n".join(draft.get("options", framed.options)),
            widget=forms.Textarea({"rows": 4, "dir": "auto"}),
        )

    def reply(self) -> tuple[list[str], list[str] | None]:
        """Returns the answers and the options. Skipping gives no answer and changes no option."""
        if "skip" in self.data:
            return [], None
        *answers, options = (str(self.data.get(name, "")) for name in self.fields)
        lines = [" ".join(line.split()) for line in options.splitlines() if line.strip()]
        return answers, lines if "options" in self.data else None
