from collections.abc import Collection
from typing import Any, cast
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils import timezone
from django.utils.functional import SimpleLazyObject
from django.utils.module_loading import import_string

BUILT_IN_BACKENDS = ("anthropic", "openai", "google", "ollama", "local")
MODES = cast(Collection[str], SimpleLazyObject(lambda: import_string(settings.COUNCIL_FORMATS)))


def mode_choices() -> dict[str, str]:
    return {mode: mode.title() for mode in MODES}


def validate_connection_name(name: str) -> None:
    if name in (*BUILT_IN_BACKENDS, "default"):
        raise ValidationError(f"“{name}” is a built-in name. Choose another.")


def validate_base_url(url: str) -> None:
    # Django's URLValidator refuses one-word hosts such as http://vllm:8000, usual in containers.
    try:
        parts = urlsplit(url)
        usable = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or len(url.split()) != 1:
        raise ValidationError("Give a full address, such as https://openrouter.ai/api/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValidationError("Leave passwords and parameters out of the address.")


class Connection(models.Model):
    """An OpenAI-compatible server. Councilors use its name as their backend."""

    name = models.CharField(
        max_length=50,
        unique=True,
        validators=[
            RegexValidator(r"^[a-z0-9][a-z0-9_-]*\Z", "Use lower-case letters, digits, - and _."),
            validate_connection_name,
        ],
        help_text="What councilors give as their backend, such as openrouter.",
    )
    base_url = models.CharField(
        "base URL",
        max_length=500,
        validators=[validate_base_url],
        help_text="It usually ends in /v1.",
    )
    default_model = models.CharField(
        max_length=200, blank=True, help_text="If empty, the first chat model that it lists."
    )
    use_responses = models.BooleanField(
        "use the Responses API",
        default=False,
        help_text="For Azure and other servers of OpenAI's current models.",
    )

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ApiKey(models.Model):
    """A person's own key or, without a user, the site's. Use `keyring.save_key` to make one."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="api_keys"
    )
    backend = models.CharField(max_length=50)
    encrypted = models.TextField(editable=False)
    masked = models.CharField("key", max_length=20, editable=False)
    # Where the backend pointed when the key was saved, so that it cannot be redirected later.
    base_url = models.TextField(blank=True, editable=False)
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "API key"
        ordering = ["backend"]
        constraints = [
            models.UniqueConstraint(fields=["user", "backend"], name="one_key_per_user"),
            models.UniqueConstraint(
                fields=["backend"], condition=models.Q(user=None), name="one_site_key"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.backend} {self.masked}"


@receiver(post_delete, sender=Connection)
def _delete_keys_with_their_connection(instance: Connection, **kwargs: object) -> None:
    ApiKey.objects.filter(backend=instance.name).delete()


class SiteSettings(models.Model):
    """One row at most. An empty field leaves the choice to config.json or the default."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    default_backend = models.CharField(max_length=50, blank=True)
    default_model = models.CharField(max_length=200, blank=True)
    default_mode = models.CharField(max_length=20, blank=True, choices=mode_choices)
    default_councilor_ids = models.JSONField("default panel", default=list, blank=True)
    secretary_backend = models.CharField(max_length=50, blank=True)
    secretary_model = models.CharField(max_length=200, blank=True)
    secretary_prompt = models.TextField(blank=True)
    infographic_backends = models.JSONField(default=list, blank=True)
    local_model = models.CharField("built-in model", max_length=500, blank=True)
    brief_links_off = models.BooleanField(
        "turn off outside links to briefs",
        default=False,
        help_text="It also ends every such link that exists, for good.",
    )
    brief_links_ended_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = "secretary and defaults"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_settings_row")]

    def __str__(self) -> str:
        return "Secretary and defaults"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.brief_links_off:
            self.brief_links_ended_at = timezone.now()
        super().save(*args, **kwargs)

    @classmethod
    def load(cls) -> "SiteSettings":
        return cls.objects.first() or cls()
