from typing import Any

from django.contrib import admin
from django.contrib.admin.helpers import AdminForm
from django.db.models import Q
from django.http import HttpRequest, QueryDict

from councillib.views import person
from decisions import record_export, records
from decisions.admin.base import TeamAdmin
from decisions.models import Decision
from decisions.record_forms import DecisionForm, OutcomeForm, RecordForm
from discussions.access import Permission
from discussions.admin.actions import find, may
from discussions.models import Discussion
from discussions.transcript.decision import in_words


class DueFilter(admin.SimpleListFilter):
    title = parameter_name = "review"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("due", "Due")]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.due() if self.value() else queryset


@admin.register(Decision)
class DecisionAdmin(TeamAdmin):
    list_display = ["about", "owner", "created_at", "review_on", "reviewed_at"]
    list_filter = [DueFilter]
    search_help_text = "A discussion's id or title. In those that are shared with you, any words."

    def matching(self, request: HttpRequest, words: str) -> Q:
        shared = records.search(request.user, words).order_by().values("pk")
        return super().matching(request, words) | Q(pk__in=shared)

    def context(self, request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
        whole = record_export.decision_in(discussion)
        kinds: dict[str, type[RecordForm]] = {"decision": DecisionForm}
        kinds |= {"outcome": OutcomeForm} if whole else {}
        editable = kinds if may(request, Permission.DECIDE, discussion) else {}
        return {
            "parts": in_words(whole) if whole else {},
            "revisions": list(record_export.changes(whole["history"]))[::-1] if whole else [],
            "forms": {
                name: _laid_out(name, kind(discussion, person(request)))
                for name, kind in editable.items()
            },
        }

    def act(self, request: HttpRequest, discussion: Discussion, sent: QueryDict) -> str:
        discussion = find(request, discussion.pk, Permission.DECIDE)
        is_outcome = sent.get("act") == "outcome"
        (OutcomeForm if is_outcome else DecisionForm)(discussion, person(request), sent).save()
        return "Saved the outcome." if is_outcome else "Saved the decision."


def _laid_out(name: str, form: RecordForm) -> AdminForm:
    form.auto_id = f"{name}-%s"
    for field in form.fields.values():
        field.widget.attrs.pop("autofocus", None)
    fieldsets = [(f"Record the {name}", {"fields": list(form.fields)})]
    return AdminForm(form, fieldsets, {})  # type: ignore[arg-type]
