import secrets

from django.contrib.auth.models import User
from django.db import models
from django.urls import reverse
from django.utils import timezone

from decisions.models.comment import Comment
from discussions.models import Discussion


def new_message_id() -> str:
    return f"msg_{secrets.token_hex(12)}"


class Notification(models.Model):
    """That something happened. It stores no words: they are put together when it is shown."""

    class Kind(models.TextChoices):
        INVITATION = "invitation"
        MENTION = "mention"
        REPLY = "reply"
        FINISHED = "finished"
        FAILED = "failed"
        STOPPED = "stopped"
        REVIEW = "review"
        # The one kind with no discussion: it is about all that retention will soon delete.
        EXPIRY = "expiry"

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=12, choices=Kind)
    discussion = models.ForeignKey(
        Discussion, models.CASCADE, null=True, blank=True, related_name="+"
    )
    actor = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    comment = models.ForeignKey(Comment, models.CASCADE, null=True, blank=True, related_name="+")
    review_on = models.DateField(null=True, blank=True, help_text="The date that it reminds of.")
    read = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["user", "read"], name="unread")]
        constraints = [
            models.UniqueConstraint(fields=["discussion", "review_on"], name="one_reminder_a_date")
        ]

    def __str__(self) -> str:
        return self.get_kind_display()

    def get_absolute_url(self) -> str:
        if self.discussion_id is None:
            return reverse("decisions:retention")
        if self.comment_id:
            return Comment(pk=self.comment_id, discussion_id=self.discussion_id).get_absolute_url()
        page = Discussion(pk=self.discussion_id).get_absolute_url()
        return f"{page}#decision" if self.review_on else page


class Receiver(models.Model):
    tried_at = models.DateTimeField("last tried", null=True, blank=True)
    error = models.TextField(blank=True, help_text="Why the last try failed, if it did.")

    class Meta:
        abstract = True


class Mailbox(Receiver):
    """A person's choices about e-mail. Without one, it goes to their account's address."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    # Apart from the account's, which signs the person's commits to councilor repositories.
    address = models.EmailField(blank=True)
    enabled = models.BooleanField(default=True)

    def __str__(self) -> str:
        return f"E-mail for {self.user}"

    @property
    def recipient(self) -> str:
        return (self.address or self.user.email) if self.enabled else ""


class Webhook(Receiver):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    host = models.CharField(max_length=300, help_text="All of its address that is ever shown.")
    encrypted_url = models.TextField()
    encrypted_secret = models.TextField()
    site = models.CharField(max_length=300, help_text="Where links lead without COUNCIL_URL.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.host


class Delivery(models.Model):
    """A notification on its way to one webhook or, with none, by e-mail. Deleted once it ends."""

    id = models.CharField(primary_key=True, max_length=28, default=new_message_id, editable=False)
    notification = models.ForeignKey(Notification, models.CASCADE, related_name="+")
    # Unconstrained, so that removing a webhook cannot fail the transaction that ends a run.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, null=True, blank=True, related_name="+", db_constraint=False
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(db_index=True)

    class Meta:
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return self.pk
