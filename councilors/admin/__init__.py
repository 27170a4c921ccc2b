from councilors.admin import councilors, sources

__all__ = ["councilors", "sources"]
