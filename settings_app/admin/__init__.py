from settings_app.admin import connections, keys, site_settings

__all__ = ["connections", "keys", "site_settings"]
