"""No form can be added to the portal or the admin without its trials."""

import re
from importlib import import_module
from pathlib import Path

from django.urls import URLResolver, get_resolver, reverse

from tests.browser.forms import FormChecks

NO_FORM = re.compile(
    r"""healthz | .*_history
    | accounts:signed_in
    | admin:(index|app_list|autocomplete|jsi18n|view_on_site)
    | admin:(login|password_change|password_change_done)  # These lead to the portal's.
    | admin:discussions_discussion_(change|export|infographic)
    | admin:discussions_evaluation_(change|report)
    | admin:settings_app_(models|sitesettings_(add|delete|changelist))
    | councilors:(list|detail|avatar)
    | discussions:estimate  # It is sent as you type, and changes nothing.
    | settings_app:(available_models|model_options)
    """,
    re.VERBOSE,
)


def routes(patterns, prefix="", names=()):
    """Yields each named route, with the names of its parameters."""
    for each in patterns:
        parameters = (*names, *each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            namespace = f"{each.namespace}:" if each.namespace else ""
            yield from routes(each.url_patterns, prefix + namespace, parameters)
        elif each.name and not (prefix + each.name).startswith("api"):
            yield prefix + each.name, parameters


def test_every_route_that_takes_a_post_is_tried(client, owner):
    for module in Path(__file__).parent.glob("test_*.py"):
        import_module(f"{__package__}.{module.stem}")
    tried = {case.route for checks in FormChecks.__subclasses__() for case in checks.cases}
    client.force_login(owner)

    def takes_a_post(name, parameters):
        response = client.options(reverse(name, kwargs=dict.fromkeys(parameters, 1)))
        return "POST" in response.get("Allow", "POST")

    untried = [
        name
        for name, parameters in routes(get_resolver().url_patterns)
        if name not in tried and not NO_FORM.fullmatch(name) and takes_a_post(name, parameters)
    ]
    assert not untried, "Give each a FormCase, or list it in NO_FORM."
