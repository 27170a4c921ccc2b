"""allauth's apps, which must be installed before its client can be imported.

Its own configurations demand a middleware and load every provider, for pages that Council does
not serve. Its tables stay empty, because `Identity` records what a `SocialAccount` cannot.
"""

from django.apps import AppConfig


class Account(AppConfig):
    name = "allauth.account"
    default_auto_field = "django.db.models.AutoField"


class SocialAccount(Account):
    name = "allauth.socialaccount"
