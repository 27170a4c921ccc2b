from collections.abc import Callable
from typing import Any

from django.apps import AppConfig

from councilors.signals import paid_call_starting


def _pay(**call: Any) -> Callable[..., None]:
    # Models cannot be imported while apps load, and few commands need this.
    from discussions.lone_calls import reserve

    return reserve(call["user"], call["backends"], call["backend"], call["model"], call["most"])


class DiscussionsConfig(AppConfig):
    name = "discussions"

    def ready(self) -> None:
        paid_call_starting.connect(_pay)
