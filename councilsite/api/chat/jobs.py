"""What a server does for chat clients in the background."""

from councilsite.api.chat import attendance
from discussions.engine.jobs.registry import chore


@chore("*/30 * * * * *")
def settle_chat_requests() -> None:
    attendance.settle_lapsed()
