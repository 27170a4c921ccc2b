import pytest

from councillib.errors import CouncilError
from councilsite.accounts.sso import values
from councilsite.accounts.sso.claims import GOOGLE, Claims

CREDENTIALS = {
    "COUNCIL_OIDC_ISSUER": "https://id.example.com/",
    "COUNCIL_OIDC_CLIENT_ID": "council",
    "COUNCIL_OIDC_CLIENT_SECRET": "made-up-secret",
}


def claims(userinfo=None, issuer="https://id.example.com", **token):
    return Claims(issuer, {"sub": "1", **token}, userinfo or {})


@pytest.mark.parametrize(
    ("claim", "token", "groups"),
    [
        ("groups", {}, set()),
        ("groups", {"groups": None}, set()),
        ("groups", {"groups": "x, admins"}, {"x, admins"}),
        ("groups", {"groups": ["a", 7, None, True, ["b"], {"c": 1}]}, {"a", "7"}),
        ("roles", {"roles": {"a": {"org": "1"}}}, {"a"}),
        ("realm_access.roles", {"realm_access": {"roles": ["a"]}}, {"a"}),
        ("realm_access.roles", {"realm_access": ["roles"]}, set()),
        ("https://example.com/groups", {"https://example.com/groups": ["a"]}, {"a"}),
        ("groups", {"userinfo": {"groups": ["a"]}}, {"a"}),
        ("groups", {"_claim_names": {"groups": "src1"}}, None),
        ("groups", {"hasgroups": True}, None),
        ("roles", {"_claim_names": {"groups": "src1"}}, set()),
    ],
)
def test_groups(claim, token, groups):
    assert claims(**token).groups(claim) == groups


@pytest.mark.parametrize(
    ("token", "domain"),
    [
        ({"email": "a@Example.COM", "email_verified": True}, "example.com"),
        ({"email": "a@example.com", "email_verified": "true"}, "example.com"),
        ({"email": "a@example.com", "email_verified": "false"}, ""),
        ({"email": "a@example.com"}, ""),
        ({"email": "a@other.test@example.com", "email_verified": True}, ""),
        ({"email": "a@\N{KELVIN SIGN}ey.com", "email_verified": True}, ""),
        ({"email": ["a@example.com"], "email_verified": True}, ""),
        ({"email": "a@example.com", "userinfo": {"email_verified": True}}, ""),
        ({"userinfo": {"email": "a@example.com", "email_verified": True}}, "example.com"),
        ({"issuer": GOOGLE, "email": "a@x.com", "email_verified": True}, ""),
        ({"issuer": GOOGLE, "email": "a@x.com", "email_verified": True, "hd": "x.com"}, "x.com"),
    ],
)
def test_the_verified_domain(token, domain):
    assert claims(**token).verified_domain == domain


@pytest.mark.parametrize(
    ("token", "username"),
    [
        ({"preferred_username": "Zoë O'Neil@corp.test"}, "zoe.o.neil"),
        ({"preferred_username": "../<b>\x00"}, "b"),
        ({"preferred_username": "李明", "email": "ming@example.com"}, "ming"),
        ({"preferred_username": "x" * 500}, "x" * 40),
        ({"preferred_username": 7}, "member"),
    ],
)
def test_the_username(token, username):
    assert claims(**token).username == username


def test_variables_are_read():
    variables = CREDENTIALS | {"COUNCIL_OIDC_PASSWORDS": "OFF", "COUNCIL_OIDC_NAME": " "}
    assert values.from_variables(variables) == {
        "issuer": "https://id.example.com",
        "client_id": "council",
        "secret": "made-up-secret",
        "passwords_off": True,
    }


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ISSUER", ""),
        ("ISSUER", "http://id.example.com"),
        ("ISSUER", "https://user:word@id.example.com"),
        ("ISSUER", "http://id.example.com\\@localhost"),
        ("ISSUER", "https://[broken"),
        ("JOIN_DOMAINS", "*.example.com"),
        ("KEPT_GROUPS", "legal ->"),
        ("PASSWORDS", "no"),
    ],
)
def test_a_wrong_variable_is_named(name, value):
    with pytest.raises(CouncilError, match=f"COUNCIL_OIDC_{name}"):
        values.from_variables(CREDENTIALS | {f"COUNCIL_OIDC_{name}": value})
