from decisions.admin import background, briefs, comments, polls, records, retention, webhooks

__all__ = ["background", "briefs", "comments", "polls", "records", "retention", "webhooks"]
