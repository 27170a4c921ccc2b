"""A councilor's colour and initials."""

from zlib import crc32

from django import template

register = template.Library()
HUES = 12


@register.filter
def hue(councilor_id: str) -> str:
    return f"hue-{crc32(councilor_id.encode()) % HUES}"


@register.filter
def initials(name: str) -> str:
    return "".join(word[0] for word in name.removeprefix("The ").split()[:2])
