"""No form can be added to the portal or the admin without its trials."""

import re
from importlib import import_module
from pathlib import Path

from django.urls import get_resolver, reverse

from tests.browser.forms import FormChecks
from tests.routes import routes

NO_FORM = re.compile(
    r"""healthz | .*_history | api.*
    | accounts:signed_in
    | admin:(index|app_list|autocomplete|jsi18n|view_on_site)
    | admin:(login|password_change|password_change_done)  # These lead to the portal's.
    | admin:accounts_(signon_(add|delete|changelist)|identity_(add|change))
    | admin:accounts_apitoken_(add|change)
    | admin:audit_entry_.*  # Nothing can be changed there.
    | admin:decisions_retention_.*  # It leads to the page in Settings.
    | admin:decisions_brieflink_(add|change)
    | admin:discussions_discussion_(change|export|infographic)
    | admin:discussions_evaluation_(change|report)
    | admin:settings_app_(models|sitesettings_(add|delete|changelist))
    | admin:billing_ownaddress_change
    | admin:decisions_webhook_(add|change)
    | decisions:mark_seen  # A script sends it, and a repeat changes nothing.
    | councilors:(list|detail|avatar)
    | discussions:estimate | decisions:related  # Sent as you type, and they change nothing.
    | settings_app:(available_models|model_options)
    """,
    re.VERBOSE,
)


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
