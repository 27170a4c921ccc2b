"""Makes the first superuser the owner, whether by the set-up link or by `createsuperuser`."""

from typing import Any

from django.apps import apps
from django.contrib.auth.models import User
from django.db import models, transaction


def owner_fields() -> list["models.ForeignKey[Any, Any]"]:
    return [
        field
        for model in apps.get_models()
        for field in model._meta.local_fields
        if field.name == "owner" and isinstance(field, models.ForeignKey)
    ]


def complete_setup(instance: User, created: bool, raw: bool, **kwargs: Any) -> None:
    """Give the owner whatever was made from the command line before there was an account."""
    if raw or not (created and instance.is_superuser):
        return
    if User.objects.filter(is_superuser=True).exclude(pk=instance.pk).exists():
        return
    with transaction.atomic():
        for field in owner_fields():
            field.model._base_manager.filter(owner=None).update(owner=instance)
