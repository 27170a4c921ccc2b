from django import template

from councillib.views import when

register = template.Library()
register.filter(when)
