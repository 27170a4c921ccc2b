"""Who is calling, and what they may touch. Cookies count for nothing here."""

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer

from councilsite.accounts.tokens import user_for_token
from discussions import access
from discussions.access import Permission
from discussions.errors import NotFoundError
from discussions.models import Discussion


class Call(HttpRequest):
    """A request whose token has been accepted."""

    auth: User
    token: str


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        request.token = token.strip()  # type: ignore[attr-defined]
        return user_for_token(token.strip())


def find_discussion(
    call: Call, discussion_id: str, permission: Permission = Permission.READ
) -> Discussion:
    if discussion_id == "last":
        # Clients repeat requests, and a second DELETE of "last" would take another discussion.
        raise NotFoundError("The API takes an id, not `last`. The list has the ids.")
    return access.find(call.auth, discussion_id, permission)
