"""Django settings. Everything an operator may change comes from a `COUNCIL_` variable."""

import os
from datetime import timedelta
from pathlib import Path

from councilsite import environment
from councilsite.accounts.sso.values import from_variables
from councilsite.home import DATABASE_FILE, open_home

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates and starters inside this package; a checkout has them beside it.
RESOURCES_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
COUNCIL_STARTERS_DIR = RESOURCES_DIR / "council"

COUNCIL_HOME, SECRET_KEY = open_home(os.environ.get("COUNCIL_HOME") or "~/.ai-council")
COUNCIL_URL = environment.site_origin(os.environ.get("COUNCIL_URL", ""))
COUNCIL_DATABASE_URL = os.environ.get("COUNCIL_DATABASE_URL", "")
COUNCIL_REDIS_URL = os.environ.get("COUNCIL_REDIS_URL", "")
COUNCIL_SMTP = environment.mail_server(os.environ.get("COUNCIL_SMTP_URL", ""), COUNCIL_URL)
COUNCIL_MAIL_FROM = environment.mail_sender(os.environ.get("COUNCIL_MAIL_FROM", ""), COUNCIL_URL)
COUNCIL_OIDC = from_variables(os.environ)
COUNCIL_METRICS_TOKEN = environment.metrics_token(os.environ.get("COUNCIL_METRICS_TOKEN", ""))

DEBUG = False

INSTALLED_APPS = [
    "councilsite",
    "councilsite.accounts",
    "councilsite.api.chat",
    "decisions",
    "discussions",
    "councilors",
    "tool_servers",
    "settings_app",
    "billing",
    "audit",
    # Admin modules are discovered by the URL configuration, so that commands start faster.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "councilsite.accounts.sso.apps.Account",
    "councilsite.accounts.sso.apps.SocialAccount",
    "axes",
    "django_htmx",
    "template_partials",
]

# What the Settings pages need from apps that they cannot import.
COUNCIL_FORMATS = "discussions.formats.registry.FORMATS"
COUNCIL_CHECK_DEFAULT_PANEL = "councilors.panels.check_default"
COUNCIL_BACKEND_USERS = "councilors.services.using_backend"
# What a discussion's page and exports need likewise. See discussions/team.py.
COUNCIL_TEAM = "decisions.seam"

# Static files are served ahead of all this, in asgi.py.
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "councilsite.accounts.submissions.SubmitOnceMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "councilsite.auditing.OriginMiddleware",
    # Ahead of the CSRF check, so that a sign-in that has ended is reported as that.
    "councilsite.accounts.middleware.SignInRequiredMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "councilsite.urls"
ASGI_APPLICATION = "councilsite.asgi.application"
STATIC_URL = "/static/"
# A prompt in a form may be a whole book.
DATA_UPLOAD_MAX_MEMORY_SIZE = 25_000_000
FORM_RENDERER = "councilsite.forms.FormRenderer"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [RESOURCES_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["template_partials.templatetags.partials"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

DATABASES = {
    "default": environment.postgres_database(COUNCIL_DATABASE_URL)
    if COUNCIL_DATABASE_URL
    else environment.sqlite_database(COUNCIL_HOME / DATABASE_FILE)
}
CHANNEL_LAYERS = {"default": environment.channel_layer(COUNCIL_REDIS_URL)}

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
USE_TZ = True
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "councilsite.locale"

# Accounts

LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "councilsite.accounts.backends.StaffBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
] + [{"NAME": "councilsite.accounts.passwords.TurnedOffValidator"}]
SOCIALACCOUNT_ADAPTER = "councilsite.accounts.sso.protocol.Adapter"
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
# Cookies ignore ports, so Django's usual name would clash with any other project on localhost.
SESSION_COOKIE_NAME = "council_session"

# The pair is locked, so that nobody can lock a colleague out from another address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "councilsite.accounts.lockout.client_address"
AXES_USERNAME_CALLABLE = "councilsite.accounts.lockout.attempted_username"
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_VERBOSE = False

# Security

ALLOWED_HOSTS = environment.allowed_hosts(COUNCIL_URL)
CSRF_TRUSTED_ORIGINS = [COUNCIL_URL] if COUNCIL_URL else []

if COUNCIL_URL.startswith("https://"):
    # Council does not speak TLS itself, so an https address means that a proxy is in front.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = COUNCIL_URL.removeprefix("https://")
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60

# HSTS for subdomains, and preloading, would bind other sites on the operator's domain.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'none'"],
        "script-src": ["'self'"],
        "style-src": ["'self'"],
        "img-src": ["'self'"],
        "connect-src": ["'self'"],
        "form-action": ["'self'"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "redacting": {
            "class": "councillib.logs.RedactingFormatter",
            "format": "%(asctime)s %(levelname)s %(name)s[%(process)d] %(message)s",
        }
    },
    "handlers": {
        "file": {
            "class": "logging.handlers.RotatingFileHandler",
            "filename": COUNCIL_HOME / "council.log",
            "maxBytes": 5_000_000,
            "backupCount": 3,
            "encoding": "utf-8",
            "errors": "backslashreplace",
            "delay": True,
            "formatter": "redacting",
        }
    },
    "root": {"handlers": ["file"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
