from decisions.admin import briefs

__all__ = ["briefs"]
