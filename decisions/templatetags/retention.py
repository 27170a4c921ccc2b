from django import template

from decisions.retention import fate_of

register = template.Library()
register.simple_tag(fate_of)
