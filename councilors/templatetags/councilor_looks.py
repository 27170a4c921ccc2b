import re

from django import template

from councilors.appearance import hue_of, initials_of

register = template.Library()
initials = register.filter("initials", initials_of)

_WRAPPED_LINE = re.compile(r"^(.{70,120})\n(?=[^\W\d])", re.MULTILINE)


@register.filter
def hue(councilor_id: str) -> str:
    return f"hue-{hue_of(councilor_id)}"


@register.filter
def unwrapped(text: str) -> str:
    """Joins lines that were broken to fit an editor, so that they flow at the page's own width."""
    return _WRAPPED_LINE.sub(r"\1 ", text)
