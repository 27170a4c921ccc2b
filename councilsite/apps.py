from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "councilsite"

    def ready(self) -> None:
        from councilsite import auditing  # noqa: F401
