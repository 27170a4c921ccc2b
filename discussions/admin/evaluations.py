"""Evaluations in the admin. Each member of staff sees only their own."""

import json
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth.models import User
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from audit.log import record_export
from councillib.admin import ExplainingAdmin
from councillib.errors import CouncilError
from councillib.text import printable
from councillib.views import person
from discussions.admin.forms import StartForm, SteeringForm
from discussions.admin.pages import submitted
from discussions.evaluation import attachments, services
from discussions.evaluation.cases import read_cases
from discussions.evaluation.estimate import forecast
from discussions.evaluation.plan import make_plan, offered_options
from discussions.evaluation.records import MAX_BYTES
from discussions.evaluation.report import as_json, report_of
from discussions.forms import contents
from discussions.models import Evaluation
from discussions.start.lineup import AUTO
from discussions.start.options import Options

PAGE = "admin:discussions_evaluation_change"


class UploadForm(forms.Form):
    file = forms.FileField(
        widget=forms.FileInput({"accept": ".jsonl,.json,.csv,.tsv,.txt"}),
        help_text="JSONL or CSV with question and answer, and optionally options and attach. A "
        "file that you upload again, for the same panel, keeps the answers that still apply.",
    )
    limit = forms.IntegerField(
        required=False, min_value=1, help_text="Ask only this many, from the top of the file."
    )

    def __init__(self, user: User, *args: Any) -> None:
        super().__init__(*args)
        self._user, shared = user, StartForm(user, None).fields
        self.fields["attachments"] = shared["attachments"]
        shared["attachments"].help_text = "The files that the questions name under attach."
        library = cast(forms.ChoiceField, shared["councilors"])
        library.choices = [each for each in cast(Any, library.choices) if each[0] != AUTO]
        for option in offered_options():
            shared[option.name].help_text = option.help
            self.fields[option.name] = shared[option.name]
            if option.name == "councilors":
                library.help_text = "By default the default panel."
                self.fields["models"] = shared["models"]
        # The cap is set beside the estimate.
        del self.fields["cost_cap"]

    def save(self) -> Evaluation:
        given = self.cleaned_data
        file, uploads = given["file"], contents(given["attachments"])
        if file.name in dict(uploads):
            raise CouncilError(f"{file.name} holds the expected answers. Do not attach it as well.")
        cases = read_cases(file.read(MAX_BYTES + 1), file.name, given["limit"])
        options = Options.of(given | {"councilors": given["councilors"] + given["models"]})
        reader = attachments.among(uploads)
        return services.store(make_plan(self._user, Path(file.name), cases, reader, options))


@admin.register(Evaluation)
class EvaluationAdmin(ExplainingAdmin):
    list_display = ["name", "status", "finished", "created_at"]

    @admin.display(description="questions finished")
    def finished(self, row: Any) -> str:
        return f"{row.done:,} of {row.planned:,}"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Evaluation]:
        services.settle_abandoned()
        asked = Q(all_questions__number__isnull=False)
        rows: QuerySet[Evaluation] = Evaluation.objects.filter(owner=person(request)).annotate(
            planned=Count("all_questions", filter=asked),
            done=Count("all_questions", filter=asked & Q(all_questions__finished=True)),
        )
        return rows.order_by("-created_at")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": "Evaluations"})

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Lists only the evaluations, where Django would load every question."""
        listed = [f"{each}, with its discussions" for each in objs]
        return listed, {"evaluations": len(listed)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Evaluation) -> None:
        services.delete(obj)

    def delete_queryset(self, request: HttpRequest, queryset: Iterable[Evaluation]) -> None:
        for evaluation in queryset:
            services.delete(evaluation)

    def extra_urls(self) -> list[URLPattern]:
        guarded, name = self.admin_site.admin_view, "discussions_evaluation"
        return [
            path("<slug:pk>/act/", guarded(require_POST(self.press)), name=f"{name}_act"),
            path("<slug:pk>/report.<slug:format>", guarded(self.download), name=f"{name}_report"),
        ]

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        form = UploadForm(person(request), *submitted(request))
        if form.is_valid():
            try:
                return redirect(PAGE, form.save().pk)
            except CouncilError as error:
                form.add_error(None, str(error))
        names = list(form.fields)
        fieldsets = [(None, {"fields": names[:3]}), ("Panel", {"fields": names[3:]})]
        shown = AdminForm(form, fieldsets, {})  # type: ignore[arg-type]
        context = {"title": "Evaluate a panel", "button": "See the estimate", "adminform": shown}
        return self._page(request, "form.html", context)

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        # Every command would otherwise load what only a page needs.
        from discussions.evaluation.page import page_context

        evaluation = self._find(request, object_id)
        try:
            estimate = [] if evaluation.is_running else list(forecast(evaluation, evaluation.cap))
        except CouncilError as error:
            estimate = [str(error)]
        context = {"title": evaluation.name, "evaluation": evaluation, "estimate": estimate}
        return self._page(request, "evaluation.html", context | page_context(report_of(evaluation)))

    def press(self, request: HttpRequest, pk: str) -> HttpResponse:
        evaluation = self._find(request, pk)
        try:
            if request.POST.get("act") == "start":
                services.start(evaluation, _cap(request), on_server=True)
            elif not services.stop(pk):
                raise CouncilError("This evaluation is not running.")
        except CouncilError as error:
            messages.error(request, str(error))
        return redirect(PAGE, pk)

    def download(self, request: HttpRequest, pk: str, format: str) -> HttpResponse:
        from discussions.evaluation.page import as_html, file_stem

        report = report_of(self._find(request, pk))
        if format not in ("html", "json"):
            raise Http404
        record_export(None, f"evaluation {pk}", f"As {format}")
        name = f"{file_stem(report)}.{format}"
        return HttpResponse(
            as_html(report) if format == "html" else json.dumps(as_json(report), indent=2),
            content_type="text/html; charset=utf-8" if format == "html" else "application/json",
            headers={"Content-Disposition": content_disposition_header(True, name)},
        )

    def _find(self, request: HttpRequest, pk: str) -> Evaluation:
        return get_object_or_404(self.get_queryset(request), pk=printable(pk))

    def _page(self, request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"opts": self.opts} | context
        return TemplateResponse(request, f"admin/discussions/{template}", context)


def _cap(request: HttpRequest) -> Decimal | None:
    options = Options(cost_cap=SteeringForm(request.POST).checked()["cost_cap"])
    options.check()
    return options.cap
