"""Which discussion answers a request, and whether anyone still waits for it.

A request that is sent again joins the discussion of the first, and resumes it if need be. Each
request is a row, so the first and the second may reach different servers.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from billing.allowances import lock_account
from councilsite.api.chat.models import ChatRequest
from discussions import access, services
from discussions.changing import changing
from discussions.errors import NotFoundError, WrongStateError
from discussions.models import Discussion, Status
from discussions.models.discussion import LEASE
from discussions.start.prepare import Prepared

State = ChatRequest.State

REMEMBERED = timedelta(minutes=10)
# Long enough that a server which is only busy loses no client's discussion.
ABANDONED = 3 * LEASE
IS_WAITING = Q(state=State.WAITING, seen_at__gte=Now() - LEASE)


def attend(
    user: User, digest: str, is_retry: bool | None, prepare: Callable[[], Prepared]
) -> ChatRequest:
    """Joins or starts a discussion. `is_retry` is None unless the client says which it is."""
    with transaction.atomic():
        request = _join(user, digest, is_retry)
    if request is None:
        prepared = prepare()
        with transaction.atomic():
            # Another may have started while the sources were read.
            if (request := _join(user, digest, is_retry)) is None:
                discussion = services.start(prepared)
                return ChatRequest.objects.create(discussion=discussion, digest=digest)
    # Outside the account's lock, which a runner takes after the discussion's.
    try:
        _go_on(access.find(user, request.discussion_id))
    except BaseException:
        mark(request, State.LEFT)
        raise
    return request


def renew(ids: Collection[int]) -> None:
    ChatRequest.objects.filter(pk__in=ids, state=State.WAITING).update(seen_at=Now())


def mark(request: ChatRequest, state: ChatRequest.State) -> None:
    ChatRequest.objects.filter(pk=request.pk).update(state=state, seen_at=Now())


def stop_if_deserted(discussion_id: str) -> None:
    discussion = Discussion.objects.active().filter(pk=discussion_id).first()
    if discussion is None:
        return
    # Under its lock, so that a retry is either counted here or takes the stop back.
    with suppress(NotFoundError), changing(discussion):
        if not ChatRequest.objects.filter(IS_WAITING, discussion=discussion).exists():
            services.stop(discussion)


def settle_lapsed() -> None:
    """Stops what the clients of a dead server were waiting for, and forgets old requests."""
    lapsed = ChatRequest.objects.filter(state=State.WAITING, seen_at__lt=Now() - ABANDONED)
    for pk, discussion_id in list(lapsed.values_list("pk", "discussion")):
        stop_if_deserted(discussion_id)
        lapsed.filter(pk=pk).update(state=State.LEFT, seen_at=Now())
    if (old := ChatRequest.objects.filter(seen_at__lt=Now() - REMEMBERED)).exists():
        old.delete()


def _join(user: User, digest: str, is_retry: bool | None) -> ChatRequest | None:
    lock_account(user)
    same = ChatRequest.objects.filter(
        digest=digest, discussion__owner=user, seen_at__gte=Now() - REMEMBERED
    )
    answered = Q(discussion__in=same.filter(state=State.ANSWERED).values("discussion"))
    awaited = Q(discussion__in=same.filter(IS_WAITING).values("discussion"))
    choices = [~answered & ~awaited]
    # A first attempt beside another is a second sample, as when epochs run at once.
    if is_retry is not False:
        choices.append(~answered)
    # The answer was lost on its way.
    if is_retry:
        choices.append(answered)
    for choice in choices:
        if earlier := same.filter(choice).order_by("-seen_at").first():
            return ChatRequest.objects.create(discussion_id=earlier.discussion_id, digest=digest)
    return None


def _go_on(discussion: Discussion) -> None:
    """Undoes the stop that a disconnect made, but not a limit's or one that was reported."""
    was_told = ChatRequest.objects.filter(discussion=discussion, state=State.ANSWERED).exists()
    was_deserted = discussion.status == Status.STOPPED and not discussion.stop_reason
    if (discussion.is_active or was_deserted) and not was_told:
        with suppress(WrongStateError):
            services.resume(discussion, keep_models=True, same_cap=True)
