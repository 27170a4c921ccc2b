from typing import Any

from councilsite.accounts.backends import StaffBackend

PATH = f"{__name__}.SignOnBackend"


class SignOnBackend(StaffBackend):
    """Marks a session as begun at the provider, for the audit log. It takes no password."""

    def authenticate(self, *args: Any, **kwargs: Any) -> None:
        return None
