from decimal import Decimal
from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from billing.models import COST, LIMIT, Charge
from discussions.models.discussion import LEASE, Discussion, new_id


class EvaluationQuerySet(models.QuerySet["Evaluation"]):
    def attended(self) -> Self:
        return self.filter(status=Evaluation.Status.RUNNING, heartbeat_at__gte=Now() - LEASE)

    def unattended(self) -> Self:
        lapsed = Q(heartbeat_at=None) | Q(heartbeat_at__lt=Now() - LEASE)
        return self.filter(lapsed, status=Evaluation.Status.RUNNING)


class Evaluation(models.Model):
    """One file of questions, put to one panel."""

    class Status(models.TextChoices):
        READY = "ready", "Not started"
        RUNNING = "running"
        STOPPED = "stopped"
        PARTIAL = "partial", "Some questions failed"
        COMPLETE = "complete"

    id = models.CharField(primary_key=True, max_length=12, default=new_id, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, null=True, blank=True, related_name="+")
    name = models.TextField("file")
    key = models.CharField(max_length=64, help_text="A digest of the file's path and the panel.")
    status = models.CharField(max_length=12, choices=Status, default=Status.READY, db_index=True)
    stop_reason = models.TextField(blank=True)
    cap = models.DecimalField(**LIMIT, help_text="Dollars, for all of its runs together.")

    on_server = models.BooleanField(default=False)
    lease = models.CharField(max_length=32, blank=True)
    heartbeat_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField("created", default=timezone.now)
    queued_at = models.DateTimeField(default=timezone.now, help_text="The last start or resume.")

    objects = EvaluationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [models.UniqueConstraint(fields=["owner", "key"], name="one_per_panel")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def questions(self) -> models.QuerySet["Question"]:
        return self.all_questions.exclude(number=None).order_by("number")

    @property
    def charges(self) -> models.QuerySet[Charge]:
        return Charge.objects.filter(discussion_id__in=self.questions.values("discussion"))

    @property
    def spent(self) -> Decimal:
        """What counts against the cap."""
        return Decimal(self.charges.aggregate(total=models.Sum("counted", default=0))["total"])


class Question(models.Model):
    """Its discussion holds all that models may see: the words, options, sources and seats."""

    discussion = models.OneToOneField(
        Discussion, models.CASCADE, primary_key=True, related_name="eval_question"
    )
    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="all_questions")
    digest = models.CharField(max_length=64, help_text="Of what models are given.")
    number = models.PositiveIntegerField(
        null=True, blank=True, help_text="Empty while it is not in the file, or is past the limit."
    )
    expected = models.TextField()
    finished = models.BooleanField(default=False, help_text="Every arm has answered.")
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Question {self.number}"


class ArmAnswer(models.Model):
    """What one arm of the comparison answered: a model alone, the vote or the council."""

    question = models.ForeignKey(Question, models.CASCADE, related_name="answers", db_index=False)
    arm = models.TextField()
    option = models.TextField(blank=True, help_text="Empty if it gave no answer.")
    confidence = models.PositiveSmallIntegerField(null=True, blank=True)
    text = models.TextField(blank=True, help_text="The whole reply of a model that was alone.")
    tokens = models.PositiveIntegerField()
    cost = models.DecimalField(**COST, null=True, blank=True, help_text="Empty if unknown.")
    seconds = models.FloatField()
    lacks_ending = models.BooleanField(
        default=False, help_text="The model is still to be asked for its closing line."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["question", "arm"], name="one_per_arm")]

    def __str__(self) -> str:
        return f"{self.arm}: {self.option}"
