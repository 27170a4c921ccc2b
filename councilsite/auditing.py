"""Gives the audit log each request's origin, and the changes that have more than one way in.

Signals catch these, since the admin, a cascade or one of Django's own commands can make them too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.contrib.auth.models import Permission, User
from django.contrib.auth.signals import user_logged_in, user_login_failed
from django.db.models.signals import m2m_changed, post_save, pre_delete, pre_save
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone

from audit.log import Action, record, record_failure
from audit.origin import Origin, Via, coming_from
from billing.allowances import LIMITS
from billing.models import Allowance, PrivacyRule
from councillib.text import printable
from councilsite.accounts.models import ApiToken, Link
from decisions.models import BriefLink, Webhook
from discussions.models import Discussion, Panel
from settings_app.models import ApiKey, Connection, SiteSettings

FRONT_ENDS = {"admin": Via.ADMIN, "api": Via.API}
# A field of an account: what it is called to turn it off, and on.
SWITCHES = {
    "is_active": ("Deactivated", "Reactivated"),
    "is_staff": ("Removed from staff", "Made staff"),
    "is_superuser": ("No longer a superuser", "Made a superuser"),
}
# By the name of the route that signed them in.
WAYS_IN = {
    "sign_in": "With a password",
    "setup": "With the set-up link",
    "invitation": "With an invitation",
    "reset": "With a password reset link",
}
_CHANGES = "_changes_to_audit"


class OriginMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Axes is slow to import, and a command has no use for it.
        from councilsite.accounts.lockout import client_address

        via = FRONT_ENDS.get(request.path_info[1:].partition("/")[0], Via.PORTAL)

        def person() -> User | None:
            by_cookie = via in (Via.PORTAL, Via.ADMIN)
            found = getattr(request, "user" if by_cookie else "auth", None)
            return found if isinstance(found, User) else None

        with coming_from(Origin(via, person, partial(client_address, request))):
            return self.get_response(request)


@receiver(user_logged_in)
def _signed_in(request: HttpRequest, user: User, **kwargs: Any) -> None:
    route = (match := getattr(request, "resolver_match", None)) and match.url_name
    way = WAYS_IN.get(route, "By single sign-on") if route else ""
    record(user, Action.SIGN_IN, f"user {user}", way)


@receiver(user_login_failed)
def _sign_in_failed(credentials: dict[str, Any], **kwargs: Any) -> None:
    # What names no account may be a password, typed into the wrong field.
    user = User.objects.filter(username=printable(credentials.get("username") or "")).first()
    record_failure(f"user {user}" if user else "an unknown username")


@receiver(pre_save, sender=User)
def _compare_account(instance: User, update_fields: frozenset[str] | None, **kwargs: Any) -> None:
    if instance.pk is None or update_fields == frozenset(["last_login"]):
        return
    if not (stored := User.objects.filter(pk=instance.pk).first()):
        return
    phrases = {name: both[getattr(instance, name)] for name, both in SWITCHES.items()}
    phrases |= {"username": f"Renamed from {stored}", "email": "E-mail address changed"}
    # Django also stores the same password under a stronger hash, and then clears `_password`.
    if vars(instance).get("_password") is not None or not instance.has_usable_password():
        phrases["password"] = "Password changed"
    vars(instance)[_CHANGES] = [
        phrase
        for name, phrase in phrases.items()
        if name in (update_fields or phrases) and getattr(stored, name) != getattr(instance, name)
    ]


@receiver(post_save, sender=User)
def _account_saved(instance: User, created: bool, **kwargs: Any) -> None:
    changes = vars(instance).pop(_CHANGES, [])
    if created:
        rank = "a superuser" if instance.is_superuser else "staff" if instance.is_staff else ""
        changes = [f"Created as {rank or 'a member'}"]
    if changes:
        record(None, Action.ACCOUNT, f"user {instance}", ". ".join(changes))


@receiver(m2m_changed, sender=User.user_permissions.through)
def _permissions_changed(instance: Any, action: str, pk_set: set[int], **kwargs: Any) -> None:
    verb = {"post_add": "Granted", "post_remove": "Withdrew"}.get(action)
    if verb and isinstance(instance, User):
        for permission in Permission.objects.filter(pk__in=pk_set):
            record(None, Action.ACCOUNT, f"user {instance}", f"{verb} “{permission.name}”")


@receiver(pre_delete, sender=User)
def _account_deleted(instance: User, **kwargs: Any) -> None:
    record(None, Action.DELETION, f"user {instance}")


@receiver(post_save, sender=Link)
def _link_made(instance: Link, created: bool, **kwargs: Any) -> None:
    if created and instance.user:
        record(instance.made_by, Action.ACCOUNT, f"user {instance.user}", "Reset link made")
    elif created and instance.purpose == Link.Purpose.INVITATION:
        rank = "staff" if instance.makes_staff else "a member"
        record(instance.made_by, Action.ACCOUNT, f"invitation {instance.pk}", f"Made, for {rank}")


@receiver([post_save, pre_delete], sender=ApiKey)
def _key_changed(instance: ApiKey, signal: Any, **kwargs: Any) -> None:
    verb = "Removed" if signal is pre_delete else "Saved"
    record(None, Action.KEY, f"key {instance.backend}", f"{verb} for {instance.user or 'the site'}")


@receiver([post_save, pre_delete], sender=ApiToken)
def _token_changed(instance: ApiToken, signal: Any, **kwargs: Any) -> None:
    if verb := "Revoked" if signal is pre_delete else kwargs["created"] and "Created":
        detail = f"{verb} for {instance.user}: “{instance.name}”"
        record(None, Action.TOKEN, f"token {instance.pk}", detail)


@receiver([post_save, pre_delete], sender=Connection)
def _connection_changed(instance: Connection, signal: Any, **kwargs: Any) -> None:
    detail = "Removed" if signal is pre_delete else f"Saved, at {instance.base_url}"
    record(None, Action.SETTINGS, f"connection {instance}", detail)


@receiver(post_save, sender=SiteSettings)
def _site_settings_saved(instance: SiteSettings, **kwargs: Any) -> None:
    links = "off" if instance.brief_links_off else "allowed"
    record(None, Action.SETTINGS, "the site", f"Defaults saved. Outside links are {links}")


@receiver([post_save, pre_delete], sender=Allowance)
def _limits_changed(instance: Allowance, signal: Any, **kwargs: Any) -> None:
    whose = f"group {instance.group}" if instance.group else instance.user or "everyone"
    given = {
        f.verbose_name: getattr(instance, f.name) for f in instance._meta.fields if f.name in LIMITS
    }
    limits = ", ".join(f"{name} {'unlimited' if to is None else to}" for name, to in given.items())
    detail = "Removed" if signal is pre_delete else f"Set: {limits}"
    record(None, Action.SETTINGS, f"limits of {whose}", detail)


@receiver(pre_delete, sender=PrivacyRule)
def _rule_went_with_its_group(instance: PrivacyRule, origin: Any, **kwargs: Any) -> None:
    if origin is not instance:
        subject = f"privacy rule of the group {instance.group}"
        record(
            None, Action.SETTINGS, subject, f"Lifted with the group. It was: {instance.in_words}"
        )


@receiver([post_save, pre_delete], sender=Webhook)
def _webhook_changed(instance: Webhook, signal: Any, **kwargs: Any) -> None:
    if verb := "Removed" if signal is pre_delete else kwargs["created"] and "Added":
        record(None, Action.SHARING, f"webhook {instance.host}", f"{verb} for {instance.user}")


@receiver([post_save, pre_delete], sender=BriefLink)
def _outside_link_changed(instance: BriefLink, signal: Any, **kwargs: Any) -> None:
    subject, link = f"discussion {instance.discussion_id}", f"Outside link {instance.pk}"
    if kwargs.get("created"):
        record(None, Action.SHARING, subject, f"{link} made, until {instance.expires_at:%Y-%m-%d}")
    elif signal is pre_delete and instance.expires_at > timezone.now():
        record(None, Action.SHARING, subject, f"{link} ended")


@receiver(pre_delete, sender=Discussion)
@receiver(pre_delete, sender=Panel)
def _owned_row_deleted(instance: Discussion | Panel, **kwargs: Any) -> None:
    subject = f"panel {instance}" if isinstance(instance, Panel) else f"discussion {instance.pk}"
    record(None, Action.DELETION, subject, f"Owned by {instance.owner}" if instance.owner else "")
