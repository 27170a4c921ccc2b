"""Decides whose account a provider's word opens, and who may have a new one."""

from itertools import count

from django.contrib.auth.models import Group, User
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from audit.log import Action, record
from councilsite.accounts.passwords import may_use_password
from councilsite.accounts.revocation import end_access
from councilsite.accounts.sso import values
from councilsite.accounts.sso.claims import Claims
from councilsite.accounts.sso.errors import RefusedError
from councilsite.accounts.sso.memberships import follow_claim
from councilsite.accounts.sso.models import ClaimedMembership, Identity, SignOn
from decisions.models import Mailbox, Webhook

ASK = "Ask whoever runs this site."
LINK_OR_ASK = (
    "If you have an account here, sign in with its password and link it in Settings. Otherwise, "
    "ask whoever runs this site."
)


def admit(sign_on: SignOn, claims: Claims) -> tuple[User, bool]:
    """Return the person's account, and whether it is new."""
    groups = _groups(sign_on, claims)
    if not _qualifies(sign_on, claims, groups):
        _require_invited(sign_on, claims)
    try:
        return _enter(sign_on, claims, groups)
    except IntegrityError:
        # Another sign-in has just taken the username, or made this very account.
        return _enter(sign_on, claims, groups)


def link(user: User, sign_on: SignOn, claims: Claims) -> None:
    groups = _groups(sign_on, claims)
    try:
        with transaction.atomic():
            # A change of provider frees nobody from the join rules.
            _tie(user, claims, joined=user.identities.filter(joined=True).exists())
            follow_claim(user, sign_on, groups)
    except IntegrityError:
        holder = _identity(claims)
        if holder is None:
            raise RefusedError("Your account is linked already. Unlink it first.") from None
        if holder.user != user:
            raise RefusedError(
                f"{claims.known_as} is linked to the account {holder.user}. Staff can unlink "
                "that one in Settings, under Accounts."
            ) from None


@transaction.atomic
def unlink(identities: QuerySet[Identity]) -> bool:
    """Say whether there was anything to unlink. Groups stay, so that no rule is shed this way."""
    for identity in identities:
        record(None, Action.ACCOUNT, f"user {identity.user}", f"Unlinked from {identity}")
    return identities.delete()[0] > 0


def why_it_stays_linked(user: User) -> str:
    """Say why the person cannot unlink their own account, or "" if they can."""
    if not (user.has_usable_password() and may_use_password(user)):
        return "You have no password to sign in with, so your account stays linked."
    claimed = ClaimedMembership.objects.filter(user=user, group__user=user)
    # Unlinked, they would keep for good what the provider can now take back.
    if not user.is_superuser and (user.identities.filter(joined=True).exists() or claimed.exists()):
        return f"Your account or your groups come from the provider, so it stays linked. {ASK}"
    return ""


def not_linked(issuer: str) -> QuerySet[User]:
    return User.objects.filter(is_active=True).exclude(identities__issuer=issuer)


def _identity(claims: Claims) -> Identity | None:
    found = Identity.objects.filter(issuer=claims.issuer, subject=claims.subject)
    return found.select_related("user").first()


def _groups(sign_on: SignOn, claims: Claims) -> set[str]:
    groups = claims.groups(sign_on.groups_claim)
    # To guess could put someone outside a group whose rules are meant to bind them.
    if groups is None and (sign_on.join_groups or sign_on.kept_groups):
        raise RefusedError(
            "The provider left out your groups, because you are in too many. Ask whoever runs it "
            "to send only the groups that are assigned to this application."
        )
    return groups or set()


def _qualifies(sign_on: SignOn, claims: Claims, groups: set[str]) -> bool:
    in_domain = claims.verified_domain in values.domains(sign_on.join_domains)
    return in_domain or not groups.isdisjoint(values.lines(sign_on.join_groups))


def _require_invited(sign_on: SignOn, claims: Claims) -> None:
    """Refuse all but those who had an account before they linked it, whom the rules do not bind."""
    identity = _identity(claims)
    if identity is None:
        is_unverified = sign_on.join_domains and not claims.verified_domain
        reason = ", and the provider has not verified that address" if is_unverified else ""
        remedy = ASK if sign_on.passwords_off else LINK_OR_ASK
        raise RefusedError(
            f"{claims.known_as} is not in a domain or group that may join{reason}. {remedy}"
        )
    # Whoever has been made a superuser was chosen by hand, and no rule of staff's shuts them out.
    if identity.joined and not identity.user.is_superuser:
        with transaction.atomic():
            _shut_out(identity.user)
            follow_claim(identity.user, sign_on, set())
        raise RefusedError(
            f"{claims.known_as} is no longer in a domain or group that may use this site. What "
            f"you made here is kept. {ASK}"
        )


def _shut_out(user: User) -> None:
    """End every other way in, and every way by which the site's words reach them."""
    end_access(user)
    Webhook.objects.filter(user=user).delete()
    Mailbox.objects.filter(user=user).update(address="")
    user.email = ""
    user.set_unusable_password()
    user.save(update_fields=["email", "password"])
    record(None, Action.ACCOUNT, f"user {user}", "Refused, since the join rules no longer fit")


@transaction.atomic
def _enter(sign_on: SignOn, claims: Claims, groups: set[str]) -> tuple[User, bool]:
    found = _identity(claims)
    if found is None and not _qualifies(sign_on, claims, groups):
        raise RefusedError(f"Your account has just been unlinked. {ASK}")
    identity = found or _tie(_new_member(claims), claims, joined=True)
    if not identity.user.is_active:
        raise RefusedError(f"Your account here has been deactivated. {ASK}")
    Identity.objects.filter(pk=identity.pk).update(known_as=claims.known_as)
    # Their old address may go to someone else.
    if identity.joined and claims.verified_address not in ("", identity.user.email):
        identity.user.email = claims.verified_address
        identity.user.save(update_fields=["email"])
    follow_claim(identity.user, sign_on, groups)
    return identity.user, found is None


def _tie(user: User, claims: Claims, *, joined: bool) -> Identity:
    identity = user.identities.create(
        issuer=claims.issuer, subject=claims.subject, known_as=claims.known_as, joined=joined
    )
    record(user, Action.ACCOUNT, f"user {user}", f"Linked to {identity}")
    return identity


def _new_member(claims: Claims) -> User:
    wanted = claims.username
    similar = User.objects.filter(username__istartswith=wanted).values_list("username", flat=True)
    # A person's name would catch the mentions of a group that has it too.
    groups = Group.objects.filter(name__istartswith=wanted).values_list("name", flat=True)
    taken = {name.lower() for name in (*similar, *groups)}
    names = (f"{wanted}{number if number > 1 else ''}" for number in count(1))
    return User.objects.create_user(
        next(name for name in names if name not in taken),
        email=claims.verified_address,
        first_name=claims.text("given_name")[:150],
        last_name=claims.text("family_name")[:150],
    )
