import json
from typing import Any, Self
from urllib.parse import urlsplit

from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Q

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from settings_app.keys.encryption import decrypt, encrypt
from settings_app.models import validate_base_url
from tool_servers.client.contract import Address

NAME = r"\A[a-z][a-z0-9-]{0,23}\Z"
# Given in place of names, it keeps a follow-up from inheriting any.
NONE = "none"


def validate_name(name: str) -> None:
    if name == NONE:
        raise ValidationError(f"“{NONE}” stands for no server. Choose another name.")


def validate_url(url: str) -> None:
    try:
        validate_base_url(url)
    except ValidationError:
        raise ValidationError(
            "Give a full address with no password or parameters, such as "
            "https://tools.example.com/mcp. A key goes under Secrets."
        ) from None


class Who(models.TextChoices):
    STAFF = "staff", "Staff"
    CHOSEN = "chosen", "Chosen people and groups"
    EVERYONE = "everyone", "Everyone"


class ServerQuerySet(models.QuerySet["Server"]):
    def usable_by(self, user: User | None) -> Self:
        """Selects those that are open to the person and have a tool on."""
        return self.open_to(user).filter(pk__in=Tool.objects.filter(enabled=True).values("server"))

    def open_to(self, user: User | None) -> Self:
        """Selects those that staff let the person use, as their account stands now.

        None is whoever runs a command on a site that has no accounts.
        """
        if user is None:
            return self.all()
        account = User.objects.filter(pk=user.pk, is_active=True)
        chosen = Q(people=user.pk) | Q(groups__user=user.pk)
        return self.filter(
            Q(who=Who.EVERYONE)
            | Q(models.Exists(account.filter(is_staff=True)), who=Who.STAFF)
            | Q(who=Who.CHOSEN, pk__in=Server.objects.filter(chosen).values("pk")),
            models.Exists(account),
        )


class Server(models.Model):
    """An MCP server, at a URL or run as a command."""

    name = models.CharField(
        max_length=24,
        unique=True,
        validators=[
            RegexValidator(NAME, "Use lower-case letters, digits and -, and begin with a letter."),
            validate_name,
        ],
        help_text="What discussions and councilors call it, such as wiki.",
    )
    url = models.CharField(
        "URL",
        max_length=500,
        blank=True,
        validators=[validate_url],
        help_text="Of a server that speaks streamable HTTP. It usually ends in /mcp.",
    )
    command = models.JSONField(default=list, blank=True)
    own = models.BooleanField(
        "this command keeps everything inside the organisation",
        default=False,
        help_text="Only then may a local-only discussion use it.",
    )
    briefing = models.TextField(
        "what councilors are told",
        max_length=2_000,
        blank=True,
        help_text="What it holds, and any argument that they cannot guess, such as a repository's "
        "path.",
    )
    encrypted = models.TextField(blank=True, editable=False)
    secret_names = models.JSONField(default=list, editable=False)
    who = models.CharField("who may use it", max_length=10, choices=Who, default=Who.STAFF)
    people = models.ManyToManyField(User, blank=True, related_name="+")
    groups = models.ManyToManyField(Group, blank=True, related_name="+")
    problem = models.TextField(blank=True, editable=False, help_text="Why the last listing failed.")

    objects = ServerQuerySet.as_manager()

    class Meta:
        verbose_name = "tool server"
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def place(self) -> Address:
        """Returns where it is, without its secrets."""
        return Address(self.url, tuple(self.command))

    @property
    def label(self) -> str:
        """Says where text goes, to those who may use it."""
        return f"{self.name} ({urlsplit(self.url).hostname if self.url else 'a command'})"

    def may_be_changed_by(self, user: User) -> bool:
        return user.is_superuser or (user.is_staff and not self.command)

    def set_secrets(self, secrets: dict[str, str]) -> None:
        """Seals them together with the address, so that they can go to no other."""
        sealed = json.dumps([self.url, self.command, secrets])
        self.encrypted, self.secret_names = encrypt(sealed) if secrets else "", list(secrets)

    def address(self) -> Address:
        if not self.encrypted:
            return self.place
        url, command, secrets = json.loads(decrypt(self.encrypted))
        address = Address(url, tuple(command), secrets)
        if address != self.place:
            raise CouncilError(
                f"The address of {self.name} has changed since its secrets were entered, so they "
                "are not sent there. Enter them again in Settings."
            )
        for word in address.secret_words:
            keep_secret(word)
        return address


class Tool(models.Model):
    """A tool as its server last listed it, and as models are told of it."""

    server = models.ForeignKey(Server, models.CASCADE, related_name="tools", db_index=False)
    name = models.TextField()
    description = models.TextField(blank=True)
    # JSON as text, since PostgreSQL would reorder the arguments.
    schema = models.TextField()
    digest = models.CharField(max_length=64)
    problem = models.TextField(blank=True, help_text="Why it cannot be turned on.")
    enabled = models.BooleanField(default=False)
    changed = models.BooleanField(
        default=False, help_text="It was on, until the server changed it."
    )

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(fields=["server", "name"], name="one_tool_of_a_name"),
            models.CheckConstraint(
                condition=Q(enabled=False) | Q(problem=""), name="no_refused_tool_is_on"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def parameters(self) -> dict[str, Any]:
        return dict(json.loads(self.schema))

    @property
    def arguments_text(self) -> str:
        return json.dumps(self.parameters.get("properties"), indent=1, ensure_ascii=False)

    @property
    def version(self) -> str:
        """Names it as it is now, so that a tick applies only to what the person read."""
        return f"{self.name} {self.digest[:16]}"

    @property
    def state(self) -> str:
        if self.problem:
            return "refused"
        return "on" if self.enabled else "changed" if self.changed else "off"
