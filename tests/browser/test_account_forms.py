from tests.browser.forms import FormCase, FormChecks


class TestAccountForms(FormChecks):
    cases = [
        FormCase(
            "new token",
            "/accounts/tokens/",
            "Create token",
            "Your new token",
            count="SELECT count(*) FROM accounts_apitoken",
            fields={"Name": "{n}"},
            repeatable=True,
            quick=True,
        ),
    ]
