from django.conf import settings
from django.contrib.auth.models import Group, User
from django.db import models

from councillib.errors import CouncilError
from councillib.logs import keep_secret
from settings_app.keys.encryption import decrypt, encrypt


class SignOn(models.Model):
    """One row at most. Read it with `current`, since variables override its fields."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    issuer = models.CharField(
        max_length=500,
        blank=True,
        help_text="Such as https://id.example.com. Empty it to turn single sign-on off.",
    )
    client_id = models.CharField("client ID", max_length=500, blank=True)
    encrypted_secret = models.TextField(blank=True, editable=False)
    # The issuer for which the secret was given, so that it is never sent to another.
    secret_issuer = models.CharField(max_length=500, blank=True, editable=False)
    name = models.CharField(
        "provider’s name", max_length=40, blank=True, help_text="For the sign-in button."
    )
    scopes = models.CharField(
        "extra scopes",
        max_length=500,
        blank=True,
        help_text="Besides openid, profile and email. Some providers need groups.",
    )
    groups_claim = models.CharField(
        max_length=200, default="groups", help_text="Dots lead into it: realm_access.roles."
    )
    join_domains = models.TextField(
        "domains that may join",
        blank=True,
        help_text="Such as example.com. The provider must say that the address is verified.",
    )
    join_groups = models.TextField(
        "groups that may join",
        blank=True,
        help_text="One a line, exactly as the provider names them. Entra uses ids.",
    )
    kept_groups = models.TextField(
        "groups to keep in step",
        blank=True,
        help_text="One a line. Each is a group here too, updated when a person signs in. "
        "To give it another name, write legal-emea -> Legal.",
    )
    passwords_off = models.BooleanField(
        "turn off passwords for all but the owner",
        default=False,
        help_text="Invitations and reset links stop working too.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "single sign-on"
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_sign_on_row")]

    def __str__(self) -> str:
        return "Single sign-on"

    @classmethod
    def stored(cls) -> "SignOn":
        return cls.objects.first() or cls()

    @classmethod
    def current(cls) -> "SignOn":
        """Return the settings that are in force. They are not for saving."""
        sign_on = cls.stored()
        for field, value in settings.COUNCIL_OIDC.items():
            if field != "secret":
                setattr(sign_on, field, value)
        sign_on.passwords_off &= bool(sign_on.issuer)
        return sign_on

    @property
    def label(self) -> str:
        return self.name or "single sign-on"

    def secret(self) -> str:
        if given := settings.COUNCIL_OIDC.get("secret"):
            return str(given)
        if self.secret_issuer != self.issuer:
            raise CouncilError("No client secret is saved for this issuer. Save it in Settings.")
        return keep_secret(decrypt(self.encrypted_secret))

    def set_secret(self, secret: str) -> None:
        self.encrypted_secret = encrypt(secret) if secret else ""
        self.secret_issuer = self.issuer if secret else ""


class Identity(models.Model):
    """Who an account's holder is at a provider. Nothing else ever leads to the account."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)
    # Only to help people tell one from another.
    known_as = models.CharField(max_length=255)
    joined = models.BooleanField(
        "made the account", default=False, help_text="If so, it must keep meeting the join rules."
    )

    class Meta:
        verbose_name = "linked account"
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_subject"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_subject_per_account"),
        ]

    def __str__(self) -> str:
        return f"{self.known_as} at {self.issuer}"


class KeptGroup(models.Model):
    """The group that a name in the settings stands for, even after the group is renamed."""

    name = models.CharField(max_length=150, unique=True)
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")
    # The provider's names for it, by which it is known again if the settings rename it.
    follows = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.name

    def if_group_deleted(self) -> str:
        return f"Single sign-on will make “{self.name}” anew, unless it is taken off that page."


class ClaimedMembership(models.Model):
    """Marks a membership that came from the provider's claim, and so ends with it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    group = models.ForeignKey(Group, models.CASCADE, related_name="+")

    class Meta:
        verbose_name = "membership from single sign-on"
        verbose_name_plural = "memberships from single sign-on"
        constraints = [models.UniqueConstraint(fields=["user", "group"], name="claimed_once")]

    def __str__(self) -> str:
        return f"{self.user} in {self.group}"
