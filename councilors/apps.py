from typing import Any

from django.apps import AppConfig

from settings_app.signals import default_panel_chosen


def _check_panel(ids: list[str], **kwargs: Any) -> None:
    # Commands that never read a councilor start faster without YAML.
    from councilors.panels import check_default

    check_default(ids)


class CouncilorsConfig(AppConfig):
    name = "councilors"
    verbose_name = "Councilor library"

    def ready(self) -> None:
        default_panel_chosen.connect(_check_panel)
