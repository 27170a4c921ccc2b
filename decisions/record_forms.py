"""The forms for a decision and its outcome, in the portal and the admin. `records` judges them."""

from django import forms
from django.contrib.auth.models import User
from django.http import QueryDict
from django.utils.html import format_html

from decisions import records, scoring
from decisions.models import Decision
from decisions.people import name_of
from discussions.forms import StrictForm
from discussions.models import Discussion
from discussions.start.options import LONGEST_CHOICE
from discussions.transcript.decision import CANNOT_TELL

ONE_OPTION = {"dir": "auto", "autocomplete": "off", "maxlength": LONGEST_CHOICE}


def paragraph(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "dir": "auto", "maxlength": records.LONGEST_TEXT})


class RecordForm(StrictForm):
    version = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def __init__(self, discussion: Discussion, user: User, data: QueryDict | None = None) -> None:
        super().__init__(data, auto_id="record-%s", label_suffix="")
        self.discussion, self.user = discussion, user
        self.decision = records.decision_of(discussion)
        self.initial = forms.model_to_dict(self.decision) if self.decision else {"version": 0}
        self.prepare()

    def prepare(self) -> None:
        raise NotImplementedError

    def save(self) -> Decision:
        raise NotImplementedError


class DecisionForm(RecordForm):
    option = forms.CharField(
        label="What was decided",
        widget=forms.TextInput({**ONE_OPTION, "list": "record-options", "autofocus": True}),
    )
    reason = forms.CharField(label="Why", required=False, widget=paragraph(3))
    expected = forms.CharField(label="What you expect", required=False, widget=paragraph(2))
    likelihood = forms.IntegerField(
        label="How likely, in %", required=False, min_value=0, max_value=100
    )
    review_on = forms.CharField(
        label="Review on",
        required=False,
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
    )
    decided_by = forms.CharField(
        label="Decided by",
        required=False,
        widget=forms.TextInput({"dir": "auto", "maxlength": records.LONGEST_NAMES}),
    )

    def prepare(self) -> None:
        self.options = records.options_of(self.discussion)
        if advice := scoring.recommended(self.discussion):
            self.initial.setdefault("option", advice.option)
            # The admin takes a help text for HTML.
            self.fields["option"].help_text = format_html(
                "The council recommended “{}”. You may decide otherwise.", advice.option
            )
        self.initial.setdefault("decided_by", name_of(self.user))

    def save(self) -> Decision:
        return records.record(self.discussion, self.user, **self.checked())


class OutcomeForm(RecordForm):
    outcome = forms.CharField(label="What happened", required=False, widget=paragraph(4))
    right_option = forms.CharField(
        label="Which option proved right", required=False, widget=forms.TextInput(ONE_OPTION)
    )

    def prepare(self) -> None:
        self.fields["outcome"].widget.attrs["autofocus"] = True
        field, decision = self.fields["right_option"], self.decision
        if not (decision and (options := records.right_options(self.discussion, decision))):
            field.help_text = "In the words of the answer. Leave it empty if you cannot tell."
            return
        shown = dict.fromkeys([*options, CANNOT_TELL])
        field.widget = forms.RadioSelect({"required": True}, [(each, each) for each in shown])
        if decision.reviewed_at:
            self.initial["right_option"] = decision.right_option or CANNOT_TELL

    def save(self) -> Decision:
        return records.record_outcome(self.discussion, self.user, **self.checked())
