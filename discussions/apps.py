from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db import connection, transaction
from django.db.models.signals import post_delete, post_migrate, pre_delete

from councillib import scrub
from discussions.search.triggers import WORDS_TABLE, create_triggers


def _hand_down(instance: Any, **kwargs: Any) -> None:
    # Models cannot be imported while apps load.
    from discussions.models import Discussion
    from discussions.privacy import hand_down

    followed = Discussion.objects.filter(follow_ups__isnull=False, owner=instance)
    for pk in set(followed.values_list("pk", flat=True)):
        hand_down(pk)


def _remove_traces(**kwargs: Any) -> None:
    from discussions.storage import remove_traces

    transaction.on_commit(remove_traces, robust=True)


def _after_migrating(**kwargs: Any) -> None:
    if "discussions_search" not in connection.introspection.table_names():
        return
    create_triggers()
    # Once in a database's life. It also clears what an earlier release left of deleted text.
    if not scrub.can_shrink():
        scrub.merge_search_index(WORDS_TABLE)
        scrub.database_file()


class DiscussionsConfig(AppConfig):
    name = "discussions"

    def ready(self) -> None:
        post_migrate.connect(_after_migrating, sender=self)
        # A person's discussions go with their account.
        pre_delete.connect(_hand_down, sender=settings.AUTH_USER_MODEL)
        post_delete.connect(_remove_traces, sender=settings.AUTH_USER_MODEL)
