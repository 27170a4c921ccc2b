from dataclasses import dataclass

from django.contrib.auth.models import Group, User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from councillib import names
from councillib.errors import CouncilError
from councillib.views import absolute_url, person
from discussions import services
from discussions.access import Permission
from discussions.forms import ShareForm
from discussions.models import Access, Discussion
from discussions.views.access import find


@dataclass
class Row:
    """A person or a group in the dialog."""

    whom: names.Named
    level: Access
    # What they would have without this share, and the group that gives it, if not the site.
    otherwise: Access = Access.NONE
    through: Group | None = None
    size: int = 0

    @property
    def name(self) -> str:
        return names.exact(self.whom)

    @property
    def is_group(self) -> bool:
        return isinstance(self.whom, Group)

    @property
    def is_deactivated(self) -> bool:
        return isinstance(self.whom, User) and not self.whom.is_active

    @property
    def key(self) -> str:
        return f"{'group-' * self.is_group}{self.whom.pk}"


@require_http_methods(["GET", "POST"])
def share(request: HttpRequest, pk: str) -> HttpResponse:
    """Shows the inside of the dialog, after making any change."""
    discussion, problem, removed = find(request, pk, Permission.SHARE), None, None
    if request.method == "POST":
        try:
            removed = _change(discussion, ShareForm(request.POST))
        except CouncilError as error:
            problem = error
    rows = _rows(discussion)
    _add_other_ways(discussion, [*rows, removed] if removed else rows)
    context = {
        "discussion": discussion,
        "problem": problem,
        "overridden": removed if removed and removed.otherwise else None,
        "typed": request.POST.get("username", "") if problem else "",
        "rows": rows,
        "has_groups": any(row.is_group for row in rows),
        "offered": names.offered_groups(person(request)),
        "levels": Access.choices[:-1],
        "address": absolute_url(request, discussion.get_absolute_url()),
    }
    return render(request, "discussions/share.html", context)


def _change(discussion: Discussion, form: ShareForm) -> Row | None:
    """Returns whoever was removed."""
    given = form.checked()
    level = given["access"]
    whom = names.find(given["username"], deactivated=not level) if "username" in form.data else None
    services.share(discussion, whom, level)
    return Row(whom, level) if whom and not level else None


def _rows(discussion: Discussion) -> list[Row]:
    shares = discussion.shares.select_related("user", "group")
    rows = [Row(whom, Access(each.access)) for each in shares if (whom := each.user or each.group)]
    return sorted(rows, key=lambda row: (not row.is_group, str(row.whom).casefold()))


def _add_other_ways(discussion: Discussion, rows: list[Row]) -> None:
    """Notes the most that the site, or a group that a person is in, gives each row anyway."""
    people = {row.whom.pk: row for row in rows if not (row.is_group or row.is_deactivated)}
    for row in rows:
        row.otherwise = Access.NONE if row.is_deactivated else Access(discussion.site_access)
    for row in rows:
        if isinstance(row.whom, Group):
            members = set(row.whom.user_set.filter(is_active=True).values_list("pk", flat=True))
            row.size = len(members)
            for member in (people[pk] for pk in members & people.keys()):
                if row.level > member.otherwise:
                    member.otherwise, member.through = row.level, row.whom
