from datetime import datetime

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from councillib.views import when
from decisions.comments import MENTION

register = template.Library()


@register.filter
def with_mentions(text: str) -> SafeString:
    """Returns the words as typed, with each @name marked."""
    pieces = enumerate(MENTION.split(text))
    marked = (
        format_html('<b class="mention">@{}</b>', each) if i % 2 else each for i, each in pieces
    )
    return format_html_join("", "{}", zip(marked))


@register.filter
def iso_when(moment: str) -> str:
    return when(datetime.fromisoformat(moment))
