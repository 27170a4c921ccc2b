from typing import Any

from django.db import models
from django.utils import timezone

from audit.origin import Via


class Action(models.TextChoices):
    SIGN_IN = "sign_in", "Sign-in"
    FAILED_SIGN_IN = "failed_sign_in", "Failed sign-in"
    ACCOUNT = "account", "Account"
    GROUP = "group", "Group"
    KEY = "key", "Key"
    TOKEN = "token", "Token"
    SHARING = "sharing", "Sharing"
    EXPORT = "export", "Export"
    DELETION = "deletion", "Deletion"
    READING = "reading", "Superuser’s reading"
    SETTINGS = "settings", "Settings"


class Entry(models.Model):
    """One line of the log. It has no foreign keys, so it outlives whatever it names."""

    at = models.DateTimeField(default=timezone.now, db_index=True)
    actor_id = models.BigIntegerField(null=True, blank=True)
    actor = models.TextField(blank=True, help_text="Their username at the time.")
    # No choices, so that a new action needs no migration.
    action = models.CharField(max_length=20)
    subject = models.TextField()
    detail = models.TextField(blank=True)
    via = models.CharField(max_length=10, blank=True)
    address = models.TextField(blank=True)

    class Meta:
        verbose_name_plural = "entries"
        default_permissions = ()
        indexes = [
            models.Index(fields=["action", "at"], name="entries_by_action"),
            models.Index(fields=["actor", "at"], name="entries_by_actor"),
            models.Index(fields=["subject", "action", "at"], name="entries_by_subject"),
        ]

    def __str__(self) -> str:
        return f"{self.action_label}: {self.subject}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        super().save(*args, **{**kwargs, "force_insert": True})

    @property
    def action_label(self) -> str:
        return str(dict(Action.choices).get(self.action, self.action))

    @property
    def via_label(self) -> str:
        return str(dict(Via.choices).get(self.via, self.via))
