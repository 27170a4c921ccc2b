from typing import Any

from django.contrib.auth.backends import ModelBackend

# Their admin classes decide which rows each member of staff may see.
STAFF_APPS = {"billing", "councilors", "decisions", "discussions", "settings_app"}


class StaffBackend(ModelBackend):
    """Opens the admin of Council's own apps to staff. Users and groups stay with superusers."""

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return _runs(user_obj, app_label) or super().has_module_perms(user_obj, app_label)

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        return _runs(user_obj, perm.partition(".")[0]) or super().has_perm(user_obj, perm, obj)


def _runs(user: Any, app_label: str) -> bool:
    return bool(user.is_active and user.is_staff and app_label in STAFF_APPS)
