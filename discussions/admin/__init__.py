from discussions.admin import allowances, discussions

__all__ = ["allowances", "discussions"]
