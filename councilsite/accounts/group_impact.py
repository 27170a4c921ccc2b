"""What depends on a group, to be said before it is deleted. It counts, and names nothing."""

from collections.abc import Iterator
from typing import Any

from django.contrib.auth.models import Group, User
from django.db.models import ForeignObjectRel

from councilors.models import Collection, Councilor
from decisions.models import Poll
from discussions.models import Panel, Share
from discussions.transcript.phrases import counted


def if_deleted(group: Group) -> list[str]:
    shared = {
        "discussion": Share.objects.filter(group=group),
        "councilor": Councilor.objects.present().filter(groups=group),
        "collection": Collection.objects.filter(groups=group),
        "panel": Panel.objects.filter(groups=group),
    }
    said = [
        f"{counted(count, noun)} will no longer be shared with its members."
        for noun, rows in shared.items()
        if (count := rows.count())
    ]
    if count := Poll.objects.filter(groups=group, closed_at=None).count():
        said.append(f"Members who lose access can no longer answer {counted(count, 'open poll')}.")
    return [*said, *filter(None, _settings(group))]


def _settings(group: Group) -> Iterator[str]:
    """Asks each row that is kept for the group, so that no restriction can be lifted unsaid."""
    for relation in Group._meta.get_fields(include_hidden=True):
        if not isinstance(relation, ForeignObjectRel) or relation.many_to_many:
            continue
        model: Any = relation.related_model
        rows = model._base_manager.filter(**{relation.field.name: group})
        if hasattr(model, "if_group_deleted"):
            yield from (row.if_group_deleted() for row in rows)
            continue
        # Shares and memberships, which are counted above or go without saying.
        is_a_link = model._meta.auto_created or any(
            field.related_model is User for field in model._meta.fields
        )
        if not is_a_link and rows.exists():
            yield f"Its {model._meta.verbose_name_plural} will be deleted."
