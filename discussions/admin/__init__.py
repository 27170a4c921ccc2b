from discussions.admin import discussions, evaluations

__all__ = ["discussions", "evaluations"]
