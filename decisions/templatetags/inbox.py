from django import template

from decisions.notifications.inbox import unread_label

register = template.Library()
register.simple_tag(unread_label)
