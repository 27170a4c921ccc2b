from tests.browser.forms import FormCase, FormChecks, query


def off(site, n):
    query(site, "DELETE FROM decisions_retention")
    return {}


class TestRetentionForm(FormChecks):
    cases = [
        FormCase(
            "save",
            "/settings/retention/",
            "Save retention",
            "Saved",
            "SELECT count(*) FROM audit_entry WHERE subject = 'retention'",
            {"Days without activity": "3650"},
            prepare=off,
        )
    ]
