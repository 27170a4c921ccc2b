"""The pages of Settings, in three parts."""

from typing import Any, NamedTuple

from django import template
from django.http import HttpRequest
from django.urls import reverse

register = template.Library()


class Page(NamedTuple):
    label: str
    route: str
    role: str

    @property
    def url(self) -> str:
        return reverse(self.route)


PARTS = {
    "You": [
        Page("Keys", "settings_app:keys", "is_active"),
        Page("Background", "decisions:background", "is_active"),
        Page("Usage", "billing:usage", "is_active"),
        Page("Notifications", "decisions:notification_settings", "is_active"),
        Page("Password", "accounts:password", "is_active"),
        Page("API tokens", "accounts:tokens", "is_active"),
    ],
    "Site": [
        Page("General", "settings_app:site", "is_staff"),
        Page("Tools", "tool_servers:list", "is_staff"),
        Page("Privacy", "settings_app:privacy", "is_staff"),
        Page("Retention", "decisions:retention", "is_staff"),
        Page("Admin", "admin:index", "is_staff"),
    ],
    "People": [
        Page("Accounts", "accounts:people", "is_staff"),
        Page("Groups", "accounts:groups", "is_staff"),
        Page("Sign-on", "accounts:sso_settings", "is_staff"),
        Page("Audit log", "audit:log", "is_superuser"),
    ],
}
# Any other page belongs to the one whose address is the longest start of its own.
BELONGS_TO = {"accounts:sso_link": "accounts:password"}


@register.inclusion_tag("settings_menu.html")
def settings_menu(request: HttpRequest) -> dict[str, Any]:
    parts = {
        name: open_to_them
        for name, pages in PARTS.items()
        if (open_to_them := [page for page in pages if getattr(request.user, page.role)])
    }
    parent = BELONGS_TO.get(getattr(request.resolver_match, "view_name", ""))
    path = reverse(parent) if parent else request.path
    above = [page for pages in parts.values() for page in pages if path.startswith(page.url)]
    current = max(above, key=lambda page: len(page.url), default=PARTS["You"][0])
    return {"parts": parts, "current": current, "path": request.path}
