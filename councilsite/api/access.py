"""Who is calling, and what they may touch. Cookies count for nothing here."""

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja.security import HttpBearer

from councilsite.accounts.tokens import user_for_token
from councilsite.api.errors import RefusedError
from discussions import services
from discussions.models import Access, Discussion


class Call(HttpRequest):
    """A request whose token has been accepted."""

    auth: User
    token: str


class Token(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        request.token = token.strip()  # type: ignore[attr-defined]
        return user_for_token(token.strip())


def find_discussion(call: Call, discussion_id: str, need: Access = Access.READ) -> Discussion:
    """404 for what the caller cannot see, and 403 for what they can see but may not do."""
    if discussion_id == "last":
        # Clients repeat requests, and a second DELETE of "last" would take another discussion.
        raise services.NotFoundError("The API takes an id, not `last`. The list has the ids.")
    discussion = services.find(call.auth, discussion_id)
    if need > Access.READ and discussion.access_for(call.auth) < need:
        remedy = "to do it" if need == Access.OWN else "to let you take part"
        raise RefusedError(
            403,
            "forbidden",
            f"You may read this discussion, but not do that. Ask its owner {remedy}.",
        )
    return discussion
