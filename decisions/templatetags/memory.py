from django import template

from decisions import background
from discussions.start.notes import Note

register = template.Library()


@register.simple_tag(takes_context=True)
def backgrounds(context: template.Context) -> list[Note]:
    """Returns the standing background on offer, but for any that the form has already."""
    shown = {note.name for note in context.get("notes") or ()}
    return [note for note in background.notes(context["user"]) if note.name not in shown]
