from discussions.formats.plan import FORMATS

__all__ = ["FORMATS"]
