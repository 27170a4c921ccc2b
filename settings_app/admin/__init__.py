from settings_app.admin import connections, keys, privacy, site_settings

__all__ = ["connections", "keys", "privacy", "site_settings"]
