from typing import Any

from django.contrib import admin
from django.http import HttpRequest, QueryDict

from councillib import names
from councillib.views import person
from decisions import export, polls
from decisions.admin.base import TeamAdmin
from decisions.forms import InvitationForm
from decisions.models import Poll
from decisions.people import asked_phrase
from discussions import access
from discussions.access import Permission
from discussions.admin.actions import find, may
from discussions.models import Discussion


@admin.register(Poll)
class PollAdmin(TeamAdmin):
    # An owner who is blind can still invite and close.
    needs = Permission.SEE_QUESTION
    list_display = ["about", "owner", "anonymous", "created_at", "closed_at"]

    def context(self, request: HttpRequest, discussion: Discussion) -> dict[str, Any]:
        blind = access.is_blind(request.user, discussion)
        return {
            "poll": export.poll_for(discussion, person(request), blind=blind),
            "blind": blind and access.BLIND,
            "may_poll": may(request, Permission.POLL, discussion),
        }

    def act(self, request: HttpRequest, discussion: Discussion, sent: QueryDict) -> str:
        discussion = find(request, discussion.pk, Permission.POLL)
        if sent.get("act") == "close":
            polls.close(discussion)
            return "Closed the poll."
        given = InvitationForm(sent).checked()
        asked, anonymous = names.find_all(given["people"]), given["anonymous"] or None
        new = polls.invite(discussion, asked, given["options"], anonymous=anonymous)
        return asked_phrase(len(new))
