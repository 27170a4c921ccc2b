from decisions.admin import briefs, webhooks

__all__ = ["briefs", "webhooks"]
