from django.apps import AppConfig
from django.db.models.signals import post_migrate

from discussions.search.triggers import create_triggers


class DiscussionsConfig(AppConfig):
    name = "discussions"

    def ready(self) -> None:
        post_migrate.connect(create_triggers, sender=self)
