from decisions.admin import background, briefs, comments, polls, records, webhooks

__all__ = ["background", "briefs", "comments", "polls", "records", "webhooks"]
