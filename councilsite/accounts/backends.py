from typing import Any

from django.contrib.auth.backends import ModelBackend

from councilsite.accounts.passwords import may_use_password

PATH = f"{__name__}.StaffBackend"

# Their admin classes decide which rows each member of staff may see.
STAFF_APPS = {"billing", "councilors", "decisions", "discussions", "settings_app", "tool_servers"}


class StaffBackend(ModelBackend):
    """Opens the admin of Council's own apps to staff. Users and groups stay with superusers."""

    def authenticate(self, *args: Any, **kwargs: Any) -> Any:
        # Refused as a wrong password is, so that the form confirms nobody's old one.
        user = super().authenticate(*args, **kwargs)
        return user if user and may_use_password(user) else None

    def get_group_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        """Groups grant none, since staff and the provider choose who is in them."""
        return set()

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return _runs(user_obj, app_label) or super().has_module_perms(user_obj, app_label)

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        return _runs(user_obj, perm.partition(".")[0]) or super().has_perm(user_obj, perm, obj)


def _runs(user: Any, app_label: str) -> bool:
    return bool(user.is_active and user.is_staff and app_label in STAFF_APPS)
