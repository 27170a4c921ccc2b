from django import template

from councilors.appearance import hue_of, initials_of

register = template.Library()
register.filter("initials", initials_of)


@register.filter
def hue(councilor_id: str) -> str:
    return f"hue-{hue_of(councilor_id)}"
