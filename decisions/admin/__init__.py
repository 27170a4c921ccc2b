from decisions.admin import briefs, comments, polls, records, webhooks

__all__ = ["briefs", "comments", "polls", "records", "webhooks"]
