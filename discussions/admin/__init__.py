from discussions.admin import discussions, evaluations, panels

__all__ = ["discussions", "evaluations", "panels"]
