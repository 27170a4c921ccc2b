from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from councillib.errors import CouncilError
from discussions import services
from discussions.access import Permission
from discussions.forms import ShareForm
from discussions.models import Access, Discussion
from discussions.views.access import find


@require_http_methods(["GET", "POST"])
def share(request: HttpRequest, pk: str) -> HttpResponse:
    """The inside of the dialog."""
    discussion, problem = find(request, pk, Permission.SHARE), None
    if request.method == "POST":
        try:
            _change(discussion, ShareForm(request.POST))
        except CouncilError as error:
            problem = error
    context = {
        "discussion": discussion,
        "problem": problem,
        "typed": request.POST.get("username", "") if problem else "",
        "shares": discussion.shares.select_related("user").order_by("user__username"),
        "levels": Access.choices[:3],
        "address": request.build_absolute_uri(discussion.get_absolute_url()),
    }
    return render(request, "discussions/share.html", context)


def _change(discussion: Discussion, form: ShareForm) -> None:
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
