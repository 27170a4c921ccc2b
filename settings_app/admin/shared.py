from collections.abc import Iterable

from django.contrib import messages
from django.http import HttpRequest

from settings_app.backends.catalog import Backends
from settings_app.backends.checks import check_connection


def report_tests(request: HttpRequest, names: Iterable[str]) -> None:
    """Test each backend with the site's key."""
    backends = Backends(None)
    for name in names:
        result = check_connection(backends, name)
        level = messages.SUCCESS if result.ok else messages.ERROR
        messages.add_message(request, level, f"Tested {name}. {result}")
