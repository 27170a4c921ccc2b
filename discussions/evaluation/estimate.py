"""What the unfinished questions of an evaluation are likely to cost."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from django.db.models import Avg, Sum
from django.db.models.functions import Length

from councillib.providers import pricing
from councillib.providers.contract import Usage
from discussions.evaluation.arms import single_models
from discussions.evaluation.services import seats_of
from discussions.formats.prompts import tokens_in
from discussions.models import Attachment, Evaluation
from discussions.start.estimate import LONG_ANSWER, SHORT_ANSWER, Estimate, estimate, source_tokens
from discussions.transcript.phrases import counted
from settings_app.backends.catalog import Backends

MOST_FILES_NAMED = 8


def forecast(evaluation: Evaluation, cap: Decimal | None) -> Iterator[str]:
    """Yields the sentences that a person reads before agreeing to a run."""
    left = evaluation.questions.filter(finished=False)
    if not (count := left.count()):
        return
    one = _average_question(evaluation, count)
    low, high = one.low * count, one.high * count
    price = f"about ${low:,.2f} to ${max(high, Decimal('0.01')):,.2f}" if high else "no charge"
    if one.unpriced:
        unknown = f"unknown (there is no price for {', '.join(one.unpriced)})"
        price = f"{price}, plus an amount that is {unknown}" if high else f"cost {unknown}"
    done = evaluation.questions.count() - count
    yield (
        f"Estimate for {counted(count, 'question')}{f' ({done:,} more done)' if done else ''}: "
        f"up to about {counted(one.calls * count, 'call')}, {price}."
    )
    attached = Attachment.objects.filter(discussion__in=left.values("discussion"))
    if names := sorted(set(attached.values_list("name", flat=True))):
        more = f" and {len(names) - MOST_FILES_NAMED:,} more" * (len(names) > MOST_FILES_NAMED)
        yield f"The models will be given {', '.join(names[:MOST_FILES_NAMED])}{more}."
    if cap is not None and evaluation.spent + high > cap:
        yield (
            f"It may stop early at its cap of ${cap:,.2f}, of which ${evaluation.spent:,.2f} is "
            "spent."
        )
    yield from one.warnings


def _average_question(evaluation: Evaluation, count: int) -> Estimate:
    left = evaluation.questions.filter(finished=False)
    topic = " " * round(left.aggregate(length=Avg(Length("discussion__topic")))["length"])
    weight = left.aggregate(sum=Sum("discussion__attachments__weight", default=0))["sum"]
    seats, backends = seats_of(evaluation), Backends(evaluation.owner)
    options, source_bytes = left[0].discussion.options, weight // count
    total = estimate(seats, options, backends, topic=topic, source_bytes=source_bytes)
    for seat in single_models(seats).values():
        given = tokens_in(topic) + source_tokens(seat.model, source_bytes)
        endpoint = backends.endpoint(seat.backend)
        usages = (Usage(given, SHORT_ANSWER), Usage(given, LONG_ANSWER))
        least, most = (pricing.price(endpoint, seat.model, usage) or 0 for usage in usages)
        total = replace(total, calls=total.calls + 1, low=total.low + least, high=total.high + most)
    return total
