from councilors.admin import collections, councilors

__all__ = ["collections", "councilors"]
