"""Settings for a command that works through COUNCIL_SERVER. They name no home and no database.

The apps are here only so that the code which words and draws an export can be imported.
"""

from django.apps import AppConfig


class Commands(AppConfig):
    """The site's commands, without the signals that its own configuration connects."""

    name = "councilsite"


INSTALLED_APPS = [
    f"{__name__}.Commands",
    "decisions",
    "discussions",
    "councilors",
    "settings_app",
    "tool_servers",
    "billing",
    "audit",
    "django.contrib.auth",
    "django.contrib.contenttypes",
]

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
LOGGING_CONFIG = None
