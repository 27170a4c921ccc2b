from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from councillib.views import person
from decisions import comments, export
from decisions.admin.base import TeamAdmin
from decisions.models import Comment
from discussions.access import Permission
from discussions.admin.actions import may
from discussions.forms import StrictForm
from discussions.models import Discussion


class DeletionForm(StrictForm):
    comment = forms.IntegerField(min_value=1, max_value=2**62)


@admin.register(Comment)
class CommentAdmin(TeamAdmin):
    list_display = ["about", "author", "created_at"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Comment]:
        return super().get_queryset(request).exclude(text="").prefetch_related("author")

    def context(self, request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
        return {
            "comments": [each for each in export.comments_of(discussion) if each["text"]],
            "may_delete": may(request, Permission.DELETE, discussion),
        }

    def act(self, request: HttpRequest, discussion: Discussion, sent: QueryDict) -> str:
        doomed = DeletionForm(sent).checked()["comment"]
        comments.delete(discussion, person(request), doomed, admin=True)
        return "Deleted the comment."
