"""The backends as Settings and the admin list them."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from billing.boundary import boundary_of
from councillib.errors import CouncilError
from councillib.providers.local.weights import is_downloaded
from settings_app.backends.catalog import Backends, Status
from settings_app.models import ApiKey


@dataclass(frozen=True)
class Row:
    status: Status
    # Whether the key is one that this page can replace or remove.
    saved_here: bool
    is_default: bool
    needs_download: bool

    @property
    def state(self) -> str:
        """Say what is known without a call. Only a test can show that it works."""
        if self.status.ready:
            return "Not downloaded" if self.needs_download else "Configured"
        if self.status.key_source:
            return "Key unusable"
        return "No key" if self.status.takes_key else "Not available"


def backend_rows(user: User | None) -> list[Row]:
    saved = set(ApiKey.objects.filter(user=user).values_list("backend", flat=True))
    backends = Backends(user)
    default = _default(backends)
    return [
        Row(
            status,
            saved_here=status.name in saved,
            is_default=status.name == default,
            needs_download=(
                status.name == "local" and not is_downloaded(backends.preferences.local_model)
            ),
        )
        for status in backends.statuses()
    ]


def _default(backends: Backends) -> str:
    """Names the backend that the privacy rules leave as the default, or "" if they leave none."""
    boundary = boundary_of(backends.user)
    # A second snapshot asks Ollama again, so it is made only where a rule applies.
    bounded = backends if boundary == backends.boundary else Backends(backends.user, boundary)
    try:
        return bounded.resolve("default")
    except CouncilError:
        return ""
