from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from councillib.errors import CouncilError
from councillib.views import absolute_url
from discussions import access, services
from discussions.access import Permission
from discussions.forms import ShareForm
from discussions.models import Access, Discussion
from discussions.views.access import find


@require_http_methods(["GET", "POST"])
def share(request: HttpRequest, pk: str) -> HttpResponse:
    """Shows the inside of the dialog, after making any change."""
    discussion, problem, overridden = find(request, pk, Permission.SHARE), None, None
    if request.method == "POST":
        try:
            overridden = _change(discussion, ShareForm(request.POST))
        except CouncilError as error:
            problem = error
    context = {
        "discussion": discussion,
        "problem": problem,
        "overridden": overridden,
        "typed": request.POST.get("username", "") if problem else "",
        "shares": discussion.shares.select_related("user").order_by("user__username"),
        "levels": Access.choices[:-1],
        "address": absolute_url(request, discussion.get_absolute_url()),
    }
    return render(request, "discussions/share.html", context)


def _change(discussion: Discussion, form: ShareForm) -> User | None:
    """Returns the person, if they were removed and still have access."""
    given, whom = form.checked(), None
    if "username" in form.data:
        people = User.objects.filter(username__iexact=given["username"])
        whom = people.filter(username=given["username"]).first() or people.first()
        if whom is None:
            raise CouncilError(
                f"Nobody here is called “{given['username'][:150]}”. Check the spelling, or ask "
                "staff to invite them."
            )
    services.share(discussion, whom, given["access"])
    is_removal = whom and given["access"] == Access.NONE
    return whom if is_removal and access.level_of(whom, discussion) else None
