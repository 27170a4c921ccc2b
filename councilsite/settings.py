"""Django settings. Everything an operator may change comes from a `COUNCIL_` variable."""

import os
from pathlib import Path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and starters inside this package; a checkout has them beside it.
RESOURCES_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
COUNCIL_STARTERS_DIR = RESOURCES_DIR / "council"

COUNCIL_HOME = Path(os.environ.get("COUNCIL_HOME") or "~/.ai-council").expanduser().resolve()
COUNCIL_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = "replace-with-a-generated-key"

INSTALLED_APPS = [
    "councilsite",
    "discussions",
    "councilors",
    "settings_app",
    # Admin modules are discovered by the URL configuration, so that commands start faster.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
]

MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]

ROOT_URLCONF = "councilsite.urls"
STATIC_URL = "/static/"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCES_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": COUNCIL_HOME / "council.sqlite3",
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
            "timeout": 20,
            # A transaction that reads and then writes would otherwise fail at once under load.
            "transaction_mode": "IMMEDIATE",
        },
    }
}

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
