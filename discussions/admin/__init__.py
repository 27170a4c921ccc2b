from discussions.admin import discussions

__all__ = ["discussions"]
